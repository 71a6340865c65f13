//! The replica counts that autoscalers allow.

use super::{expand::listing, sources::Origin};
use crate::{
    IndexMap, Result,
    api::{OwnerReference, TargetRef, group_of},
    input::Objects,
    settings::Scale,
};

struct Bounds<'a> {
    origin: Origin<'a>,
    group: &'a str,
    min: u32,
    max: u32,
    max_field: &'static str,
    /// Whether it leaves a target of no replicas alone.
    stops_at_zero: bool,
    used: bool,
}

/// Autoscalers by the namespace, kind and name of their target.
pub struct Autoscalers<'a> {
    bounds: IndexMap<(&'a str, &'a str, &'a str), Bounds<'a>>,
    scale: Scale,
    assumed: Vec<String>,
}

impl<'a> Autoscalers<'a> {
    pub fn new(objects: &'a Objects, scale: Scale) -> Result<Self> {
        let mut all = Self { bounds: IndexMap::default(), scale, assumed: Vec::new() };
        for entry in objects.autoscalers.entries() {
            let spec = &entry.object.spec;
            let range = (spec.min_replicas.unwrap_or(1), spec.max_replicas);
            all.add(Origin::of(entry), &spec.scale_target_ref, range, "spec.maxReplicas", true)?;
        }
        Ok(all)
    }

    fn add(
        &mut self,
        origin: Origin<'a>,
        target: &'a TargetRef,
        (min, max): (u32, u32),
        max_field: &'static str,
        stops_at_zero: bool,
    ) -> Result<()> {
        if max < min {
            return Err(origin.invalid(max_field, format!("{max} is below the minimum of {min}")));
        }
        let kind = if target.kind.is_empty() { "Deployment" } else { &target.kind };
        let bounds =
            Bounds { origin, group: group_of(&target.api_version), min, max, max_field, stops_at_zero, used: false };
        self.bounds.insert((&origin.metadata.namespace, kind, &target.name), bounds);
        Ok(())
    }

    /// The replicas of a workload that stands at `current`.
    pub fn replicas(&mut self, namespace: &str, workload: &OwnerReference, current: u32) -> Result<u32> {
        let key = (namespace, workload.kind.as_str(), workload.name.as_str());
        let Some(bounds) = self.bounds.get_mut(&Target(key)) else { return Ok(current) };
        if !bounds.group.is_empty() && bounds.group != workload.group() {
            return Ok(current);
        }
        bounds.used = true;
        let replicas = match self.scale {
            _ if current == 0 && bounds.stops_at_zero && bounds.min > 0 => 0,
            Scale::Minimum => bounds.min,
            Scale::Current => current.clamp(bounds.min, bounds.max),
            Scale::Maximum => bounds.max,
        };
        if replicas > current {
            super::expand::within_limit(replicas.into(), bounds.origin, bounds.max_field)?;
        }
        self.assumed.push(format!("{replicas} of {}/{namespace}/{} ({} to {})", key.1, key.2, bounds.min, bounds.max));
        Ok(replicas)
    }

    /// Says what was assumed, and which autoscalers scale nothing.
    pub fn report(self, warnings: &mut Vec<String>) {
        if !self.assumed.is_empty() {
            let assumed = listing(&self.assumed);
            warnings.push(format!("autoscaled replicas are assumed, and --scale picks others: {assumed}"));
        }
        for ((_, kind, name), bounds) in self.bounds.iter().filter(|(_, bounds)| !bounds.used) {
            warnings.push(format!("{} scales {kind} {name}, which is not a workload in the input", bounds.origin.id()));
        }
    }
}

/// A key whose text need not live as long as the map's.
#[derive(Hash)]
struct Target<'a>((&'a str, &'a str, &'a str));

impl indexmap::Equivalent<(&str, &str, &str)> for Target<'_> {
    fn equivalent(&self, key: &(&str, &str, &str)) -> bool {
        self.0 == *key
    }
}
