//! What controllers and admission would create: pods and claims from templates, with sidecars injected.
//!
//! [`expand`] brings every kind to one shape (`collect`), hands the input's pods to their workloads (`census`), and
//! lets a [`Controller`] for each say which pods to delete and create.

mod admission;
mod autoscale;
mod behaviour;
mod buffers;
mod census;
mod claims;
mod collect;
mod controller;
mod daemon;
mod demand;
mod expand;
mod jobs;
mod keys;
mod monitoring;
mod mould;
mod names;
mod notices;
mod ordinals;
mod ownership;
mod patch;
mod pins;
mod quota;
mod revision;
mod scale_in;
mod sibling;
mod sources;
mod spread;
mod successor;
mod targets;
mod united;

pub(crate) use admission::Namespaces;
pub use behaviour::{Behaviour, Completions, Rollout, Trigger};
pub use controller::{Change, ClusterView, Controller, Member, NewPod};
pub use demand::{Daemon, Demand, Owner, Refusal, Replica, Role};
pub use expand::{MAX_PODS, expand};
pub use names::clone_of;
pub use quota::Quotas;
