//! Karpenter's disruption loop: emptiness, drift, and multi- and single-node consolidation.
//!
//! A [`Disruptor`] knows each node's standing and finds the next [`Command`]. [`Settled`] carries commands out until
//! there are none, in waves.

mod allowance;
mod assess;
mod blocker;
mod clock;
mod drift;
mod findings;
mod moves;
mod price;
mod probe;
mod search;
mod settle;
mod standing;
mod twins;
mod waves;

pub use assess::Assessment;
pub use blocker::Blocker;
pub use drift::{DRIFTED_ANNOTATION, drift};
pub use moves::Move;
pub use probe::Command;
pub use search::Disruptor;
pub use settle::{Action, Settled};
