//! `nodecast run`.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use super::{
    Verdict,
    options::{Output, Planning},
    print, tell,
};
use crate::{
    Error, Result, Settings,
    input::{Objects, snapshot},
    report::{self, Timings},
    simulate::{self, Runs, Shard, Sweep},
};

/// What happens over time, and do the scenario's expectations hold?
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  nodecast run scenarios/
  nodecast run scenarios/churn.yaml -o html > churn.html
  nodecast run sweep.yaml --shard 0/4 -o json > shard-0.json
  nodecast run --merge shard-*.json")]
pub struct Arguments {
    /// Files with a Scenario, or folders of them. What a scenario sets overrules the flags
    #[arg(value_name = "SCENARIO", required_unless_present = "schema")]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default")]
    namespace: String,
    /// Make only every Nth run, from run I. I counts from 0 to N-1, or from 1 to N
    #[arg(long, value_name = "I/N", conflicts_with = "save")]
    shard: Option<Shard>,
    /// Take the JSON results of all shards instead of scenarios, and give the result of the whole sweep
    #[arg(long, conflicts_with_all = ["shard", "save"])]
    merge: bool,
    /// Print the JSON Schema of a Scenario, for editors
    #[arg(long, exclusive = true)]
    schema: bool,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    output: Output,
}

impl Arguments {
    pub fn run(self) -> Result<Verdict> {
        if self.schema {
            return print(|stdout| writeln!(stdout, "{:#}", simulate::schema())).map(|()| Verdict::Passed);
        }
        let (runs, timings) = if self.merge { (self.merge()?, None) } else { self.simulate()? };
        runs.warnings.iter().for_each(|warning| tell("warning", warning));
        print(|stdout| report::write(&runs, self.output.format, timings, stdout))?;
        for run in &runs.scenarios {
            run.failures.iter().for_each(|it| tell("failed", &format!("{}, seed {}: {it}", run.title(), run.seed)));
        }
        Ok(if runs.passed { Verdict::Passed } else { Verdict::Failed })
    }

    fn simulate(&self) -> Result<(Runs, Option<Timings>)> {
        let (start, present) = (Instant::now(), jiff::Timestamp::now());
        // Every variant starts at the same time, however long the others take to read.
        let defaults = |objects: &Objects| {
            let now = self.planning.now.or(objects.recorded_at).unwrap_or(present);
            Ok(Settings { now, ..self.planning.settings(objects)? })
        };
        let sweep = Sweep::load(&self.paths, &self.namespace, &defaults)?;
        if let Some(name) = sweep.unanchored().filter(|_| self.shard.is_some() && self.planning.now.is_none()) {
            return Err(Error::Usage(format!("{name} depends on the clock, so its shards need a `start` or --now")));
        }
        let load_seconds = start.elapsed().as_secs_f64();
        let runs = match &self.output.save {
            None => sweep.run(self.shard)?,
            Some(path) => sweep
                .run_and_keep()
                .and_then(|(runs, objects, now)| snapshot::save(&objects, now, path).map(|()| runs))?,
        };
        let timings = Timings { load_seconds, solve_seconds: start.elapsed().as_secs_f64() - load_seconds };
        Ok((runs, self.output.timings.then_some(timings)))
    }

    fn merge(&self) -> Result<Runs> {
        let read = |path: &Path| {
            let file = path.display().to_string();
            let bytes = std::fs::read(path).map_err(|source| Error::Io { file: file.clone(), source })?;
            serde_json::from_slice(&bytes)
                .map_err(|error| Error::File { file, problem: format!("is not the JSON result of a run: {error}") })
        };
        Runs::merge(self.paths.iter().map(|path| read(path)).collect::<Result<_>>()?)
    }
}
