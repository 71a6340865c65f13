//! Instance types and offerings: the embedded AWS catalog, EC2NodeClass arithmetic, imports, overlays and the bill.

mod aws;
mod billing;
mod class;
mod embedded;
mod fleet;
mod import;
mod labels;
mod list;
mod overlay;
mod reservations;
mod resolve;
mod sizing;
mod supply;
mod zones;

pub use billing::{Bill, BilledNode, bill};
pub use import::{ImportOptions, import};
pub use list::{ListOptions, SortKey, document, list};
pub use resolve::resolve;
pub use supply::{Menu, PoolSupply, Supply};
