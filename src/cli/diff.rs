//! `nodecast diff`.

use std::path::PathBuf;

use super::{
    Verdict,
    gates::{Damage, Gate},
    session::Question,
};
use crate::{Result, analyse, input::Objects};

/// What does a change cost and disrupt?
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  nodecast diff cluster.json.zst --change nodepool.yaml
  nodecast diff cluster.json.zst --base main/ --change branch/ -o markdown --fail-on pending,overcommitted,cost=10%")]
pub struct Arguments {
    /// The manifests as they would be applied
    #[arg(long, required = true, num_args = 1.., value_name = "FILE")]
    change: Vec<PathBuf>,
    /// The manifests before the change. What is here and not in --change is deleted
    #[arg(long, num_args = 1.., value_name = "FILE")]
    base: Vec<PathBuf>,
    /// Exit with 1 if the change adds any of: pending, overcommitted, cost=10%, cost=1.50 (an hour)
    #[arg(long, value_delimiter = ',', value_name = "GATE,...")]
    fail_on: Vec<Gate>,
    #[command(flatten)]
    question: Question,
}

impl Arguments {
    pub fn run(self) -> Result<Verdict> {
        let Question { inputs, planning, .. } = &self.question;
        let load = || {
            let objects = inputs.load()?;
            // A Config says how other kinds are read.
            let beside =
                |paths| inputs.load_onto(Objects { configs: objects.configs.clone(), ..Objects::default() }, paths);
            Ok((beside(&self.change)?, beside(&self.base)?, objects))
        };
        let diff = self.question.ask_of(load, |(change, base, objects)| {
            let settings = planning.settings(&objects)?;
            analyse::diff(objects, &change, &base, settings)
        })?;
        let stuck_daemons = diff.short_nodes.iter().filter(|it| it.stays_pending).count();
        let damage = Damage {
            pending: diff.newly_unschedulable.len() + diff.newly_refused.len() + stuck_daemons,
            overcommitted: diff.newly_overcommitted.len().max(diff.short_nodes.len()),
            cost_before: diff.hourly_cost_before,
            cost_after: diff.hourly_cost_after,
            unmodelled: &diff.objects.unmodelled,
        };
        Ok(damage.judge(&self.fail_on))
    }
}
