//! Files, snapshots and the live cluster become one set of objects, each remembering where it came from.

mod objects;
mod table;

pub use objects::Objects;
pub use table::{Entry, Table};
