//! `nodecast explain`.

use super::{Verdict, session::Question};
use crate::{
    Result,
    analyse::{self, Subject},
};

/// Why is a pod pending, why is it on that node, or why is a node kept?
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  nodecast explain pod/shop/checkout-0 cluster.json.zst
  nodecast explain node/ip-10-0-3-7.ec2.internal cluster.json.zst")]
pub struct Arguments {
    /// pod/NAMESPACE/NAME or node/NAME
    subject: Subject,
    #[command(flatten)]
    question: Question,
}

impl Arguments {
    pub fn run(self) -> Result<Verdict> {
        self.question
            .ask(|cluster| analyse::explain(cluster, &self.subject, &self.question.inputs.namespace))
            .map(|_| Verdict::Passed)
    }
}
