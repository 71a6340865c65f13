//! `nodecast consolidate`.

use super::{Verdict, session::Question};
use crate::{Result, analyse};

/// Which nodes get removed or replaced until nothing more changes, and what holds the rest?
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  nodecast consolidate cluster.json.zst
  nodecast consolidate cluster.json.zst --planner stock --feature-gates SpotToSpotConsolidation=true
  nodecast consolidate cluster.json.zst --now 2027-01-04T03:00:00Z --save settled.json.zst")]
pub struct Arguments {
    #[command(flatten)]
    question: Question,
}

impl Arguments {
    pub fn run(self) -> Result<Verdict> {
        self.question.ask(|cluster| Ok(analyse::consolidate(cluster))).map(|_| Verdict::Passed)
    }
}
