//! What a pod takes from its node.

use super::{Container, ContainerStatus, Pod, PodSpec, PodStatus, Quantity, ResourceList, Resources, keys};

impl PodSpec {
    /// The containers' share of the pod's requests or limits, whichever `of` picks.
    ///
    /// Run-once init containers need their own amount beside the native sidecars that started before them.
    pub fn aggregate(&self, of: impl Fn(&Container) -> ResourceList) -> ResourceList {
        let (mut sidecars, mut peak) = (ResourceList::default(), ResourceList::default());
        for container in &self.init_containers {
            let together = sidecars.plus(&of(container));
            if container.is_native_sidecar() {
                sidecars = together;
            } else {
                peak = peak.merge(&together, Quantity::max);
            }
        }
        let steady = self.containers.iter().fold(sidecars, |sum, container| sum.plus(&of(container)));
        if peak.is_empty() { steady } else { steady.merge(&peak, Quantity::max) }
    }

    /// The effective requests, without the pod slot.
    pub fn requests(&self) -> ResourceList {
        self.with_pod_level(self.aggregate(|container| container.resources.requests.clone()))
    }

    fn with_pod_level(&self, mut requests: ResourceList) -> ResourceList {
        if !self.resources.requests.is_empty() {
            let pod_level = self.resources.requests.filtered(Resources::is_pod_level);
            requests = requests.with(pod_level.entries().iter().cloned());
        }
        requests.plus(&self.overhead)
    }
}

impl Resources {
    /// Whether a pod's own `resources` can set this resource.
    pub fn is_pod_level(resource: &str) -> bool {
        resource == keys::CPU || resource == keys::MEMORY || resource.starts_with(keys::HUGEPAGES_PREFIX)
    }
}

impl Pod {
    /// The effective requests, without the pod slot. A container that is being resized counts at its largest.
    pub fn requests(&self) -> ResourceList {
        let infeasible = super::condition(&self.status.conditions, "PodResizePending")
            .is_some_and(|pending| pending.reason == "Infeasible");
        self.spec.with_pod_level(self.spec.aggregate(|container| {
            let wanted = &container.resources.requests;
            match self.status.of(container).and_then(|status| Some((status, status.resources.as_ref()?))) {
                Some((status, actual)) if actual.requests != *wanted || status.allocated_resources != *wanted => {
                    let held = actual.requests.merge(&status.allocated_resources, Quantity::max);
                    if infeasible { held } else { held.merge(wanted, Quantity::max) }
                }
                _ => wanted.clone(),
            }
        }))
    }
}

impl PodStatus {
    fn of(&self, container: &Container) -> Option<&ContainerStatus> {
        self.container_statuses.iter().chain(&self.init_container_statuses).find(|status| status.name == container.name)
    }
}
