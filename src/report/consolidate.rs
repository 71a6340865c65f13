//! `consolidate`, for a reader.

use itertools::Itertools;

use super::{
    Document, Report,
    nodes::{percent, rate},
};
use crate::{
    analyse::{Action, Blocker, Consolidation, Kept},
    api::{HOURS_PER_MONTH, Money},
    wording::{count, dollars, list, monthly, number},
};

impl Report for Consolidation {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn illustrate(&self, document: &mut Document, nodes: &[crate::analyse::NodeFill]) {
        super::pictures::consolidation(self, document, nodes);
    }

    fn document(&self) -> Document {
        let (before, after) = (self.hourly_cost_before, self.hourly_cost_after);
        let mut document = Document::new(match before - after {
            _ if self.actions.is_empty() && before == after => {
                format!("Nothing changes: {} at {}.", count(self.kept.len(), "node"), rate(after))
            }
            saving if saving >= Money::ZERO => {
                format!("Save {} a month ({}).", monthly(saving), percent(saving.0.into(), before.0.into()))
            }
            _ => format!("The cost rises by {} a month.", monthly(after - before)),
        });
        if !self.actions.is_empty() || before != after {
            document.text(format!(
                "From {} at {} an hour to {} at {}.",
                count(self.nodes_before, "node"),
                dollars(before),
                number(self.kept.len()),
                dollars(after)
            ));
        }
        if let Some(last) = self.actions.last() {
            let (actions, waves) = (count(self.actions.len(), "action"), count(last.wave as usize, "wave"));
            document.text(format!("{actions} in {waves}, with {}.", count(self.evictions(), "eviction")));
        }
        if let Some(theirs) = self.karpenter_hourly_cost_after.filter(|theirs| *theirs != after) {
            document.text(format!("Unmodified Karpenter ends at {} an hour.", dollars(theirs)));
        }
        document.costs(&self.costs, before != after);
        self.optimality.iter().for_each(|optimality| document.optimality(optimality));
        document.table(
            "Actions",
            &[">Wave", "Reason", "Remove", "Launch", ">Moves", ">Saves a month"],
            self.actions.iter().map(action_row),
        );
        document.missed(&self.actions);
        let orphaned = self.actions.iter().flat_map(|action| &action.orphaned_claims);
        document.list("Orphaned claims, which are still billed", orphaned.map(|claim| (claim.clone(), Vec::new())));
        document.fleet("Launched for pending pods", &self.new_nodes);
        self.ranking(&mut document);
        document.list("Only nodecast would remove these; Karpenter keeps them", self.only_ours.iter().map(kept_item));
        self.kept_nodes(&mut document);
        document.pending("Pending", &self.unschedulable);
        document.pending("Would not run where Karpenter plans", self.violations.iter().map(|it| &it.refusal));
        document.refused(&self.refused);
        document.overcommitted("Overcommitted", &self.overcommitted);
        self.optimality.iter().for_each(|optimality| document.advice(optimality));
        self.assumptions.iter().for_each(|assumption| document.note(assumption));
        document
    }
}

/// How many kept nodes are listed, those that hide the largest saving first.
const MOST_KEPT: usize = 12;
/// How many of the most rewarding remedies are spelt out.
const REMEDIES: usize = 5;

impl Consolidation {
    fn kept_nodes(&self, document: &mut Document) {
        let dearest = self
            .kept
            .iter()
            .sorted_by_key(|it| std::cmp::Reverse((it.hourly_saving, it.drift.is_some(), it.hourly_cost)));
        document.list(format!("Kept ({})", count(self.kept.len(), "node")), dearest.take(MOST_KEPT).map(kept_item));
        if let rest @ 1.. = self.kept.len().saturating_sub(MOST_KEPT) {
            document.note(format!("And {} more; -o json and explain node/NAME show why each stays.", number(rest)));
        }
    }

    fn ranking(&self, document: &mut Document) {
        let money =
            |month: f64| if month > 0.0 { monthly(Money::from_dollars(month / HOURS_PER_MONTH)) } else { "-".into() };
        let rows = self.blockers.iter().map(|it| {
            vec![
                it.kind.into(),
                it.object.clone(),
                number(it.nodes),
                money(it.monthly_saving),
                money(it.monthly_saving_with_others),
            ]
        });
        document.table(
            "What holds the rest",
            &["Blocker", "Object", ">Nodes", ">Saves a month", ">With the rest lifted"],
            rows,
        );
        if self.blockers.iter().any(|it| it.monthly_saving_with_others > 0.0 && it.nodes > 1) {
            document.note("Savings come from one probe of each node. The probes share the same free room, so a sum is an upper estimate.");
        }
        let rewarding = self.blockers.iter().filter(|it| it.monthly_saving > 0.0).take(REMEDIES);
        let remedies = rewarding.filter_map(|it| {
            Some((format!("{} a month: {}", money(it.monthly_saving), it.remedy.as_ref()?), Vec::new()))
        });
        document.list("To save more", remedies);
    }
}

fn action_row(action: &Action) -> Vec<String> {
    let launches = action.launch.iter().map(|node| format!("{} ({})", node.name, node.description())).collect_vec();
    let (wave, reason) = (action.wave.to_string(), format!("{:?}", action.reason));
    vec![
        wave,
        reason,
        list(&action.remove, 3),
        list(&launches, 2),
        number(action.moves.len()),
        monthly(action.hourly_saving),
    ]
}

pub(super) fn blocker_line(blocker: &Blocker) -> String {
    let of_itself =
        blocker.object.strip_prefix("Pod/").and_then(|path| blocker.detail.strip_prefix("pod ")?.strip_prefix(path));
    match of_itself {
        Some(rest) => format!("{}{rest}", blocker.object),
        None => format!("{}: {}", blocker.object, blocker.detail),
    }
}

fn kept_item(kept: &Kept) -> (String, Vec<String>) {
    let own = format!("Node/{}", kept.node);
    let lines = kept
        .blockers
        .iter()
        .map(|blocker| if blocker.object == own { blocker.detail.clone() } else { blocker_line(blocker) });
    let drift = kept.drift.iter().map(|drift| format!("it has drifted: {drift}"));
    (format!("{} ({} a month)", kept.node, monthly(kept.hourly_cost)), lines.chain(drift).collect())
}
