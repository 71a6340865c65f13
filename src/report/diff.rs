//! `diff`, for a reader. As Markdown, it is a pull-request comment.

use itertools::Itertools;

use super::{Document, Report, consolidate::blocker_line, nodes::percent};
use crate::{
    analyse::{Diff, ShortNode},
    api::Money,
    wording::{count, dollars, list, monthly, number, resources},
};

impl Report for Diff {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn illustrate(&self, document: &mut Document, nodes: &[crate::analyse::NodeFill]) {
        super::pictures::diff(self, document, nodes);
    }

    fn document(&self) -> Document {
        let mut document = Document::new(self.headline());
        let both = |name: &str, show: fn(Money) -> String| {
            vec![name.into(), show(self.hourly_cost_before), show(self.hourly_cost_after)]
        };
        let nodes = vec!["Nodes".into(), number(self.nodes_before), number(self.nodes_after)];
        document.text(format!(
            "{} drifted, {} replaced; {} evicted, {} deleted by rollouts and scale-downs.",
            count(self.drifted.len(), "node"),
            number(self.nodes_replaced),
            count(self.evictions, "pod"),
            number(self.pods_rolled)
        ));
        document.costs(&self.costs, self.hourly_cost_before != self.hourly_cost_after);
        document.table(
            "",
            &["Once settled", ">Without", ">With"],
            [both("An hour", dollars), both("A month", monthly), nodes],
        );
        document.pending("Newly pending", &self.newly_unschedulable);
        document.refused(&self.newly_refused);
        let short: crate::HashSet<_> = self.short_nodes.iter().map(|it| &it.node).collect();
        let others = self.newly_overcommitted.iter().filter(|it| !short.contains(&it.node)).cloned().collect_vec();
        document.overcommitted("Newly overcommitted", &others);
        let titles = ["Node", "Daemon", "When", "Short of", "The daemon's pod"];
        document.table("Today's nodes that cannot take a daemon", &titles, self.short_nodes.iter().map(short_row));
        let drifted =
            self.drifted.iter().into_group_map_by(|it| (&it.detail, !it.replaced)).into_iter().sorted_by_key(|it| it.0);
        document.list(
            "Drifted",
            drifted.map(|((detail, held), nodes)| {
                let names = list(&nodes.iter().map(|it| &it.node).collect_vec(), 5);
                (
                    format!("{}{}: {detail}", count(nodes.len(), "node"), if held { ", held in place" } else { "" }),
                    [names]
                        .into_iter()
                        .chain(nodes.iter().flat_map(|it| &it.blockers).map(blocker_line).unique().take(3))
                        .collect(),
                )
            }),
        );
        let objects = &self.objects;
        let lists = [
            ("not modelled", &objects.unmodelled),
            ("created", &objects.created),
            ("changed", &objects.changed),
            ("deleted", &objects.deleted),
        ];
        document.table(
            "Objects",
            &["Object", "Is"],
            lists.into_iter().flat_map(|(verb, ids)| ids.iter().map(move |id| vec![id.clone(), verb.into()])),
        );
        if lists.iter().all(|(_, ids)| ids.is_empty()) {
            document.note("The change touches nothing that scheduling reads.");
        }
        self.assumptions.iter().for_each(|assumption| document.note(assumption));
        document
    }
}

impl Diff {
    fn headline(&self) -> String {
        let (before, after) = (self.hourly_cost_before, self.hourly_cost_after);
        let share = |gap: Money| {
            if before > Money::ZERO { format!(" ({})", percent(gap.0.into(), before.0.into())) } else { String::new() }
        };
        let cost = match after.cmp(&before) {
            std::cmp::Ordering::Equal => "leaves the cost as it is".into(),
            std::cmp::Ordering::Greater => {
                format!("costs {} a month more{}", monthly(after - before), share(after - before))
            }
            std::cmp::Ordering::Less => format!("saves {} a month{}", monthly(before - after), share(before - after)),
        };
        let faults = [
            (self.newly_unschedulable.len() + self.newly_refused.len(), "leaves", "pod", " unable to run"),
            (self.newly_overcommitted.len(), "overcommits", "node", ""),
            (self.short_nodes.iter().filter(|it| it.during_surge).count(), "lacks room for", "surge pod", ""),
            (self.objects.unmodelled.len(), "touches", "object", " that cannot be modelled"),
        ];
        let faults = faults
            .into_iter()
            .filter(|it| it.0 > 0)
            .map(|(many, verb, noun, rest)| format!(", and {verb} {}{rest}", count(many, noun)));
        format!("This change {cost}{}.", faults.format(""))
    }
}

fn short_row(it: &ShortNode) -> Vec<String> {
    let fate = if it.stays_pending { "stays pending".into() } else { format!("preempts {}", list(&it.preempts, 4)) };
    let when = if it.during_surge { "during the surge" } else { "from the rollout on" };
    vec![
        it.node.to_string(),
        it.daemon.to_string(),
        when.into(),
        it.detail.clone().unwrap_or_else(|| resources(&it.short)),
        fate,
    ]
}
