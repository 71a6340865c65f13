//! The replica counts that HorizontalPodAutoscalers and KEDA's ScaledObjects allow.

use super::{expand::within_limit, keys, notices::listing, sources::Origin, targets::Targets};
use crate::{
    Result,
    api::{OwnerReference, TargetRef},
    input::Objects,
    settings::Scale,
};

struct Bounds {
    min: u32,
    max: u32,
    max_field: &'static str,
    /// Whether a target of no replicas is left alone.
    stops_at_zero: bool,
}

pub struct Autoscalers<'a> {
    bounds: Targets<'a, Bounds>,
    scale: Scale,
    assumed: Vec<String>,
}

impl<'a> Autoscalers<'a> {
    pub fn new(objects: &'a Objects, scale: Scale) -> Result<Self> {
        let mut all = Self { bounds: Targets::new(), scale, assumed: Vec::new() };
        for entry in objects.autoscalers.entries() {
            let spec = &entry.object.spec;
            let (min, max) = (spec.min_replicas.unwrap_or(1), spec.max_replicas);
            let bounds = Bounds { min, max, max_field: "spec.maxReplicas", stops_at_zero: min > 0 };
            all.add(Origin::of(entry), &spec.scale_target_ref, bounds)?;
        }
        // These come last, so that each overrides the HorizontalPodAutoscaler that KEDA makes for it.
        for entry in objects.scaled_objects.entries() {
            let spec = &entry.object.spec;
            let paused =
                entry.object.metadata.annotations.text(keys::PAUSED_REPLICAS).and_then(|text| text.parse().ok());
            let (min, max) =
                (paused.or(spec.min_replica_count).unwrap_or(0), paused.or(spec.max_replica_count).unwrap_or(100));
            let bounds = Bounds { min, max, max_field: "spec.maxReplicaCount", stops_at_zero: false };
            all.add(Origin::of(entry), &spec.scale_target_ref, bounds)?;
        }
        Ok(all)
    }

    fn add(&mut self, origin: Origin<'a>, target: &'a TargetRef, bounds: Bounds) -> Result<()> {
        if bounds.max < bounds.min {
            return Err(origin.invalid(bounds.max_field, format!("must be at least the minimum of {}", bounds.min)));
        }
        self.bounds.insert(origin, target, bounds);
        Ok(())
    }

    /// The replicas of a workload that stands at `current`.
    pub fn replicas(&mut self, namespace: &str, workload: &OwnerReference, current: u32) -> Result<u32> {
        let Some((origin, &Bounds { min, max, max_field, stops_at_zero })) = self.bounds.get(workload, namespace)
        else {
            return Ok(current);
        };
        let replicas = match self.scale {
            _ if current == 0 && stops_at_zero => 0,
            Scale::Minimum => min,
            Scale::Current => current.clamp(min, max),
            Scale::Maximum => max,
        };
        if replicas > current {
            within_limit(replicas.into(), origin, max_field)?;
        }
        self.assumed.push(format!("{replicas} of {}/{namespace}/{} ({min} to {max})", workload.kind, workload.name));
        Ok(replicas)
    }

    /// Says what was assumed, and which autoscalers scale nothing.
    pub fn report(self, warnings: &mut Vec<String>) {
        if !self.assumed.is_empty() {
            let assumed = listing(&self.assumed);
            warnings.push(format!("autoscaled replicas are assumed, and --scale picks others: {assumed}"));
        }
        warnings.extend(self.bounds.unused());
    }
}
