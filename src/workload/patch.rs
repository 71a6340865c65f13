//! What a subset does to a pod: node rules that are appended, and a strategic merge patch.

use std::sync::Arc;

use super::admission::Draft;
use crate::api::{Container, Map, NodeAffinity, NodeSelectorTerm, PodSpec, PodTemplateSpec, Toleration, is_default};

pub fn node_affinity(spec: &mut PodSpec) -> &mut NodeAffinity {
    &mut Arc::make_mut(spec.affinity.get_or_insert_default()).node_affinity
}

/// Adds a term's conditions to every required term, or makes it the only one.
pub fn require(spec: &mut PodSpec, added: &NodeSelectorTerm) {
    if is_default(added) {
        return;
    }
    let terms = &mut node_affinity(spec).required.get_or_insert_default().node_selector_terms;
    if terms.is_empty() {
        terms.push(NodeSelectorTerm::default());
    }
    for term in terms {
        term.match_expressions.extend_from_slice(&added.match_expressions);
        term.match_fields.extend_from_slice(&added.match_fields);
    }
}

pub fn tolerate(spec: &mut PodSpec, added: &[Toleration]) {
    spec.tolerations = spec.tolerations.iter().chain(added).cloned().collect();
}

/// Applies a strategic merge patch: maps and named lists are merged, and other fields replaced where it sets them.
pub fn apply(draft: &mut Draft, patch: &PodTemplateSpec) {
    overlay(&mut draft.labels, &patch.metadata.labels);
    overlay(&mut draft.annotations, &patch.metadata.annotations);
    let (spec, patch) = (draft.edit(), &*patch.spec);
    merge(&mut spec.containers, &patch.containers, |each| each.name.clone(), container);
    merge(&mut spec.init_containers, &patch.init_containers, |each| each.name.clone(), container);
    merge(&mut spec.volumes, &patch.volumes, |each| each.name.clone(), Clone::clone_from);
    let spreads = &patch.topology_spread_constraints;
    merge(&mut spec.topology_spread_constraints, spreads, |each| each.topology_key.clone(), Clone::clone_from);
    overlay(&mut spec.resources.requests, &patch.resources.requests);
    overlay(&mut spec.resources.limits, &patch.resources.limits);
    overlay(&mut spec.node_selector, &patch.node_selector);
    if let Some(patch) = &patch.affinity {
        let affinity = Arc::make_mut(spec.affinity.get_or_insert_default());
        set(&mut affinity.node_affinity.required, &patch.node_affinity.required);
        set(&mut affinity.node_affinity.preferred, &patch.node_affinity.preferred);
        set(&mut affinity.pod_affinity.required, &patch.pod_affinity.required);
        set(&mut affinity.pod_affinity.preferred, &patch.pod_affinity.preferred);
        set(&mut affinity.pod_anti_affinity.required, &patch.pod_anti_affinity.required);
        set(&mut affinity.pod_anti_affinity.preferred, &patch.pod_anti_affinity.preferred);
    }
    set(&mut spec.tolerations, &patch.tolerations);
    set(&mut spec.host_network, &patch.host_network);
    set(&mut spec.priority, &patch.priority);
    set(&mut spec.priority_class_name, &patch.priority_class_name);
    set(&mut spec.runtime_class_name, &patch.runtime_class_name);
    set(&mut spec.scheduler_name, &patch.scheduler_name);
    set(&mut spec.termination_grace_period_seconds, &patch.termination_grace_period_seconds);
}

fn container(target: &mut Container, patch: &Container) {
    set(&mut target.image, &patch.image);
    set(&mut target.restart_policy, &patch.restart_policy);
    overlay(&mut target.resources.requests, &patch.resources.requests);
    overlay(&mut target.resources.limits, &patch.resources.limits);
    merge(&mut target.ports, &patch.ports, |port| port.container_port, Clone::clone_from);
    merge(&mut target.volume_mounts, &patch.volume_mounts, |mount| mount.name.clone(), Clone::clone_from);
}

/// Adds the entries of `patch`, which win.
pub fn overlay<V: Clone>(target: &mut Map<V>, patch: &Map<V>) {
    if !patch.is_empty() {
        *target = target.with(patch.entries().iter().cloned());
    }
}

fn set<T: Clone + Default + PartialEq>(target: &mut T, patch: &T) {
    if !is_default(patch) {
        target.clone_from(patch);
    }
}

fn merge<T: Clone, K: PartialEq>(target: &mut Box<[T]>, patch: &[T], key: fn(&T) -> K, combine: fn(&mut T, &T)) {
    let mut items = std::mem::take(target).into_vec();
    for change in patch {
        match items.iter_mut().find(|item| key(item) == key(change)) {
            Some(item) => combine(item, change),
            None => items.push(change.clone()),
        }
    }
    *target = items.into();
}
