//! The pod that replaces an evicted one, where that differs.

use std::sync::Arc;

use super::{
    ClusterView, Controller, Member, Trigger,
    admission::{Admission, Draft},
    keys,
    ordinals::ordinal_of,
    patch,
    pins::Pins,
    sources::Style,
};
use crate::api::{self, Container, Expression, NodeSelectorTerm, Operator, Pod, PodSpec};

/// Gives pods today's SidecarSets. Like pods in a row are worked out once, and share the result.
pub struct Successors<'a> {
    admission: &'a Admission,
    last: Option<(Arc<Pod>, Option<Draft>)>,
}

impl<'a> Successors<'a> {
    pub fn new(admission: &'a Admission) -> Self {
        Self { admission, last: None }
    }

    /// The successor of a pod that is made again as it is, but for its sidecars and pins.
    pub fn of(&mut self, pod: &Arc<Pod>, template: Option<&PodSpec>, pins: Option<&Pins>) -> Option<Arc<PodSpec>> {
        let mut changed = self.reinjected(pod, template);
        if let Some(pins) = pins {
            pins.apply(&pod.metadata.name, changed.get_or_insert_with(|| unbound(pod)));
        }
        if template.is_some_and(|template| !template.node_name.is_empty()) {
            hold_to(&pod.spec.node_name, changed.get_or_insert_with(|| unbound(pod)).edit());
        }
        changed.map(|draft| draft.spec).filter(|spec| !is_alike(spec, &pod.spec))
    }

    fn reinjected(&mut self, pod: &Arc<Pod>, template: Option<&PodSpec>) -> Option<Draft> {
        if self.admission.sidecar_sets.is_empty() {
            return None;
        }
        let is_twin = |last: &Pod| {
            let (a, b) = (&last.metadata, &pod.metadata);
            (&a.namespace, &a.labels, &a.annotations) == (&b.namespace, &b.labels, &b.annotations)
                && is_alike(&last.spec, &pod.spec)
        };
        if let Some((_, draft)) = self.last.as_ref().filter(|(last, _)| is_twin(last)) {
            return draft.clone();
        }
        self.last.insert((pod.clone(), reinject(self.admission, pod, template))).1.clone()
    }
}

/// A template's `nodeName` binds the next pod to the same node, which a successor states as affinity.
pub fn hold_to(node: &str, spec: &mut PodSpec) {
    let match_fields = vec![Expression::new(api::keys::NODE_NAME_FIELD, Operator::In, [node])];
    patch::require(spec, &NodeSelectorTerm { match_fields, ..NodeSelectorTerm::default() });
    spec.node_name.clear();
}

fn unbound(pod: &Pod) -> Draft {
    let mut draft = Draft::of(&pod.metadata, &pod.spec);
    draft.edit().node_name.clear();
    draft
}

/// Whether two specs are equal but for their node.
fn is_alike(a: &PodSpec, b: &PodSpec) -> bool {
    macro_rules! same {
        ($($field:ident),*) => {{
            let PodSpec { node_name: _, $($field),* } = a;
            true $(&& *$field == b.$field)*
        }};
    }
    same!(
        containers,
        init_containers,
        resources,
        overhead,
        volumes,
        node_selector,
        affinity,
        tolerations,
        topology_spread_constraints,
        host_network,
        priority,
        priority_class_name,
        preemption_policy,
        runtime_class_name,
        scheduler_name,
        scheduling_gates,
        resource_claims,
        active_deadline_seconds,
        termination_grace_period_seconds
    )
}

/// The pod without the sidecars that it got then and with those that it would get now, if any set concerns it.
fn reinject(admission: &Admission, pod: &Pod, template: Option<&PodSpec>) -> Option<Draft> {
    let sets = admission.sidecar_sets.sources(&pod.metadata);
    if sets.is_empty() {
        return None;
    }
    let mut draft = unbound(pod);
    draft.annotations = draft.annotations.filtered(|key| key != keys::INJECTED_SETS);
    // A sidecar that replaced one of the template's containers gives way to it again.
    let restored = |container: &Container| {
        if !sets.iter().any(|set| set.has_container(&container.name)) {
            return Some(container.clone());
        }
        template?.all_containers().find(|own| own.name == container.name).cloned()
    };
    let spec = draft.edit();
    spec.containers = spec.containers.iter().filter_map(restored).collect();
    spec.init_containers = spec.init_containers.iter().filter_map(restored).collect();
    let is_own = |name: &str| {
        !sets.iter().any(|set| set.has_volume(name))
            || spec.all_containers().any(|container| container.mounts(name))
            || template.is_some_and(|template| template.volumes.iter().any(|volume| volume.name == name))
    };
    spec.volumes = spec.volumes.iter().filter(|volume| is_own(&volume.name)).cloned().collect();
    admission.sidecar_sets.inject(&pod.metadata.namespace, &mut draft).ok()?;
    admission.fill(&pod.metadata.namespace, &mut draft);
    Some(draft)
}

impl Controller {
    /// For each member, the spec of the pod that replaces it after an eviction, where that differs.
    pub fn successors(
        &self,
        replicas: u32,
        members: &[Member],
        cluster: &impl ClusterView,
    ) -> Vec<Option<Arc<PodSpec>>> {
        let mut seats = self.spread.as_ref().map(|spread| spread.seats(replicas));
        if let Some(seats) = &mut seats {
            members.iter().enumerate().for_each(|(at, member)| seats.seat(at, &member.pod, cluster));
        }
        let mut successors = Successors::new(&self.admission);
        let successor = |(at, Member { pod, outdated }): (usize, &Member)| {
            let name = &pod.metadata.name;
            let subset = match (&self.style, &self.spread) {
                (Style::Ordinals(_), Some(spread)) => {
                    ordinal_of(name, self.name()).and_then(|ordinal| spread.subset_of_ordinal(ordinal, replicas))
                }
                _ => seats.as_ref().and_then(|seats| seats.after_eviction(at)),
            };
            if seats.is_none() && !(*outdated && self.behaviour.rollout.trigger == Trigger::Deletion) {
                return successors.of(pod, Some(&self.template.spec), self.pins.as_deref());
            }
            let id = name.rsplit_once('-').map_or("", |(_, id)| id);
            self.draft(name, id, subset).ok().map(|draft| draft.spec).filter(|spec| !is_alike(spec, &pod.spec))
        };
        members.iter().enumerate().map(successor).collect()
    }
}
