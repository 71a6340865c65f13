//! Slim serde types for the objects that nodecast reads.
//!
//! They hold only what scheduling reads, which makes them the privacy boundary: a snapshot serialises these types, so
//! it cannot leak an env value. Field names follow the upstream APIs, which document them.
#![allow(missing_docs)]

mod admission;
mod affinity;
mod billing;
mod budget;
mod catalog;
mod check;
mod config;
mod digest;
mod duration;
mod figures;
mod inherit;
mod karpenter;
pub mod keys;
mod kinds;
mod kruise;
mod map;
mod meta;
mod money;
mod node;
mod node_class;
mod node_overlay;
mod node_pool;
mod operators;
mod pod;
mod quantity;
mod requests;
mod scenario;
mod selector;
mod sidecar_set;
mod storage;
mod workload;

pub use admission::*;
pub use affinity::*;
pub use billing::*;
pub use budget::*;
pub use catalog::*;
pub(crate) use check::{Invalid, ensure};
pub use config::*;
pub use digest::*;
pub use duration::*;
pub use figures::*;
pub use karpenter::*;
pub(crate) use kinds::for_each_kind;
pub use kinds::*;
pub use kruise::*;
pub use map::*;
pub use meta::*;
pub use money::*;
pub use node::*;
pub use node_class::*;
pub use node_overlay::*;
pub use node_pool::*;
pub use operators::*;
pub use pod::*;
pub use quantity::*;
pub use scenario::*;
pub use selector::*;
pub use sidecar_set::*;
pub use storage::*;
pub use workload::*;

/// Text. Up to 24 bytes, which covers most names and labels, need no allocation.
pub type Str = compact_str::CompactString;

/// Declares structs whose fields are all optional on the wire, and are left out when they hold their default.
macro_rules! slim {
    ($($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $(#[$meta])*
        pub struct $name {
            $($(#[$field_meta])* #[serde(skip_serializing_if = "crate::api::is_default")] pub $field: $type,)*
        }
    )*};
}
pub(crate) use slim;

/// Declares enums of plain names, the first of which is the default.
macro_rules! names {
    ($($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        pub enum $name { $($(#[$variant_meta])* $variant,)* }

        impl Default for $name {
            fn default() -> Self {
                [$(Self::$variant),*][0]
            }
        }
    )*};
}
pub(crate) use names;

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
