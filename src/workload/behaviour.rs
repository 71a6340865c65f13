//! How a controller acts over time, with its kind's defaults filled in.

use std::fmt;

use super::sources::{Origin, Style};
use crate::{
    Result,
    api::{IntOrString, PodManagementPolicy, Retention, Rounding, UpdateStrategy, WorkloadSpec},
};

/// How a controller acts over time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Behaviour {
    /// How pods reach a changed template.
    pub rollout: Rollout,
    /// Whether a pod is created only once those before it are ready.
    pub ordered: bool,
    /// Whether a pod's claims outlive a scale-down.
    pub retains_claims_when_scaled: bool,
    /// Whether they outlive the workload.
    pub retains_claims_when_deleted: bool,
    /// What is left to do, if the pods run to completion.
    pub completions: Option<Completions>,
}

/// The work that a Job has left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Completions {
    /// How many pods run at once.
    pub parallelism: u32,
    /// How many more must succeed. Without a number, no pod is created after the first success.
    pub remaining: Option<u32>,
}

/// What makes a controller replace a pod of an older template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// The change itself.
    Change,
    /// Somebody deleting the pod.
    Deletion,
    /// Nothing, while the rollout is paused.
    Paused,
}

/// How pods reach a changed template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rollout {
    /// What starts it.
    pub trigger: Trigger,
    /// Whether a change of images alone leaves the pods where they are.
    pub in_place: bool,
    pub(super) max_surge: IntOrString,
    max_unavailable: IntOrString,
    unavailable_rounding: Rounding,
    partition: IntOrString,
}

const NONE: IntOrString = IntOrString::Int(0);
const ONE: IntOrString = IntOrString::Int(1);

fn percent(text: &str) -> IntOrString {
    IntOrString::Text(text.into())
}

/// A count or percentage of `total`. A malformed one counts as zero.
pub(super) fn share(amount: &IntOrString, total: u32, rounding: Rounding) -> u32 {
    amount.scaled(total.into(), rounding).unwrap_or(0).clamp(0, u32::MAX.into()) as u32
}

impl Rollout {
    fn new(style: &Style, spec: &WorkloadSpec) -> Self {
        let unset = UpdateStrategy::default();
        let strategy = spec.update_strategy.as_deref().or(spec.strategy.as_deref()).unwrap_or(&unset);
        let rolling = strategy.canary.as_ref().unwrap_or(&strategy.rolling_update);
        let (surge, unavailable) = match style {
            Style::Revisions(_) if strategy.kind == "Recreate" => (NONE, percent("100%")),
            Style::Revisions(_) if strategy.blue_green.is_some() => (percent("100%"), NONE),
            Style::Revisions(_) => (percent("25%"), percent("25%")),
            Style::Clones { .. } => (NONE, percent("20%")),
            _ => (NONE, ONE),
        };
        let either = |nested: &Option<IntOrString>, flat: &Option<_>| nested.as_ref().or(flat.as_ref()).cloned();
        let max_surge = either(&rolling.max_surge, &strategy.max_surge).unwrap_or(surge);
        let surges = share(&max_surge, 100, Rounding::Up) > 0;
        Self {
            trigger: if strategy.kind == "OnDelete" || matches!(style, Style::Replicas) {
                Trigger::Deletion
            } else if spec.paused || strategy.paused || rolling.paused {
                Trigger::Paused
            } else {
                Trigger::Change
            },
            in_place: [&strategy.kind, &rolling.pod_update_policy, &rolling.rolling_update_type]
                .iter()
                .any(|policy| policy.starts_with("InPlace")),
            max_surge,
            max_unavailable: either(&rolling.max_unavailable, &strategy.max_unavailable).unwrap_or(unavailable),
            unavailable_rounding: match style {
                Style::Clones { .. } if !surges => Rounding::Up,
                Style::Daemon { .. } => Rounding::Up,
                _ => Rounding::Down,
            },
            partition: either(&rolling.partition, &strategy.partition).unwrap_or(NONE),
        }
    }

    /// How many pods may run beyond `replicas`.
    pub fn surge(&self, replicas: u32) -> u32 {
        share(&self.max_surge, replicas, Rounding::Up)
    }

    /// How many of `replicas` may be unavailable: at least one, unless the rollout surges.
    pub fn unavailable(&self, replicas: u32) -> u32 {
        share(&self.max_unavailable, replicas, self.unavailable_rounding).max(u32::from(self.surge(replicas) == 0))
    }

    /// How many of `replicas` stay on an older template.
    pub fn held(&self, replicas: u32) -> u32 {
        let held = share(&self.partition, replicas, Rounding::Up).min(replicas);
        match self.trigger {
            Trigger::Deletion | Trigger::Paused => u32::MAX,
            // A percentage below 100 updates at least one pod.
            Trigger::Change if matches!(self.partition, IntOrString::Text(_)) && replicas > 1 => {
                held.min(replicas - u32::from(share(&self.partition, 100, Rounding::Up) < 100))
            }
            Trigger::Change => held,
        }
    }

    /// How many daemon pods of `nodes` stay on an older template.
    pub fn held_daemons(&self, nodes: u32) -> u32 {
        if self.trigger == Trigger::Change { share(&self.partition, nodes, Rounding::Down) } else { u32::MAX }
    }
}

impl Behaviour {
    pub(super) fn new(style: &Style, spec: &WorkloadSpec) -> Self {
        let stateful = matches!(style, Style::Ordinals(_));
        let policy = &spec.persistent_volume_claim_retention_policy;
        let retains = |retention: Option<Retention>| retention.map_or(stateful, |set| set == Retention::Retain);
        Self {
            rollout: Rollout::new(style, spec),
            ordered: stateful && spec.pod_management_policy == PodManagementPolicy::OrderedReady,
            retains_claims_when_scaled: retains(policy.when_scaled),
            retains_claims_when_deleted: retains(policy.when_deleted),
            completions: match style {
                Style::Job(job) => Some(job.left()),
                _ => None,
            },
        }
    }
}

/// Fails unless `amount` is a count or a percentage.
pub(super) fn check_share(amount: &Option<IntOrString>, origin: Origin, field: fmt::Arguments) -> Result<()> {
    if amount.as_ref().is_some_and(|amount| amount.scaled(100, Rounding::Up).is_none_or(|count| count < 0)) {
        return Err(origin.invalid(field.to_string(), "must be a count or a percentage"));
    }
    Ok(())
}
