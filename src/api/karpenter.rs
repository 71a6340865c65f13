//! What the Karpenter of a cluster runs with, and what it says of its nodes.

use jiff::Timestamp;

use super::{Labels, ObjectMeta, Str, slim};

/// The reasons of the events in which Karpenter says why it keeps a node.
pub const KEEP_REASONS: [&str; 2] = ["Unconsolidatable", "DisruptionBlocked"];

slim! {
    /// What is recorded of Karpenter's Deployment, under that Deployment's name.
    pub struct KarpenterSettings {
        pub metadata: ObjectMeta,
        /// As in `1.14.1`, or empty if the Deployment does not say.
        pub version: Str,
        /// The flags that bear on scheduling, by their names without dashes in front, such as `feature-gates`.
        pub flags: Labels,
    }

    /// An event with one of the [`KEEP_REASONS`]. Of any other, only the name is read.
    #[serde(remote = "Self")]
    pub struct Event {
        pub metadata: ObjectMeta,
        pub involved_object: InvolvedObject,
        pub reason: Str,
        pub message: Str,
        pub last_timestamp: Option<Timestamp>,
    }

    /// A Node or a NodeClaim. Karpenter says the same of both.
    pub struct InvolvedObject {
        pub kind: Str,
        pub name: Str,
    }
}

impl serde::Serialize for Event {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> serde::Deserialize<'de> for Event {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let event = Self::deserialize(deserializer)?;
        // Other messages can quote anything, such as a probe's output.
        let is_read = KEEP_REASONS.contains(&event.reason.as_str());
        Ok(if is_read { event } else { Self { metadata: event.metadata, ..Self::default() } })
    }
}
