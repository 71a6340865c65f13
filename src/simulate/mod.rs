//! The clock and the events of a scenario.
//!
//! A [`Sweep`] is every run of some scenario files. Each run is a `World`: the planners' model, edited in place by
//! Kubernetes' controllers, kube-scheduler and Karpenter's loops, each of which wakes only when something concerns it.

mod agenda;
mod budgets;
mod comparison;
mod controllers;
mod daemons;
mod disruption;
mod drain;
mod events;
mod expect;
mod jobs;
mod manifests;
mod market;
mod meter;
mod nodes;
mod pods;
mod provisioner;
mod rebuild;
mod result;
mod save;
mod scheduler;
mod score;
mod script;
mod sweep;
mod variant;
mod workloads;
mod world;

pub use comparison::{Comparison, VariantMeans};
pub use result::{Decision, Detail, Failure, Point, Run, Runs, Shard, Waiting};
pub use sweep::{Sweep, schema};

/// A time since the start of a run, or a length of time.
type Seconds = i64;
