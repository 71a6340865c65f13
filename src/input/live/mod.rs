//! The objects of a running cluster, read once or followed with watches.

mod connection;
mod discovery;
mod feed;
pub mod karpenter;
mod list;
mod sharing;
mod watch;

pub use connection::{Connection, explain};
pub use discovery::{Discovery, Endpoint};
pub use feed::{Feed, Item, Key};
pub use list::Reader;
pub use watch::{Update, follow};

/// What messages call the source of an object that came from the API server.
pub const ORIGIN: &str = "the cluster";
