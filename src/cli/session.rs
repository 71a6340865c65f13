//! What every question goes through: load, answer, save, print.

use std::{sync::Arc, time::Instant};

use clap::Args;

use super::{
    options::{Inputs, Output, Planning},
    print, tell,
};
use crate::{
    Cluster, Result,
    analyse::Answer,
    input::{Objects, snapshot},
    report::{self, Report, Timings},
};

/// The flags of a command that asks something of a cluster.
#[derive(Debug, Args)]
pub struct Question {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub planning: Planning,
    #[command(flatten)]
    pub output: Output,
}

impl Question {
    /// Loads the inputs, answers, and writes the result.
    pub fn ask<T: Report>(&self, solve: impl FnOnce(&Arc<Cluster>) -> Result<Answer<T>>) -> Result<&'static T> {
        self.ask_of(|| self.inputs.load(), |objects| solve(&self.cluster(objects)?))
    }

    pub fn cluster(&self, objects: Objects) -> Result<Arc<Cluster>> {
        let settings = self.planning.settings(&objects)?;
        Cluster::new(objects, settings)
    }

    /// The same, for a command that loads more than one set of objects.
    pub fn ask_of<L, T: Report>(
        &self,
        load: impl FnOnce() -> Result<L>,
        solve: impl FnOnce(L) -> Result<Answer<T>>,
    ) -> Result<&'static T> {
        let start = Instant::now();
        let loaded = load()?;
        let load_seconds = start.elapsed().as_secs_f64();
        // The process is about to end, and freeing a large cluster takes longer than planning for it.
        let answer: &Answer<T> = Box::leak(Box::new(solve(loaded)?));
        let timings = Timings { load_seconds, solve_seconds: start.elapsed().as_secs_f64() - load_seconds };
        answer.result.warnings().iter().for_each(|warning| tell("warning", warning));
        if let Some(path) = &self.output.save {
            snapshot::save(&answer.objects_after(), answer.now(), path)?;
        }
        print(|stdout| {
            report::write_with_map(
                &answer.result,
                || answer.nodes(),
                self.output.format,
                self.output.timings.then_some(timings),
                stdout,
            )
        })?;
        Ok(&answer.result)
    }
}
