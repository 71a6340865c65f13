//! The command line.

mod bridge;
mod catalog;
mod completions;
mod consolidate;
mod diff;
mod explain;
mod gates;
mod options;
mod overhead;
mod plan;
mod run;
mod serve;
mod session;
mod snapshot;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::{Error, report::printable};

/// Forecasts which nodes Karpenter launches and removes, what that costs, and why.
#[derive(Debug, Parser)]
#[command(name = "nodecast", version, max_term_width = 120)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Plan(plan::Arguments),
    Consolidate(consolidate::Arguments),
    Overhead(overhead::Arguments),
    Explain(explain::Arguments),
    Diff(diff::Arguments),
    Run(run::Arguments),
    Snapshot(snapshot::Arguments),
    Serve(serve::Arguments),
    #[command(subcommand)]
    Bridge(bridge::Command),
    #[command(subcommand)]
    Catalog(catalog::Command),
    Completions(completions::Arguments),
}

/// Whether what was asked for holds: every gate, or every expectation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Passed,
    Failed,
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Plan(arguments) => arguments.run(),
        Command::Consolidate(arguments) => arguments.run(),
        Command::Explain(arguments) => arguments.run(),
        Command::Diff(arguments) => arguments.run(),
        Command::Run(arguments) => arguments.run(),
        Command::Overhead(arguments) => arguments.run(),
        Command::Completions(arguments) => arguments.run(),
        Command::Snapshot(arguments) => arguments.run(),
        Command::Serve(arguments) => arguments.run(),
        Command::Bridge(command) => command.run(),
        Command::Catalog(command) => command.run(),
    };
    match outcome {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::from(1),
        Err(error) => {
            tell("error", &error.to_string());
            ExitCode::from(2)
        }
    }
}

/// Writes a message to stderr, where nobody may be listening.
fn tell(level: &str, message: &str) {
    use io::Write;
    let lines: Vec<String> = message.lines().map(printable).collect();
    drop(writeln!(io::stderr(), "{level}: {}", lines.join("\n  ")));
}

/// Writes to stdout. A reader that has seen enough and closed the pipe is no error.
fn print(write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> crate::Result<()> {
    let mut stdout = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut stdout).and_then(|()| io::Write::flush(&mut stdout)) {
        Err(source) if source.kind() != io::ErrorKind::BrokenPipe => Err(Error::Io { file: "stdout".into(), source }),
        _ => Ok(()),
    }
}
