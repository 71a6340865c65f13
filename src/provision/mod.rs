//! Karpenter's provisioning search, which `aware` and `stock` share. They differ only in the model's quirks.

mod claim;
mod cohorts;
mod diagnose;
mod domains;
mod engine;
mod fit;
mod fixed;
mod funnel;
mod index;
mod limits;
mod linger;
mod open;
mod outlook;
mod pass;
mod room;
mod scheduler;
mod shortlist;
mod want;

pub use claim::{Claim, check_min_values};
pub use diagnose::word_one;
pub use engine::{Engine, Provisioned};
pub use fixed::static_gap;
pub use funnel::PoolAnswer;
pub use scheduler::{Brief, Failure, Outcome, Scheduler};
