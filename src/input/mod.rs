//! Files, snapshots and the live cluster become one set of objects, each remembering where it came from.

mod compression;
mod custom;
mod decode;
mod foreign;
mod json;
mod lenient;
pub mod limits;
mod lint;
pub mod live;
mod loader;
mod objects;
pub mod snapshot;
mod source;
mod table;
mod validate;
mod yaml;

pub use loader::Loader;
pub use objects::Objects;
pub use table::{Entry, Table};
