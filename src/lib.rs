//! nodecast forecasts which nodes Karpenter launches and removes, what that costs, and why.
//!
//! Load [`input::Objects`], make a [`Cluster`] of them, and ask [`analyse`]. Every result serialises to the JSON that
//! the command prints, and [`report`] writes it in the other formats.
//!
//! ```
//! use nodecast::{Cluster, Settings, analyse, input::Objects};
//!
//! let objects = Objects::from_yaml(
//!     "
//! apiVersion: apps/v1
//! kind: Deployment
//! metadata: {name: web}
//! spec:
//!   replicas: 3
//!   selector: {matchLabels: {app: web}}
//!   template:
//!     metadata: {labels: {app: web}}
//!     spec:
//!       containers:
//!       - {name: web, image: web, resources: {requests: {cpu: 1, memory: 1Gi}}}
//! ",
//! )?;
//! let answer = analyse::plan(&Cluster::new(objects, Settings::default())?);
//! assert_eq!(answer.result.placements.len(), 3);
//! for node in &answer.result.new_nodes {
//!     println!("{} in {}: ${:.2} a month", node.instance_type, node.zone, node.hourly_cost.monthly());
//! }
//!
//! // The cluster as the plan leaves it is an input again.
//! let after = Cluster::new(answer.objects_after(), Settings::default())?;
//! assert!(analyse::plan(&after).result.new_nodes.is_empty());
//! # Ok::<(), nodecast::Error>(())
//! ```
#![warn(missing_docs)]

pub mod analyse;
pub mod api;
pub mod catalog;
pub mod cli;
mod disrupt;
pub mod error;
pub mod input;
mod model;
mod optimize;
mod plan;
mod provision;
pub mod report;
mod rules;
pub mod settings;
pub mod sidecar;
pub mod simulate;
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
