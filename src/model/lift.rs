//! What a pod would be without some of its constraints, for finding out what they cost.

use std::sync::Arc;

use super::{Model, Pod, PodId, Profile};
use crate::api::{PodSpec, TopologySpreadConstraint, WhenUnsatisfiable};

fn is_soft(spread: &TopologySpreadConstraint) -> bool {
    spread.when_unsatisfiable == Some(WhenUnsatisfiable::ScheduleAnyway)
}

impl Pod {
    /// Whether it has a preferred affinity or a `ScheduleAnyway` spread.
    pub fn has_preferences(&self) -> bool {
        let spec = &self.source.pod.spec;
        spec.topology_spread_constraints.iter().any(is_soft)
            || spec.affinity.as_ref().is_some_and(|it| {
                it.node_affinity.preferred.len()
                    + it.pod_affinity.preferred.len()
                    + it.pod_anti_affinity.preferred.len()
                    > 0
            })
    }
}

impl Model {
    /// A pod's successor with nothing but its size and its tolerations.
    pub fn unconstrained(&mut self, pod: PodId) -> Profile {
        let tolerations = self.pods[pod].source.pod.spec.tolerations.clone();
        Profile {
            claims: Default::default(),
            ..self.successor_with(pod, PodSpec { tolerations, ..PodSpec::default() })
        }
    }

    /// A pod's successor with only its hard constraints.
    pub fn without_preferences(&mut self, pod: PodId) -> Profile {
        let source = &self.pods[pod].source;
        let next = source.successor.as_ref().filter(|_| !self.quirks.native_owners_only);
        let mut spec = PodSpec::clone(next.unwrap_or(&source.pod.spec));
        spec.topology_spread_constraints =
            spec.topology_spread_constraints.iter().filter(|it| !is_soft(it)).cloned().collect();
        if let Some(affinity) = spec.affinity.as_mut().map(Arc::make_mut) {
            affinity.node_affinity.preferred.clear();
            affinity.pod_affinity.preferred.clear();
            affinity.pod_anti_affinity.preferred.clear();
        }
        self.successor_with(pod, spec)
    }

    /// The spec must count no pods that the pod's own does not.
    fn successor_with(&mut self, pod: PodId, spec: PodSpec) -> Profile {
        let pod = &self.pods[pod];
        let (next, namespace) =
            (pod.successor.as_deref().unwrap_or(&pod.profile).clone(), pod.metadata().namespace.clone());
        Profile { class: self.class_of(&namespace, &Arc::new(spec), false), ..next }
    }
}
