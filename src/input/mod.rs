//! Files, snapshots and the live cluster become one set of objects, each remembering where it came from.

mod compression;
mod loader;
mod objects;
pub mod snapshot;
mod table;

pub use loader::Loader;
pub use objects::Objects;
pub use table::{Entry, Table};
