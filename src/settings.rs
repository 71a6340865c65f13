//! The choices that are not in the input objects.

use std::{str::FromStr, time::Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::api::Str;

/// Everything besides the objects that decides an answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// Who decides.
    pub planner: Planner,
    /// Where nodes can launch. Empty leaves it to the inputs.
    pub zones: Vec<Str>,
    /// The clock.
    pub now: Timestamp,
    /// The source of every random choice.
    pub seed: u64,
    /// Karpenter's feature gates.
    pub gates: FeatureGates,
    /// Karpenter's `--preference-policy`.
    pub preference_policy: PreferencePolicy,
    /// Karpenter's `--min-values-policy`.
    pub min_values_policy: MinValuesPolicy,
    /// How large autoscaled and scheduled workloads are taken to be.
    pub scale: Scale,
    /// How `cheapest` searches.
    pub search: Search,
    /// When to stop planning, by unwinding with [`OutOfTime`]. Whoever sets it catches that.
    pub deadline: Option<Instant>,
}

/// How `cheapest` searches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Search {
    /// How many times the default amount of work it may do.
    pub effort: u32,
    /// The most pods that consolidation may evict.
    pub max_evictions: Option<usize>,
    /// Whether a long search shows a bar on the terminal.
    pub progress: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self { effort: 1, max_evictions: None, progress: false }
    }
}

/// The payload that a planner unwinds with at the deadline. That way no half-made plan can pass for an answer.
#[derive(Debug)]
pub struct OutOfTime;

impl OutOfTime {
    /// Unwinds if the deadline has passed.
    pub(crate) fn check(deadline: Option<Instant>) {
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            std::panic::resume_unwind(Box::new(Self));
        }
    }
}

/// How large autoscaled and scheduled workloads are taken to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    /// Every autoscaler at its minimum, and no new run of a CronJob
    Minimum,
    /// The replicas as given, within their autoscaler's bounds, and one run of each CronJob that is not yet applied
    #[default]
    Current,
    /// Every autoscaler at its maximum, and one run of every CronJob
    Maximum,
}

/// Who decides which nodes to launch and remove.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Planner {
    /// Karpenter's algorithm, seeing Kruise, volume limits and admission. Its plans hold
    #[default]
    Aware,
    /// A forecast of unmodified Karpenter, blind spots included
    Stock,
    /// The lowest cost found under the same hard rules, with a proven lower bound
    Cheapest,
}

/// Whether preferred terms and `ScheduleAnyway` constraints are tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, schemars::JsonSchema)]
#[value(rename_all = "verbatim")]
pub enum PreferencePolicy {
    /// Treat preferences as required until no node can meet them
    #[default]
    Respect,
    /// Disregard preferences
    Ignore,
}

/// What happens when too few instance types are left for a `minValues`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, schemars::JsonSchema)]
#[value(rename_all = "verbatim")]
pub enum MinValuesPolicy {
    /// The NodePool cannot take the pod
    #[default]
    Strict,
    /// Lower minValues to what can be had
    BestEffort,
}

/// Karpenter's feature gates, with its defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FeatureGates {
    /// Launch into capacity reservations.
    pub reserved_capacity: bool,
    /// Replace spot nodes by cheaper spot nodes.
    pub spot_to_spot_consolidation: bool,
    /// Apply NodeOverlays.
    pub node_overlay: bool,
    /// Keep NodePools with `replicas` at that size.
    pub static_capacity: bool,
    /// Keep room for CapacityBuffers.
    pub capacity_buffer: bool,
}

impl Default for FeatureGates {
    fn default() -> Self {
        Self {
            reserved_capacity: true,
            spot_to_spot_consolidation: false,
            node_overlay: false,
            static_capacity: false,
            capacity_buffer: false,
        }
    }
}

impl FeatureGates {
    /// Applies a list such as `SpotToSpotConsolidation=true,NodeOverlay=false`.
    pub fn set(&mut self, list: &str) -> Result<(), String> {
        for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let malformed = || format!("`{entry}` is not of the form Gate=true or Gate=false");
            let (name, value) = entry.split_once('=').ok_or_else(malformed)?;
            let on = value.trim().to_ascii_lowercase().parse().map_err(|_| malformed())?;
            match name.trim() {
                "ReservedCapacity" => self.reserved_capacity = on,
                "SpotToSpotConsolidation" => self.spot_to_spot_consolidation = on,
                "NodeOverlay" => self.node_overlay = on,
                "StaticCapacity" => self.static_capacity = on,
                "CapacityBuffer" => self.capacity_buffer = on,
                // Repair acts on node health, which no input changes.
                "NodeRepair" => {}
                other => {
                    return Err(format!(
                        "unknown feature gate `{other}`; the gates are ReservedCapacity, SpotToSpotConsolidation, \
                         NodeOverlay, StaticCapacity, CapacityBuffer and NodeRepair"
                    ));
                }
            }
        }
        Ok(())
    }
}

impl FromStr for FeatureGates {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut gates = Self::default();
        gates.set(list).map(|()| gates)
    }
}
