//! `nodecast completions`.

use clap::CommandFactory;

use super::{Verdict, print};
use crate::Result;

/// Print a script that completes commands and flags in a shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  source <(nodecast completions bash)
  nodecast completions fish > ~/.config/fish/completions/nodecast.fish")]
pub struct Arguments {
    /// The shell
    shell: clap_complete::Shell,
}

impl Arguments {
    pub fn run(self) -> Result<Verdict> {
        // The generator panics if its writer fails, as a closed pipe does.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Arguments::command(), "nodecast", &mut script);
        print(|stdout| stdout.write_all(&script)).map(|()| Verdict::Passed)
    }
}
