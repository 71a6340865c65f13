//! Every run of some scenarios: each variant with each seed.

use std::{
    hash::BuildHasher,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use jiff::Timestamp;
use rayon::prelude::*;

use super::{
    Run, Runs, Shard, expect,
    script::{Action, Script},
    variant::{Defaults, Setup},
    world::World,
};
use crate::{
    Error, Result,
    api::{Scenario, Seeds},
    input::{Loader, Objects},
};

/// Scenarios that have been read and checked.
#[derive(Debug)]
pub struct Sweep {
    scripts: Vec<(Script, Vec<Setup>)>,
}

/// One run that is yet to be made.
#[derive(Clone, Copy)]
struct Turn<'a> {
    script: &'a Script,
    setup: &'a Setup,
    seed: u64,
    /// Whether it is its variant's first.
    first: bool,
}

/// The JSON Schema of a Scenario, for editors. It lets the other documents of a scenario's file be.
pub fn schema() -> serde_json::Value {
    let settings = schemars::generate::SchemaSettings::draft07();
    let mut generator = settings.into_generator();
    let scenario = generator.subschema_for::<Scenario>();
    serde_json::json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "nodecast Scenario",
        "if": {"properties": {"kind": {"const": "Scenario"}}, "required": ["kind"]},
        "then": scenario,
        "definitions": generator.take_definitions(true),
    })
}

impl Sweep {
    /// Reads the scenarios in some files and folders. What a scenario leaves open comes from `defaults`.
    pub fn load(paths: &[PathBuf], namespace: &str, defaults: Defaults) -> Result<Self> {
        let of_path = |path: &Path| {
            let files = Loader::each_file(path, namespace)?;
            if files.iter().all(|objects| objects.scenarios.is_empty()) {
                return Err(Error::File { file: path.display().to_string(), problem: "holds no Scenario".into() });
            }
            files.iter().map(|objects| Self::of(objects, namespace, defaults)).collect::<Result<Vec<_>>>()
        };
        let sweeps: Vec<Self> = paths.iter().unique().map(|path| of_path(path)).flatten_ok().try_collect()?;
        Ok(Self { scripts: sweeps.into_iter().flat_map(|sweep| sweep.scripts).collect() })
    }

    /// The same for the objects of one file.
    pub fn of(objects: &Objects, namespace: &str, defaults: Defaults) -> Result<Self> {
        let scripts = Script::all_in(objects, namespace)?.into_iter();
        Ok(Self { scripts: scripts.map(|it| Setup::all_of(&it, defaults).map(|setups| (it, setups))).try_collect()? })
    }

    fn turns(&self) -> Vec<Turn<'_>> {
        let mut turns = Vec::new();
        for (script, setup) in self.scripts.iter().flat_map(|(script, all)| all.iter().map(move |it| (script, it))) {
            let base = setup.cluster.settings.seed;
            let seeds = match script.scenario.seeds.clone().unwrap_or(Seeds::Count(1)) {
                Seeds::List(seeds) => seeds,
                Seeds::Count(count) => (0..count).map(|offset| base.wrapping_add(offset.into())).collect(),
            };
            turns.extend(seeds.into_iter().enumerate().map(|(at, seed)| Turn { script, setup, seed, first: at == 0 }));
        }
        turns
    }

    /// Makes every run, or those of one shard, across cores.
    pub fn run(&self, shard: Option<Shard>) -> Result<Runs> {
        let turns = self.turns();
        let Shard { index, of } = shard.unwrap_or(Shard { index: 0, of: 1 });
        let own = turns.iter().skip(index).step_by(of).collect_vec();
        // Collected whole, so that the error is that of the first run to have one.
        let runs: Vec<_> = own.par_iter().with_max_len(1).map(|turn| turn.play().map(|(run, _)| run)).collect();
        let runs = Runs::of(runs.into_iter().try_collect()?);
        Ok(Runs { shard, sweep: shard.map(|_| self.fingerprint()), ..runs })
    }

    /// Makes the only run, and gives the cluster and the clock at its end.
    pub fn run_and_keep(&self) -> Result<(Runs, Objects, Timestamp)> {
        let one_only = |_| Error::Usage("--save needs a single run: one scenario, one variant and one seed".into());
        let turn = self.turns().into_iter().exactly_one().map_err(one_only)?;
        let (run, world) = turn.play()?;
        let clock = world.clock();
        Ok((Runs::of(vec![run]), world.into_objects(), clock))
    }

    /// Differs between sweeps whose shards do not make one result.
    fn fingerprint(&self) -> String {
        let describe = |(script, setups): &(Script, Vec<Setup>)| {
            let of_setup = |it: &Setup| {
                let (settings, objects) = (&it.cluster.settings, &it.cluster.objects);
                let clock = reads_clock(objects)
                    || script.actions.iter().any(|it| matches!(it, Action::Apply(it) if reads_clock(it)));
                let mut content = Vec::new();
                _ = crate::input::snapshot::write(objects, Timestamp::UNIX_EPOCH, &mut content);
                let settings = crate::Settings {
                    now: if clock { settings.now } else { Timestamp::UNIX_EPOCH },
                    ..settings.clone()
                };
                foldhash::quality::FixedState::default().hash_one((format!("{settings:?}"), content))
            };
            setups.iter().map(of_setup).collect_vec()
        };
        format!(
            "{:016x}",
            foldhash::quality::FixedState::default().hash_one(self.scripts.iter().map(describe).collect_vec())
        )
    }

    /// A scenario whose result depends on the clock, and that does not set it.
    pub fn unanchored(&self) -> Option<&str> {
        let floats = |(script, setups): &&(Script, Vec<Setup>)| {
            let applies = script.actions.iter().any(|it| matches!(it, Action::Apply(it) if reads_clock(it)));
            script.scenario.start.is_none()
                && setups
                    .iter()
                    .any(|it| it.cluster.objects.recorded_at.is_none() && (applies || reads_clock(&it.cluster.objects)))
        };
        self.scripts.iter().find(floats).map(|(script, _)| script.scenario.metadata.name.as_str())
    }
}

/// Whether the objects hold a schedule, or nodes that have an age.
fn reads_clock(objects: &Objects) -> bool {
    let mut budgets = objects.node_pools.iter().flat_map(|pool| pool.spec.disruption.budgets.iter().flatten());
    budgets.any(|budget| budget.schedule.is_some())
        || objects.cron_jobs.len() + objects.advanced_cron_jobs.len() + objects.node_claims.len() > 0
        || objects.nodes.iter().any(|node| node.metadata.creation_timestamp.is_some())
}

impl<'a> Turn<'a> {
    fn play(&self) -> Result<(Run, World<'a>)> {
        let Self { script, setup, seed, first } = *self;
        let (scenario, mut world) = (&script.scenario, World::new(script, setup, seed));
        world.run()?;
        let (totals, at_end, mut failures) = (world.totals(), world.levels(), std::mem::take(&mut world.failures));
        failures.extend(
            [&scenario.expect, &setup.variant.expect].into_iter().flat_map(|it| expect::at_end(it, &totals, &at_end)),
        );
        let run = Run {
            name: scenario.metadata.name.to_string(),
            file: script.file.to_string(),
            description: scenario.description.clone(),
            variant: Some(setup.variant.name.clone()).filter(|name| !name.is_empty()),
            seed,
            planner: setup.planner(),
            duration_seconds: scenario.duration.0,
            passed: failures.is_empty(),
            detail: (first || !failures.is_empty()).then(|| world.detail()),
            warnings: world.meter.warnings.iter().cloned().collect(),
            failures,
            totals,
            at_end,
        };
        Ok((run, world))
    }
}
