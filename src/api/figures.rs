//! The figures of a run, and what a scenario can expect of each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::scenario::strict;

/// Declares each figure once, for results and for expectations.
macro_rules! figures {
    (
        totals { $($(#[$total_doc:meta])* $total:ident: $total_type:ty,)* }
        levels { $($(#[$level_doc:meta])* $level:ident: $level_type:ty,)* }
    ) => {
        /// What has added up since the start.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct Totals { $($(#[$total_doc])* pub $total: $total_type,)* }

        /// How things stand at one time.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct Levels { $($(#[$level_doc])* pub $level: $level_type,)* }

        strict! {
        #[derive(Default)]
        pub struct Expectations {
            $($(#[$total_doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $total: Option<Expected>,)*
            /// How things stand at the end.
            #[serde(default, rename = "final")]
            pub at_end: ExpectedLevels,
        }

        #[derive(Default)]
        pub struct ExpectedLevels {
            $($(#[$level_doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $level: Option<Expected>,)*
        }

        pub struct ExpectedNow {
            $($(#[$total_doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $total: Option<Expected>,)*
            $($(#[$level_doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $level: Option<Expected>,)*
        }
    }};
}

figures! {
    totals {
        /// Dollars at list prices, from each node's launch until it is gone.
        total_cost: f64,
        /// The same after the discounts and commitments of any Billing.
        billed_cost: f64,
        /// Nodes launched.
        launches: u64,
        /// Nodes that went, for any reason.
        removals: u64,
        /// Pods evicted by drains, daemons aside.
        evictions: u64,
        /// Pods that made way for one of higher priority.
        preemptions: u64,
        /// Pods that went down with their node, daemons aside.
        pods_lost: u64,
        /// Spot nodes taken back.
        interruptions: u64,
        /// Pods of Jobs that ran to their end.
        completions: u64,
        /// The time that pods waited for a node, summed.
        pending_pod_seconds: u64,
        /// The longest that one pod waited for a node.
        longest_pending_seconds: u64,
        /// The most nodes at one time.
        peak_nodes: u64,
        /// The most pods that waited at one time.
        peak_pending_pods: u64,
    }
    levels {
        /// Nodes, those that are starting or draining included.
        nodes: u64,
        /// What they cost an hour, at list prices.
        hourly_cost: f64,
        /// Pods without a node.
        pending_pods: u64,
        /// Those of them that are daemons'.
        stuck_daemons: u64,
        /// Pods on a node that are not terminating, daemons aside.
        running_pods: u64,
        /// Pods that admission or a quota does not let be created.
        refused_pods: u64,
        /// Pods that a rollout has yet to replace.
        outdated_pods: u64,
        /// Nodes bought as spot.
        spot_nodes: u64,
        /// Nodes that no longer match their NodePool or node class.
        drifted_nodes: u64,
        /// PersistentVolumeClaims.
        claims: u64,
        /// Those of them that no pod has.
        orphaned_claims: u64,
    }
}

/// A number, or the range that it lies in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, try_from = "Value")]
#[schemars(!try_from)]
pub enum Expected {
    Exactly(f64),
    Within(Bounds),
}

strict! {
    /// Both ends count as within.
    pub struct Bounds {
        pub min: Option<f64>,
        pub max: Option<f64>,
    }
}

impl TryFrom<Value> for Expected {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        if !value.is_object() {
            let number = value.as_f64().or_else(|| value.as_str()?.parse().ok().filter(|it: &f64| it.is_finite()));
            return number.map(Self::Exactly).ok_or_else(|| format!("must be a number or {{min, max}}, not {value}"));
        }
        match Bounds::deserialize(value).map_err(|error| error.to_string())? {
            Bounds { min: None, max: None } => Err("needs a min or a max".into()),
            Bounds { min: Some(min), max: Some(max) } if min > max => Err("min is above max".into()),
            bounds => Ok(Self::Within(bounds)),
        }
    }
}
