//! Everything that was read.

use jiff::Timestamp;

use super::Table;
use crate::api::*;

macro_rules! declare_objects {
    ($(($type:ident, $table:ident, $group:literal, $name:literal, $plural:literal, $scope:ident, $versions:expr),)*) => {
        /// The objects of a cluster, a table for each kind.
        #[derive(Clone, Debug, Default)]
        pub struct Objects {
            $(#[doc = concat!("Every ", $name, ".")] pub $table: Table<$type>,)*
            /// When the cluster was recorded, if a snapshot was among the inputs.
            pub recorded_at: Option<Timestamp>,
            /// What was read but cannot be modelled.
            pub warnings: Vec<String>,
        }
    };
}
for_each_kind!(declare_objects);
