//! `nodecast bridge`.

use super::{Verdict, print, session::Question};
use crate::{
    Result,
    analyse::{self, Bridged},
    input::live::Connection,
    sidecar,
};

/// Try or remove the bridge that makes Karpenter see Advanced DaemonSets. `serve --live --bridge` runs it
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// What would the bridge write, and which nodes would Karpenter then remove? Nothing is changed
    #[command(after_help = "Example:\n  nodecast bridge dry-run --live --only kube-system/log-agent")]
    DryRun {
        #[command(flatten)]
        bridged: Bridged,
        #[command(flatten)]
        question: Box<Question>,
    },
    /// Remove every trace of the bridge from the cluster. No pod is deleted or restarted
    Remove(Connection),
}

impl Command {
    pub fn run(self) -> Result<Verdict> {
        match self {
            Self::DryRun { bridged, question } => drop(question.ask(|cluster| analyse::dry_run(cluster, &bridged))?),
            Self::Remove(connection) => {
                let done = sidecar::bridge::remove(&connection)?;
                print(|stdout| {
                    done.iter().try_for_each(|step| writeln!(stdout, "{step}"))?;
                    writeln!(stdout, "Nothing of the bridge is left.")
                })?;
            }
        }
        Ok(Verdict::Passed)
    }
}
