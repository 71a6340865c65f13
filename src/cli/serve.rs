//! `nodecast serve`.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

use super::{
    Verdict,
    options::{Inputs, Planning},
};
use crate::{
    Result,
    analyse::Bridged,
    input::Objects,
    sidecar::{self, Options, Source},
};

/// Answer over HTTP from a view that is kept current, and keep the bridge in step
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  nodecast serve cluster.json.zst
  nodecast serve --live --metrics-listen 0.0.0.0:8485
  nodecast serve --live --bridge --only kube-system/log-agent

RUST_LOG=nodecast=debug logs more.")]
#[command(mut_arg("only", |only| only.requires("bridge")))]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// Write a placeholder for each Advanced DaemonSet, so that Karpenter leaves room for it
    #[arg(long, requires = "live")]
    bridge: bool,
    #[command(flatten)]
    bridged: Bridged,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    planning: Planning,
}

impl Arguments {
    pub fn run(self) -> Result<Verdict> {
        // The client logs every failed request of every watch, and the sidecar says the same once.
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "warn,nodecast=info,kube_client=off".into());
        let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
        logs.with_ansi(std::io::stderr().is_terminal()).init();
        let Self { inputs, planning, .. } = self;
        let source = Source {
            files: inputs.load_onto(Objects::default(), &inputs.paths)?,
            live: inputs.live.then_some(inputs.connection),
            bridge: self.bridge.then_some(self.bridged),
            namespace: inputs.namespace,
            configure: Box::new(move |objects| planning.settings(objects)),
        };
        sidecar::serve(self.options, source).map(|()| Verdict::Passed)
    }
}
