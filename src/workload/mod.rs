//! What controllers and admission would create: pods and claims from templates, with sidecars injected.

mod demand;

pub use demand::{Daemon, Demand, Owner, Refusal, Replica, Role};
