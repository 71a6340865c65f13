//! Instance types and offerings: the embedded AWS catalog, EC2NodeClass arithmetic and imports.

mod resolve;
mod supply;

pub use resolve::resolve;
pub use supply::{Menu, PoolSupply, Supply};
