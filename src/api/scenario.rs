//! A rehearsal: a cluster, what happens to it, and what should come of that. Doc comments here end up in the schema.

use std::{borrow::Cow, fmt};

use jiff::{SpanRelativeTo, Timestamp};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Expectations, ExpectedNow, ObjectMeta};
use crate::settings::{MinValuesPolicy, Planner, PreferencePolicy};

/// Declares structs that refuse a field they do not know.
macro_rules! strict {
    ($($(#[$meta:meta])* pub struct $name:ident { $($body:tt)* })*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        $(#[$meta])*
        pub struct $name { $($body)* }
    )*};
}
pub(super) use strict;

strict! {
    /// A cluster, what happens to it over time, and what should come of that.
    pub struct Scenario {
        #[serde(default, skip_serializing)]
        #[schemars(!skip_serializing, extend("const" = "nodecast/v1"))]
        api_version: Option<String>,
        #[serde(default, skip_serializing)]
        #[schemars(!skip_serializing, extend("const" = "Scenario"))]
        kind: Option<String>,
        #[serde(default)]
        #[schemars(with = "serde_json::Map<String, Value>", skip_serializing_if = "super::is_default")]
        pub metadata: ObjectMeta,
        /// What the scenario shows, for the report.
        pub description: Option<String>,
        /// Files and folders, relative to this file. The other documents of this file are applied over them.
        #[serde(default)]
        pub inputs: Vec<String>,
        /// How long to simulate.
        pub duration: Time,
        /// The clock at the start, which budget schedules, CronJobs and expiry read.
        #[schemars(with = "Option<String>")]
        pub start: Option<Timestamp>,
        /// Who decides.
        pub planner: Option<Planner>,
        /// Karpenter's flags, and how long things take.
        #[serde(default)]
        pub settings: ScenarioSettings,
        /// What happens.
        #[serde(default)]
        pub events: Vec<ScenarioEvent>,
        /// What must hold at the end of every run.
        #[serde(default)]
        pub expect: Expectations,
        /// Alternatives to run side by side.
        #[serde(default)]
        pub variants: Vec<Variant>,
        /// Every variant runs once with each.
        pub seeds: Option<Seeds>,
    }

    #[derive(Default)]
    pub struct ScenarioSettings {
        /// From a node's launch until it takes pods. 60s unless given.
        pub node_startup: Option<Time>,
        /// From a pod's binding until it is ready. 10s unless given.
        pub pod_startup: Option<Time>,
        /// How long a Job's pod runs, unless it is annotated nodecast/duration. 10m unless given.
        pub job_duration: Option<Time>,
        /// Where nodes can launch.
        pub zones: Option<Vec<String>>,
        /// As Karpenter's flag, such as SpotToSpotConsolidation=true.
        pub feature_gates: Option<String>,
        pub preference_policy: Option<PreferencePolicy>,
        pub min_values_policy: Option<MinValuesPolicy>,
    }

    /// The scenario with some choices made otherwise.
    #[derive(Default)]
    pub struct Variant {
        pub name: String,
        /// Who decides.
        pub planner: Option<Planner>,
        /// Replaces those of the scenario, one by one.
        #[serde(default)]
        pub settings: ScenarioSettings,
        /// More files and folders, applied over the scenario's.
        #[serde(default)]
        pub inputs: Vec<String>,
        /// Changes to NodePools, made as if they had always been so.
        #[serde(default)]
        pub node_pools: Vec<NodePoolPatch>,
        /// What must hold at the end of this variant's runs.
        #[serde(default)]
        pub expect: Expectations,
    }

    pub struct NodePoolPatch {
        /// The NodePool. Without a name, all of them.
        pub name: Option<String>,
        /// A JSON merge patch of its spec.
        pub spec: serde_json::Map<String, Value>,
    }

    /// A time, and one thing that happens then.
    pub struct ScenarioEvent {
        /// Since the start.
        pub at: Time,
        /// The variants that it happens in. Without any, all of them.
        #[serde(default)]
        pub variants: Vec<String>,
        /// Sets a workload's replicas.
        pub scale: Option<ScaleEvent>,
        /// Applies a file or folder, or the manifests given here.
        pub apply: Option<Value>,
        /// Deletes Kind/namespace/name or Kind/name, or the objects of a YAML or JSON file.
        pub delete: Option<String>,
        /// Rolls a workload's pods, as kubectl rollout restart does.
        pub restart: Option<RestartEvent>,
        /// Multiplies workloads' replicas by a repeating curve.
        pub load: Option<LoadEvent>,
        /// A zone's nodes are lost, and nothing launches there.
        pub zone_outage: Option<ZoneOutage>,
        /// Some offerings cannot be launched.
        pub sold_out: Option<SoldOut>,
        /// Some offerings cost more or less, running nodes included.
        pub price_change: Option<PriceChange>,
        /// Spot nodes are taken back, after two minutes' notice.
        pub spot_interruptions: Option<SpotInterruptions>,
        /// What must hold at this time.
        pub expect: Option<ExpectedNow>,
    }

    pub struct ScaleEvent {
        /// Kind/namespace/name, in which * stands for any text.
        pub workload: String,
        pub replicas: u32,
    }

    pub struct RestartEvent {
        /// Kind/namespace/name, in which * stands for any text.
        pub workload: String,
    }

    pub struct LoadEvent {
        /// Kind/namespace/name, in which * stands for any text.
        pub workload: String,
        /// Factors, evenly spaced over the period and joined by straight lines.
        #[serde(default)]
        pub curve: Vec<f64>,
        /// Instead of a curve, a sine wave that rises first. 0.5 swings by half either way.
        pub swing: Option<f64>,
        /// 24h unless given.
        pub period: Option<Time>,
        /// How often replicas change. 5m unless given.
        pub step: Option<Time>,
        /// How long it lasts. To the end unless given.
        #[serde(rename = "for")]
        pub lasts: Option<Time>,
    }

    pub struct ZoneOutage {
        pub zone: String,
        /// How long it lasts. To the end unless given.
        #[serde(rename = "for")]
        pub lasts: Option<Time>,
    }
}

/// Declares events that concern some offerings.
macro_rules! of_offerings {
    ($(pub struct $name:ident { $($body:tt)* })*) => {$(
        strict! {
            pub struct $name {
                /// Only this instance type, in which * stands for any text.
                pub instance_type: Option<String>,
                /// Only this zone.
                pub zone: Option<String>,
                /// How long it lasts. To the end unless given.
                #[serde(rename = "for")]
                pub lasts: Option<Time>,
                $($body)*
            }
        }
    )*};
}

of_offerings! {
    pub struct SoldOut {
        /// Only on-demand, spot or reserved.
        pub capacity_type: Option<String>,
    }

    pub struct PriceChange {
        /// Only on-demand, spot or reserved.
        pub capacity_type: Option<String>,
        /// What prices are multiplied by.
        pub factor: Option<f64>,
        /// Instead of a factor, the new price for an hour.
        pub price: Option<f64>,
    }

    pub struct SpotInterruptions {
        /// Each node's chance of being taken back in an hour.
        pub percent_per_hour: Option<f64>,
        /// Instead of a rate, the share of the nodes that is taken back at once.
        pub percent: Option<f64>,
    }
}

/// A list of seeds, or how many to count up from --seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "must be a count, or a list of whole numbers")]
pub enum Seeds {
    Count(u32),
    List(Vec<u64>),
}

/// Whole seconds, written as in `90s`, `1h30m` or `7d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Time(pub i64);

impl Time {
    /// The longest that can be written.
    pub const MOST: Self = Self(366 * 86_400);
}

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let span = if text == "0" { Some(jiff::Span::new()) } else { text.parse().ok() };
        let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
        (length.filter(|it| it.subsec_nanos() == 0 && (0..=Self::MOST.0).contains(&it.as_secs())))
            .map(|it| Self(it.as_secs()))
            .ok_or_else(|| format!("`{text}` is not a time in whole seconds up to 366d, such as 90s, 1h30m or 7d"))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::Duration::After(jiff::SignedDuration::from_secs(self.0)).fmt(f)
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string", "pattern": "^([0-9.]+ ?[a-z]+ ?)+$"}, {"enum": [0, "0"]}]})
    }
}
