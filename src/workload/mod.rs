//! What controllers and admission would create: pods and claims from templates, with sidecars injected.
//!
//! [`expand`] brings every kind to one shape (`sources`), hands the input's pods to their workloads (`ownership`), and
//! lets a [`Controller`] for each say which pods to delete and create.

mod admission;
mod autoscale;
mod behaviour;
mod claims;
mod controller;
mod daemon;
mod demand;
mod expand;
mod jobs;
mod keys;
mod mould;
mod ordinals;
mod ownership;
mod revision;
mod scale_in;
mod sources;

pub use behaviour::{Behaviour, Completions, Rollout, Trigger};
pub use controller::{Change, Controller, InUse, Member, NewPod};
pub use demand::{Daemon, Demand, Owner, Refusal, Replica, Role};
pub use expand::{MAX_PODS, expand};
