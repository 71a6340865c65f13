//! The `cheapest` planner.
//!
//! An arrangement that holds is turned into a packing [`problem`]: whatever the rules say about labels, taints, volumes
//! and zones becomes a set of offers that each pod may use. A linear [`relaxation`] prices the pods, a seeded [`search`]
//! repacks them, and `verify` has the last word. The same relaxation, with every doubt settled in favour of a lower
//! cost, gives the [`bound`].

mod access;
mod bill;
mod bound;
mod consolidate;
mod fill;
mod items;
mod lines;
mod migrate;
mod offers;
mod patterns;
mod problem;
mod progress;
mod provision;
mod relaxation;
mod search;
mod seat;
mod simplex;
mod size;
mod steer;
mod target;

pub use bill::{bill_for, billed};
pub use consolidate::consolidate;
pub use provision::{launch_of, provision};
