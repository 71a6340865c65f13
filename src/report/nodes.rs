//! Sections about nodes that several reports share.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Document;
use crate::{
    analyse::{Costs, NodeFacts, Overcommitted},
    api::{Money, ResourceList, keys},
    wording::{count, dollars, list, monthly, number, resources},
};

/// `$0.2000 an hour, $146 a month`.
pub fn rate(hourly: Money) -> String {
    format!("{} an hour, {} a month", dollars(hourly), monthly(hourly))
}

pub fn percent(part: i128, whole: i128) -> String {
    match 100.0 * part as f64 / whole as f64 {
        _ if whole <= 0 => "-".into(),
        share if share > 0.0 && share < 0.5 => "<1%".into(),
        share => format!("{share:.0}%"),
    }
}

impl Document {
    /// Nodes by pool, type, zone and capacity type, the dearest first.
    pub(super) fn fleet(&mut self, heading: &str, nodes: &[NodeFacts]) {
        let key = |node: &&NodeFacts| {
            [&node.node_pool, &node.instance_type, &node.zone, &node.capacity_type].map(ToString::to_string)
        };
        let cost = |nodes: &[&NodeFacts]| nodes.iter().map(|node| node.hourly_cost).sum::<Money>();
        let groups = nodes
            .iter()
            .into_group_map_by(key)
            .into_iter()
            .sorted_by_key(|(key, nodes)| (Reverse(cost(nodes)), key.clone()));
        let rows = groups.map(|(key, nodes)| {
            let sum = |list: fn(&NodeFacts) -> &ResourceList, name| {
                nodes.iter().map(|node| list(node).amount(name).milli()).sum()
            };
            let share = |list, name| percent(sum(list, name), sum(|node| &node.allocatable, name));
            let usage = [
                number(nodes.len()),
                share(|node| &node.requested, keys::CPU),
                share(|node| &node.requested, keys::MEMORY),
                format!(
                    "{} / {}",
                    share(|node| &node.daemon_requests, keys::CPU),
                    share(|node| &node.daemon_requests, keys::MEMORY)
                ),
                dollars(cost(&nodes)),
                monthly(cost(&nodes)),
            ];
            key.into_iter().chain(usage).collect()
        });
        let titles = [
            "NodePool",
            "Type",
            "Zone",
            "Capacity",
            ">Nodes",
            ">CPU",
            ">Memory",
            ">Daemons (cpu/mem)",
            ">Hour",
            ">Month",
        ];
        self.table(heading, &titles, rows);
    }

    /// What is costed apart, and what is billed. `compares` is set where the headline is a difference in cost.
    pub(super) fn costs(&mut self, costs: &Costs, compares: bool) {
        if costs.node_group_nodes > 0 {
            let nodes = count(costs.node_group_nodes, "node");
            self.text(format!(
                "Costed apart, and never removed: {nodes} outside Karpenter, at {}.",
                rate(costs.node_group_hourly_cost)
            ));
        }
        match costs.billed_before.zip(costs.billed_after) {
            Some((before, after)) => {
                let unused = (after.unused > Money::ZERO)
                    .then(|| format!(", of which {} is commitment that nothing uses", monthly(after.unused)));
                let (before, after) = (monthly(before.billed), monthly(after.billed));
                self.text(format!(
                    "Those are list prices. The bill for all nodes goes from {before} to {after} a month{}.",
                    unused.unwrap_or_default()
                ));
            }
            None if compares => self.text("Those are list prices; a Billing object adds discounts and commitments."),
            None => {}
        }
    }

    /// Nodes that fall short, grouped by how much and for which daemons.
    pub(super) fn overcommitted(&mut self, heading: &str, nodes: &[Overcommitted]) {
        let groups = nodes.iter().into_group_map_by(|node| (&node.short, &node.daemons));
        let items = groups.into_iter().sorted_by_key(|(_, nodes)| (Reverse(nodes.len()), &nodes[0].node)).map(
            |((short, daemons), nodes)| {
                let names = list(&nodes.iter().map(|node| &node.node).collect_vec(), 3);
                let daemons = (!daemons.is_empty()).then(|| format!("with {}", list(daemons, 5)));
                (format!("{names}: short of {}", resources(short)), daemons.into_iter().collect())
            },
        );
        self.list(format!("{heading} ({})", count(nodes.len(), "node")), items);
    }
}
