//! `plan`, for a reader.

use super::{Document, Report, nodes::rate};
use crate::{
    HashSet,
    analyse::Plan,
    wording::{count, number},
};

impl Report for Plan {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn illustrate(&self, document: &mut Document, nodes: &[crate::analyse::NodeFill]) {
        super::pictures::plan(self, document, nodes);
    }

    fn document(&self) -> Document {
        let mut document =
            Document::new(match (self.new_nodes.len(), self.placements.len() + self.unschedulable.len()) {
                (0, 0) => "No pod is waiting for a node.".into(),
                (0, _) => "No node is launched.".into(),
                (nodes, _) => format!("Launch {}: {}.", count(nodes, "node"), rate(self.hourly_cost)),
            });
        if !self.placements.is_empty() || !self.unschedulable.is_empty() {
            document.text(self.tally());
        }
        self.optimality.iter().for_each(|optimality| document.optimality(optimality));
        self.karpenter.iter().for_each(|stock| document.text(&stock.summary));
        document.costs(&self.costs, false);
        document.fleet("", &self.new_nodes);
        document.pending("Pending", &self.unschedulable);
        document.pending("Would not run where Karpenter plans", self.violations.iter().map(|it| &it.refusal));
        document.refused(&self.refused);
        document.overcommitted("Overcommitted", &self.overcommitted);
        self.optimality.iter().for_each(|optimality| document.advice(optimality));
        self.assumptions.iter().for_each(|assumption| document.note(assumption));
        document
    }
}

impl Plan {
    fn tally(&self) -> String {
        let new: HashSet<_> = self.new_nodes.iter().map(|node| &node.name).collect();
        let on_running = self.placements.iter().filter(|placement| !new.contains(&placement.node)).count();
        let running =
            if on_running > 0 { format!(" ({} on running nodes)", number(on_running)) } else { String::new() };
        let mut parts = vec![format!("{} placed{running}", count(self.placements.len(), "pod"))];
        parts.extend(
            (!self.unschedulable.is_empty()).then(|| format!("{} pending", count(self.unschedulable.len(), "pod"))),
        );
        parts.extend(
            (!self.new_claims.is_empty()).then(|| format!("{} created", count(self.new_claims.len(), "volume claim"))),
        );
        parts.join(", ") + "."
    }
}
