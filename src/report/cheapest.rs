//! The sections that only `cheapest` has.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{
    Block, Document,
    nodes::{percent, rate},
};
use crate::{
    analyse::{Action, Optimality, Stage, Suggestion},
    api::Money,
    wording::{count, dollars, monthly, number},
};

impl Document {
    /// The bound, and the default planner's result.
    pub(super) fn optimality(&mut self, optimality: &Optimality) {
        let Optimality { lower_bound, gap, default_planner: rival, .. } = optimality;
        if rival.hourly_cost == Money::ZERO && *lower_bound == Money::ZERO && *gap == 0.0 {
            return;
        }
        self.text(match *gap > 0.0 {
            true => {
                format!("No plan can cost less than {} an hour: the gap is {:.2}%.", dollars(*lower_bound), 100.0 * gap)
            }
            false => "No plan can cost less.".into(),
        });
        let theirs = format!("The default planner comes to {} an hour", dollars(rival.hourly_cost));
        self.text(match (rival.stranded, rival.hourly_saving > Money::ZERO) {
            (1.., _) => format!("{theirs}, and strands {} that this plan places.", count(rival.stranded, "pod")),
            (_, true) => format!("{theirs}; this takes {} off the bill.", rate(rival.hourly_saving)),
            _ => format!("{theirs}; the bill is no lower with this plan."),
        });
        self.tradeoff(&optimality.tradeoff);
    }

    fn tradeoff(&mut self, stages: &[Stage]) {
        let [_, .., last] = stages else { return };
        let row = |stage: &Stage| {
            let share = percent(stage.hourly_saving.0.into(), last.hourly_saving.0.into());
            vec![number(stage.evictions), dollars(stage.hourly_cost), monthly(stage.hourly_saving), share]
        };
        let titles = [">--max-evictions", ">Hour", ">Off the bill a month", ">Of the saving"];
        self.table("Saving against evictions", &titles, stages.iter().map(row));
    }

    /// The rules that keep Karpenter from some actions, by what those save.
    pub(super) fn missed(&mut self, actions: &[Action]) {
        let by_rule =
            actions.iter().filter_map(|action| Some((action.beyond_karpenter.as_ref()?.kind, action))).into_group_map();
        let saving = |actions: &[&Action]| actions.iter().map(|action| action.hourly_saving).sum::<Money>();
        let ranked = by_rule.into_iter().sorted_by_key(|(kind, actions)| (Reverse(saving(actions)), *kind));
        let items = ranked.map(|(kind, actions)| {
            let example = actions[0].beyond_karpenter.iter().map(|rule| rule.detail.clone());
            (format!("{kind} ({})", count(actions.len(), "action")), example.collect())
        });
        self.list("Why Karpenter does not find this", items);
    }

    /// The NodePool changes, each with the command that makes it.
    pub(super) fn advice(&mut self, optimality: &Optimality) {
        for suggestion in &optimality.suggestions {
            let Suggestion { node_pool, change, patch, drifted_nodes, .. } = suggestion;
            self.blocks.push(Block::Heading(format!("For unmodified Karpenter: in NodePool {node_pool}, {change}")));
            let (before, after) = (dollars(suggestion.hourly_cost_before), dollars(suggestion.hourly_cost_after));
            let saving = monthly(suggestion.hourly_saving);
            self.text(format!("Its forecast falls from {before} to {after} an hour, which saves {saving} a month."));
            if *drifted_nodes > 0 {
                self.text(format!("{} would drift, and be replaced.", count(*drifted_nodes, "running node")));
            }
            let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
            let (name, patch) = (quoted(node_pool), quoted(&patch.to_string()));
            self.blocks.push(Block::Code(format!("kubectl patch nodepool {name} --type merge -p {patch}")));
        }
    }
}
