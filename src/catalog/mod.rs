//! Instance types and offerings: the embedded AWS catalog, EC2NodeClass arithmetic and imports.

mod supply;

pub use supply::{Menu, PoolSupply, Supply};
