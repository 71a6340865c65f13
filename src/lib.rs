//! nodecast forecasts which nodes Karpenter launches and removes, what that costs, and why.

#![allow(dead_code, unused_imports)]

pub mod analyse;
pub mod api;
pub mod catalog;
pub mod cli;
mod disrupt;
pub mod error;
pub mod input;
mod model;
mod plan;
mod provision;
pub mod report;
mod rules;
pub mod settings;
mod verify;
mod wording;
pub mod workload;

pub use error::{Error, Result};
pub use model::Cluster;
pub use settings::Settings;

/// A hash map with a quick hasher. Its order must never reach a result.
pub(crate) type HashMap<K, V> = foldhash::HashMap<K, V>;
/// A hash set with a quick hasher. Its order must never reach a result.
pub(crate) type HashSet<K> = foldhash::HashSet<K>;
/// A hash map that keeps the order of insertion.
pub(crate) type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
/// A hash set that keeps the order of insertion.
pub(crate) type IndexSet<K> = indexmap::IndexSet<K, foldhash::fast::RandomState>;
