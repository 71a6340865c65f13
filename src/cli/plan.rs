//! `nodecast plan`.

use super::{
    Verdict,
    gates::{Damage, Gate},
    session::Question,
};
use crate::{Result, analyse};

/// Which nodes get launched for the pods that have none, and what do they cost?
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  nodecast plan manifests/
  helm template shop ./chart | nodecast plan nodepools.yaml -
  nodecast plan cluster.json.zst new-service.yaml --fail-on pending,cost=10%")]
pub struct Arguments {
    /// Exit with 1 on any of: pending, overcommitted, cost=10% (of the running nodes' cost), cost=1.50 (an hour)
    #[arg(long, value_delimiter = ',', value_name = "GATE,...")]
    fail_on: Vec<Gate>,
    #[command(flatten)]
    question: Question,
}

impl Arguments {
    pub fn run(self) -> Result<Verdict> {
        let plan = self.question.ask(|cluster| Ok(analyse::plan(cluster)))?;
        let damage = Damage {
            pending: plan.unschedulable.len() + plan.violations.len() + plan.refused.len(),
            overcommitted: plan.overcommitted.len(),
            cost_before: plan.running_hourly_cost,
            cost_after: plan.running_hourly_cost + plan.hourly_cost,
            unmodelled: &[],
        };
        Ok(damage.judge(&self.fail_on))
    }
}
