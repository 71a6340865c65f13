//! `stock` against the real Karpenter. See reports/agreement.md.

mod peer;
mod properties;
pub mod report;

use std::collections::BTreeSet;

use itertools::Itertools;
use peer::Peer;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::random::{Trial, items, text};

/// Karpenter breaks ties at random. A forecast agrees if it equals one of this many runs.
const RUNS: usize = 20;
/// How long the search goes on, to tell a rare outcome from one that Karpenter never gives.
const PATIENCE: usize = 500;

/// What is compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    hourly_cost: String,
    pending: BTreeSet<String>,
}

impl Outcome {
    fn of(result: &Value) -> Self {
        let cost = result["hourlyCost"].as_f64().or(result["hourlyCostAfter"].as_f64()).expect("a result has a cost");
        // Karpenter has no opinion on a daemon's pod that cannot start, which nodecast lists too.
        let pods =
            items(&result["unschedulable"]).iter().map(|it| text(&it["pod"])).filter(|it| !it.contains("/agent"));
        Self { hourly_cost: format!("{cost:.4}"), pending: pods.map(String::from).collect() }
    }
}

/// How one cluster went.
struct Comparison {
    seed: u64,
    /// How many runs it took until one equalled the forecast.
    runs: Option<usize>,
    /// Whether Karpenter ended with a warning in one of the runs that count.
    warned: bool,
}

impl Comparison {
    fn agrees_within(&self, runs: usize) -> bool {
        self.runs.is_some_and(|needed| needed <= runs)
    }
}

fn compare(peer: &mut Peer, trial: &Trial, seed: u64, patience: usize) -> Result<Comparison, String> {
    let forecast = Outcome::of(&trial.ask("stock")?);
    let mut warned = false;
    for run in 1..=patience {
        let result = peer.ask(trial)?;
        warned |= run <= RUNS && !items(&result["warnings"]).is_empty();
        if Outcome::of(&result) == forecast {
            return Ok(Comparison { seed, runs: Some(run), warned });
        }
    }
    Ok(Comparison { seed, runs: None, warned })
}

fn outcomes(peer: &mut Peer, trial: &Trial) -> Vec<Outcome> {
    (0..3 * RUNS).map(|_| Outcome::of(&peer.ask(trial).unwrap())).unique().collect()
}

/// Keeps a disagreement as a file, fit for tests/fixtures/conformance/stock. `SHRINK=1` cuts it down first.
fn keep(peer: &mut Peer, trial: Trial, seed: u64) {
    let patience = if outcomes(peer, &trial).len() == 1 { 5 } else { 5 * RUNS };
    let trial =
        trial.shrink_if_asked(|smaller| compare(peer, smaller, seed, patience).is_ok_and(|it| it.runs.is_none()));
    let theirs = outcomes(peer, &trial);
    let path = trial.keep(&format!("{}-{seed}", trial.args[0]), &[("karpenter", json!(theirs))]);
    println!("disagrees: {}", path.display());
}

fn survey(peer: &mut Peer, command: &str) -> Vec<Comparison> {
    let one = |seed| {
        let trial = Trial::roll(command, seed);
        let comparison = compare(peer, &trial, seed, PATIENCE).unwrap_or_else(|error| {
            panic!("{}: {error}", trial.keep(&format!("{command}-{seed}"), &[]).display());
        });
        match comparison.runs {
            None => keep(peer, trial, seed),
            Some(runs) if runs > RUNS => println!("{command} {seed}: equals Karpenter's run {runs}"),
            Some(_) => {}
        }
        comparison
    };
    report::seeds(100, 1000).map(one).collect()
}

#[test]
#[ignore = "needs Go"]
fn stock_agrees_with_karpenter() {
    let mut peer = Peer::start();
    let surveys = Trial::commands().map(|command| (command, survey(&mut peer, command))).collect_vec();
    report::karpenter(&surveys);
    for (command, survey) in &surveys {
        let percent = if *command == "plan" { 99 } else { 97 };
        let counted = survey.iter().filter(|it| !it.warned).collect_vec();
        // In a small sample, one unlucky tie is more than the target allows.
        let runs = if survey.len() >= 1000 { RUNS } else { PATIENCE };
        let agreeing = counted.iter().filter(|it| it.agrees_within(runs)).count();
        assert!(100 * agreeing >= percent * counted.len(), "{command}: {agreeing} of {} agree", counted.len());
    }
}

/// The shrunk clusters that once showed a fault of one planner, with their files' names.
fn fixtures(planner: &str) -> Vec<(String, Value)> {
    let read = |entry: std::io::Result<std::fs::DirEntry>| {
        let path = entry.unwrap().path();
        (path.display().to_string(), serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
    };
    let all = std::fs::read_dir(format!("tests/fixtures/conformance/{planner}")).unwrap().map(read).collect_vec();
    assert!(!all.is_empty());
    all
}

/// Each fixture lists every outcome that Karpenter gave for it.
#[test]
fn stock_gives_karpenters_recorded_answers() {
    for (name, fixture) in fixtures("stock") {
        let recorded = Vec::<Outcome>::deserialize(&fixture["karpenter"]).unwrap();
        let forecast = Outcome::of(&Trial::deserialize(&fixture).unwrap().ask("stock").unwrap());
        assert!(recorded.contains(&forecast), "{name}: {forecast:?} is not in {recorded:?}");
    }
}

#[test]
fn aware_places_the_pods_that_it_once_left_pending() {
    for (name, fixture) in fixtures("aware") {
        assert_eq!(Trial::deserialize(&fixture).unwrap().ask("aware").unwrap()["unschedulable"], json!([]), "{name}");
    }
}
