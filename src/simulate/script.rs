//! A scenario, checked, with the files that it names read.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;
use serde_json::Value;

use crate::{
    Error, Result,
    api::*,
    input::{Loader, Objects},
    wording::suggestion,
    workload::MAX_PODS,
};

/// The most runs that one scenario may have.
const MOST_RUNS: usize = 100_000;

/// The one thing that an event does.
#[derive(Debug)]
pub enum Action {
    Scale(ScaleEvent),
    Apply(Box<Objects>),
    Delete(Box<Objects>),
    DeleteNamed(String),
    Restart(RestartEvent),
    Load(LoadEvent),
    ZoneOutage(ZoneOutage),
    SoldOut(SoldOut),
    PriceChange(PriceChange),
    SpotInterruptions(SpotInterruptions),
    Expect(Box<ExpectedNow>),
}

#[derive(Debug)]
pub struct Script {
    pub scenario: Arc<Scenario>,
    pub file: Arc<str>,
    /// For objects that name none.
    pub namespace: String,
    /// The cluster at the start.
    pub objects: Objects,
    /// One for each event.
    pub actions: Vec<Action>,
}

impl Script {
    /// Every scenario among the objects of one file, each with its own inputs.
    pub fn all_in(own: &Objects, namespace: &str) -> Result<Vec<Self>> {
        let read = own.scenarios.entries().map(|entry| {
            let (scenario, file, objects) = (entry.object.clone(), entry.file.clone(), Objects::default());
            let mut script = Self { scenario, file, namespace: namespace.into(), objects, actions: Vec::new() };
            let problem = "is taken by another Scenario in this file";
            let checked =
                ensure(entry.original.is_none(), "metadata.name", problem).and_then(|()| check(&script.scenario));
            checked.map_err(|Invalid { field, problem }| script.invalid(field, problem))?;
            script.objects = script.read_inputs(own)?;
            script.actions =
                script.scenario.events.iter().enumerate().map(|(at, it)| script.action(at, it)).try_collect()?;
            Ok(script)
        });
        read.collect()
    }

    pub fn invalid(&self, field: impl Into<String>, problem: impl Into<String>) -> Error {
        Error::Field {
            file: self.file.to_string(),
            object: self.scenario.id(),
            field: field.into(),
            problem: problem.into(),
        }
    }

    fn beside(&self, name: &str) -> PathBuf {
        Path::new(&*self.file).parent().unwrap_or(Path::new("")).join(name)
    }

    /// Applies files that the scenario names in a field.
    pub fn read_onto(&self, objects: Objects, names: &[String], field: &str) -> Result<Objects> {
        let mut loader = Loader::onto(objects, &self.namespace);
        let placed = |error| if let Error::Io { .. } = error { self.invalid(field, error.to_string()) } else { error };
        names.iter().try_for_each(|name| loader.load_path(&self.beside(name))).map_err(placed)?;
        loader.finish()
    }

    fn read_inputs(&self, own: &Objects) -> Result<Objects> {
        if self.scenario.inputs.is_empty() {
            return Ok(own.clone());
        }
        let mut objects = self.read_onto(Objects::default(), &self.scenario.inputs, "inputs")?;
        own.with_files().for_each(|(object, file)| objects.apply(object, file));
        objects.warnings.extend(own.warnings.iter().cloned());
        Ok(objects)
    }

    /// The objects of a file that an event names, or those that it holds.
    fn manifests(&self, given: &Value, field: &str) -> Result<Box<Objects>> {
        // A Config says how other kinds are read.
        let known = Objects { configs: self.objects.configs.clone(), ..Objects::default() };
        let mut objects = match given {
            Value::String(name) => self.read_onto(known, std::slice::from_ref(name), field)?,
            inline => {
                let mut loader = Loader::onto(known, &self.namespace);
                loader.load_bytes(&format!("{}: {field}", self.file), inline.to_string().as_bytes())?;
                loader.finish()?
            }
        };
        self.objects.configs.iter().for_each(|it| drop(objects.configs.remove("", &it.metadata.name)));
        Ok(objects.into())
    }

    fn action(&self, index: usize, event: &ScenarioEvent) -> Result<Action> {
        let (event, field) = (event.clone(), |name: &str| format!("events[{index}]{name}"));
        let delete = |named: String| match [".yaml", ".yml", ".json"].iter().any(|end| named.ends_with(end)) {
            true => self.manifests(&named.into(), &field(".delete")).map(Action::Delete),
            false => Ok(Action::DeleteNamed(named)),
        };
        let actions = [
            event.scale.map(Action::Scale),
            event.apply.map(|it| self.manifests(&it, &field(".apply")).map(Action::Apply)).transpose()?,
            event.delete.map(delete).transpose()?,
            event.restart.map(Action::Restart),
            event.load.map(Action::Load),
            event.zone_outage.map(Action::ZoneOutage),
            event.sold_out.map(Action::SoldOut),
            event.price_change.map(Action::PriceChange),
            event.spot_interruptions.map(Action::SpotInterruptions),
            event.expect.map(|it| Action::Expect(it.into())),
        ];
        let problem = "needs exactly one of scale, apply, delete, restart, load, zoneOutage, soldOut, priceChange, \
                       spotInterruptions and expect";
        actions.into_iter().flatten().exactly_one().map_err(|_| self.invalid(field(""), problem))
    }
}

fn check(scenario: &Scenario) -> Result<(), Invalid> {
    ensure(scenario.duration.0 > 0, "duration", "must be at least 1s")?;
    let seeds = match &scenario.seeds {
        Some(Seeds::Count(count)) => *count as usize,
        Some(Seeds::List(seeds)) => seeds.len(),
        None => 1,
    };
    let runs = seeds.saturating_mul(scenario.variants.len().max(1));
    ensure(
        (1..=MOST_RUNS).contains(&runs),
        "seeds",
        &format!("must make from 1 to {MOST_RUNS} runs, with the variants"),
    )?;
    let names = scenario.variants.iter().map(|variant| &variant.name).collect_vec();
    ensure(
        names.iter().all_unique() && names.iter().all(|it| !it.is_empty()),
        "variants",
        "each needs a name of its own",
    )?;
    Invalid::each("events", &scenario.events, |event| {
        ensure(event.at <= scenario.duration, "at", &format!("is after the end, at {}", scenario.duration))?;
        if let Some(unknown) = event.variants.iter().find(|name| !names.contains(name)) {
            return Err(Invalid::new("variants", format!("there is no {unknown}. {}", suggestion(unknown, &names))));
        }
        check_amounts(event)
    })
}

fn check_amounts(event: &ScenarioEvent) -> Result<(), Invalid> {
    let within = |number: Option<f64>, most: f64, field: &str| {
        ensure(number.is_none_or(|it| (0.0..=most).contains(&it)), field, &format!("must be from 0 to {most}"))
    };
    within(event.scale.as_ref().map(|it| it.replicas.into()), MAX_PODS as f64, "scale.replicas")?;
    if let Some(load) = &event.load {
        ensure(load.swing.is_some() == load.curve.is_empty(), "load", "needs either a curve or a swing")?;
        within(load.swing, 1.0, "load.swing")?;
        load.curve.iter().try_for_each(|factor| within(Some(*factor), 1000.0, "load.curve"))?;
        ensure(load.period != Some(Time(0)), "load.period", "must be at least 1s")?;
        ensure(load.step != Some(Time(0)), "load.step", "must be at least 1s")?;
    }
    if let Some(change) = &event.price_change {
        ensure(change.factor.is_some() != change.price.is_some(), "priceChange", "needs either a factor or a price")?;
        within(change.factor, 1000.0, "priceChange.factor")?;
        within(change.price, 1000.0, "priceChange.price")?;
    }
    if let Some(spot) = &event.spot_interruptions {
        let problem = "needs either a percent or a percentPerHour";
        ensure(spot.percent.is_some() != spot.percent_per_hour.is_some(), "spotInterruptions", problem)?;
        ensure(spot.percent.is_none() || spot.lasts.is_none(), "spotInterruptions.for", "goes with percentPerHour")?;
        within(spot.percent, 100.0, "spotInterruptions.percent")?;
        within(spot.percent_per_hour, 1000.0, "spotInterruptions.percentPerHour")?;
    }
    Ok(())
}
