//! `nodecast overhead`.

use super::{Verdict, session::Question};
use crate::{
    Result,
    analyse::{self, OverheadFilter},
};

/// What do daemons take on each NodePool and instance type, and how much of it does Karpenter miss?
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  nodecast overhead manifests/
  nodecast overhead cluster.json.zst --node-pool default --instance-type m6i.large")]
pub struct Arguments {
    #[command(flatten)]
    filter: OverheadFilter,
    #[command(flatten)]
    question: Question,
}

impl Arguments {
    pub fn run(self) -> Result<Verdict> {
        self.question.ask(|cluster| Ok(analyse::overhead(cluster, &self.filter))).map(|_| Verdict::Passed)
    }
}
