//! `bridge dry-run`, for a reader.

use super::{Document, Report};
use crate::{
    analyse::DryRun,
    wording::{count, dollars},
};

impl Report for DryRun {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn document(&self) -> Document {
        if self.placeholders.is_empty() {
            return Document::new("There is no Advanced DaemonSet to bridge.");
        }
        let (own, others): (Vec<_>, Vec<_>) = self.removed.iter().partition(|it| it.only_with_bridge);
        let mut document = Document::new(format!(
            "With the bridge, Karpenter would remove {} that it keeps now.",
            count(own.len(), "node")
        ));
        document.text(format!(
            "Once it is done, the nodes would cost {} an hour, and {} without the bridge. {} would get a second owner.",
            dollars(self.hourly_cost_with),
            dollars(self.hourly_cost_without),
            count(self.linked_pods, "pod"),
        ));
        document.list("Placeholders", self.placeholders.iter().map(|it| (it.clone(), Vec::new())));
        for (heading, nodes) in [("Removed only with the bridge", own), ("Removed either way", others)] {
            let rows = nodes.iter().map(|it| vec![it.node.to_string(), format!("{:?}", it.reason)]);
            document.table(heading, &["Node", "Reason"], rows);
        }
        document
    }
}
