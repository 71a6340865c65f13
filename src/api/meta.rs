//! What every object has: a name, labels, owners and conditions.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Labels, Str, is_read_annotation, names, slim};

slim! {
    pub struct ObjectMeta {
        pub name: Str,
        pub generate_name: Option<Box<str>>,
        pub namespace: Str,
        pub uid: Str,
        pub labels: Labels,
        /// Only those that [`is_read_annotation`] passes.
        #[serde(deserialize_with = "read_annotations")]
        pub annotations: Labels,
        pub owner_references: Arc<[OwnerReference]>,
        pub creation_timestamp: Option<Timestamp>,
        pub deletion_timestamp: Option<Timestamp>,
    }

    pub struct OwnerReference {
        pub api_version: Str,
        pub kind: Str,
        pub name: Str,
        pub uid: Str,
        pub controller: bool,
    }

    pub struct Condition {
        #[serde(rename = "type")]
        pub kind: Str,
        pub status: Str,
        pub reason: Str,
        pub last_transition_time: Option<Timestamp>,
    }

    pub struct Namespace {
        pub metadata: ObjectMeta,
    }
}

fn read_annotations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Labels, D::Error> {
    Labels::deserialize_keys(deserializer, is_read_annotation)
}

impl ObjectMeta {
    /// `namespace/name`, or just the name of a cluster-scoped object.
    pub fn path(&self) -> String {
        if self.namespace.is_empty() { self.name.to_string() } else { [&self.namespace, "/", &self.name].concat() }
    }

    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }
}

impl OwnerReference {
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }
}

/// The group of an `apiVersion`, which is empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// The condition of one type.
pub fn condition<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.kind == kind)
}

impl Condition {
    pub fn met(kind: &str) -> Self {
        Self { kind: kind.into(), status: "True".into(), ..Self::default() }
    }

    pub fn is_true(&self) -> bool {
        self.status.eq_ignore_ascii_case("True")
    }
}

/// A count, or a percentage of a total.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a whole number or a percentage")]
pub enum IntOrString {
    Int(i64),
    Text(Str),
}

names! {
    pub enum Rounding { Up, Down }
}

impl IntOrString {
    /// The count that this stands for, or `None` if it is malformed.
    pub fn scaled(&self, total: i64, rounding: Rounding) -> Option<i64> {
        match self {
            Self::Int(count) => Some(*count),
            Self::Text(text) => match text.strip_suffix('%') {
                None => text.parse().ok(),
                Some(percent) => {
                    let hundredths = i64::from(percent.parse::<u32>().ok()?).saturating_mul(total);
                    Some(hundredths.saturating_add(if rounding == Rounding::Up { 99 } else { 0 }) / 100)
                }
            },
        }
    }
}
