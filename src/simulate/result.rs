//! The result of `run`. It is read back to merge shards.

use std::{fmt, str::FromStr};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Comparison, Seconds};
use crate::{
    Error, Result,
    analyse::NodeFill,
    api::{Levels, Time, Totals},
    settings::Planner,
};

/// The result of `run`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Runs {
    /// Whether every expectation holds.
    pub passed: bool,
    /// Which part of the sweep this is, if it is not all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// Identifies the sweep that a shard is part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sweep: Option<String>,
    /// One run for each scenario, variant and seed.
    pub scenarios: Vec<Run>,
    /// The variants side by side, for each scenario with more than one run.
    pub comparisons: Vec<Comparison>,
    /// What could not be modelled.
    pub warnings: Vec<String>,
}

/// One scenario, run in one variant with one seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// The scenario's name.
    pub name: String,
    /// The file that it is in.
    pub file: String,
    /// What it shows.
    pub description: Option<String>,
    /// The variant's name.
    pub variant: Option<String>,
    /// The seed.
    pub seed: u64,
    /// Who decided.
    pub planner: Planner,
    /// How long it ran.
    pub duration_seconds: Seconds,
    /// Whether every expectation holds.
    pub passed: bool,
    /// Those that do not.
    pub failures: Vec<Failure>,
    /// What added up.
    #[serde(flatten)]
    pub totals: Totals,
    /// How things stand at the end.
    #[serde(rename = "final")]
    pub at_end: Levels,
    /// What happened. It is kept for the first seed of each variant, and for runs that fail.
    pub detail: Option<Detail>,
    /// What could not be modelled.
    pub warnings: Vec<String>,
}

/// What happened in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Detail {
    /// The run in equal stretches.
    pub timeline: Vec<Point>,
    /// What was done and why, in order.
    pub decisions: Vec<Decision>,
    /// How many more there were.
    pub decisions_omitted: usize,
    /// The nodes at the end.
    pub nodes: Vec<NodeFill>,
    /// The pods without a node at the end.
    pub pending: Vec<Waiting>,
}

/// A stretch of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Point {
    /// When it starts, in seconds.
    pub at: Seconds,
    /// The mean cost of an hour.
    pub hourly_cost: f64,
    /// The most nodes.
    pub nodes: u64,
    /// The most pending pods.
    pub pending_pods: u64,
}

/// Something that was done, or that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// When, in seconds.
    pub at: Seconds,
    /// A stable code, such as `Launched` or `Underutilized`.
    pub kind: String,
    /// The nodes, pod or workload.
    pub subject: String,
    /// Why.
    pub detail: String,
}

/// Pods of one workload that wait for one reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    /// The workload, or the pod if it has none.
    pub owner: String,
    /// How many.
    pub pods: usize,
    /// Why.
    pub detail: String,
}

/// An expectation that does not hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// When, in seconds, unless it is at the end.
    pub at: Option<Seconds>,
    /// The figure.
    pub figure: String,
    /// What was expected, in words.
    pub expected: String,
    /// What it was.
    pub actual: f64,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = self.at.map_or(String::new(), |at| format!(" at {}", Time(at)));
        write!(f, "expected {} to be {}{when}, and it was {}", self.figure, self.expected, self.actual)
    }
}

impl Run {
    /// Its scenario and variant.
    pub fn title(&self) -> String {
        self.variant.as_ref().map_or(self.name.clone(), |variant| format!("{} ({variant})", self.name))
    }

    /// Whether two runs are of one scenario.
    pub fn is_beside(&self, other: &Self) -> bool {
        (&self.file, &self.name) == (&other.file, &other.name)
    }
}

/// Every `of`th run of a sweep, from run `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 0.
    pub index: usize,
    /// How many shards there are.
    pub of: usize,
}

impl FromStr for Shard {
    type Err = String;

    /// Shard N of N is shard 0, so that they can be counted from 0 or from 1.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, of)| index.parse().ok().zip(of.parse().ok()));
        let (index, of): (usize, usize) =
            numbers.filter(|(index, of)| *of > 0 && index <= of).ok_or("must be I/N with I at most N, as in 0/4")?;
        Ok(Self { index: index % of, of })
    }
}

impl Runs {
    pub(super) fn of(scenarios: Vec<Run>) -> Self {
        Self {
            passed: scenarios.iter().all(|run| run.passed),
            shard: None,
            sweep: None,
            comparisons: scenarios.chunk_by(Run::is_beside).filter(|runs| runs.len() > 1).map(Comparison::of).collect(),
            warnings: scenarios.iter().flat_map(|run| &run.warnings).unique().cloned().collect(),
            scenarios,
        }
    }

    /// The result of a whole sweep, from that of each of its shards in any order.
    pub fn merge(mut shards: Vec<Self>) -> Result<Self> {
        let refuse = |problem: String| Err(Error::Usage(format!("cannot merge: {problem}")));
        shards.sort_by_key(|it| it.shard.map(|shard| shard.index));
        let Some(Shard { of, .. }) = shards.first().and_then(|first| first.shard) else {
            return refuse("each result must come from `run --shard I/N -o json`".into());
        };
        if !shards.iter().map(|it| (it.shard.map(|shard| shard.of), &it.sweep)).all_equal() {
            return refuse("the shards are of different sweeps".into());
        }
        let given = shards.iter().filter_map(|it| it.shard).map(|shard| shard.index).collect_vec();
        if given.len() != of || !given.iter().copied().eq(0..of) {
            return refuse(format!("each of {of} shards is needed once, and these are {}", given.iter().join(", ")));
        }
        let numbered = shards.into_iter().map(|it| it.scenarios.into_iter().enumerate());
        let runs = numbered.enumerate().flat_map(|(shard, runs)| runs.map(move |(turn, run)| ((turn, shard), run)));
        Ok(Self::of(runs.sorted_by_key(|(place, _)| *place).map(|(_, run)| run).collect()))
    }
}
