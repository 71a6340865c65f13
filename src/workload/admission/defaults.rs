//! The defaults and checks that need no other object. Each can be applied twice.

use std::sync::Arc;

use super::{Draft, Verdict};
use crate::api::{
    Container, Expression, LabelSelector, Labels, Operator, PodAffinity, PodAffinityTerm, PodSpec, Quantity, Resources,
    Str,
};

impl PodSpec {
    pub(in crate::workload) fn all_containers(&self) -> impl Iterator<Item = &Container> + Clone {
        self.containers.iter().chain(&self.init_containers)
    }

    pub(in crate::workload) fn all_containers_mut(&mut self) -> impl Iterator<Item = &mut Container> {
        self.containers.iter_mut().chain(&mut self.init_containers)
    }
}

impl Container {
    pub(in crate::workload) fn mounts(&self, volume: &str) -> bool {
        self.volume_mounts.iter().chain(&self.volume_devices).any(|used| used.name == volume)
    }
}

fn lacks_request(resources: &Resources) -> bool {
    resources.limits.keys().any(|resource| !resources.requests.contains_key(resource))
}

/// A limit stands in for a missing request.
pub fn default_requests(draft: &mut Draft) {
    if draft.spec.all_containers().any(|container| lacks_request(&container.resources)) {
        for Container { resources, .. } in draft.edit().all_containers_mut() {
            resources.requests = resources.limits.with(resources.requests.entries().iter().cloned());
        }
    }
}

/// With pod-level limits, a missing pod-level request is what the containers request, or else the limit.
pub fn default_pod_level_requests(draft: &mut Draft) {
    let given = &draft.spec.resources;
    if given.limits.is_empty() {
        return;
    }
    let containers = draft.spec.aggregate(|container| container.resources.requests.clone());
    let overriding = containers.filtered(Resources::is_pod_level).with(given.requests.entries().iter().cloned());
    let requests = given.limits.with(overriding.entries().iter().cloned());
    if requests != given.requests {
        draft.edit().resources.requests = requests;
    }
}

/// On the host's network every port is a host port.
pub fn default_host_ports(draft: &mut Draft) {
    let mut ports = draft.spec.all_containers().flat_map(|container| &container.ports);
    if draft.spec.host_network && ports.any(|port| port.host_port == 0) {
        drop(ports);
        let ports = draft.edit().all_containers_mut().flat_map(|container| &mut container.ports);
        ports.filter(|port| port.host_port == 0).for_each(|port| port.host_port = port.container_port);
    }
}

/// Adds the pod's own values of `matchLabelKeys` and `mismatchLabelKeys` to the selectors beside them.
pub fn merge_label_keys(draft: &mut Draft) {
    let has_keys = |rules: &PodAffinity| {
        let mut terms = rules.required.iter().chain(rules.preferred.iter().map(|term| &term.pod_affinity_term));
        terms.any(|term| !term.match_label_keys.is_empty() || !term.mismatch_label_keys.is_empty())
    };
    let spec = &draft.spec;
    let in_affinity =
        spec.affinity.as_ref().is_some_and(|all| has_keys(&all.pod_affinity) || has_keys(&all.pod_anti_affinity));
    if !in_affinity && spec.topology_spread_constraints.iter().all(|spread| spread.match_label_keys.is_empty()) {
        return;
    }
    let (labels, spec) = (&draft.labels, Arc::make_mut(&mut draft.spec));
    for spread in &mut spec.topology_spread_constraints {
        merge(&mut spread.label_selector, &spread.match_label_keys, Operator::In, labels);
    }
    if let Some(affinity) = spec.affinity.as_mut().filter(|_| in_affinity).map(Arc::make_mut) {
        for term in terms_mut(&mut affinity.pod_affinity).chain(terms_mut(&mut affinity.pod_anti_affinity)) {
            merge(&mut term.label_selector, &term.match_label_keys, Operator::In, labels);
            merge(&mut term.label_selector, &term.mismatch_label_keys, Operator::NotIn, labels);
        }
    }
}

fn terms_mut(rules: &mut PodAffinity) -> impl Iterator<Item = &mut PodAffinityTerm> {
    rules.required.iter_mut().chain(rules.preferred.iter_mut().map(|term| &mut term.pod_affinity_term))
}

fn merge(selector: &mut Option<LabelSelector>, keys: &[Str], operator: Operator, labels: &Labels) {
    let Some(selector) = selector else { return };
    for (key, value) in keys.iter().filter_map(|key| Some((key, labels.get(key)?))) {
        let expression = Expression::new(key.clone(), operator, [value.clone()]);
        if !selector.match_expressions.contains(&expression) {
            selector.match_expressions.push(expression);
        }
    }
}

/// The API server's checks on resources.
pub fn validate(spec: &PodSpec) -> Verdict {
    for Container { name, resources, .. } in spec.all_containers() {
        for (resource, request) in resources.requests.iter() {
            let invalid = |why: &str| {
                Err(format!(
                    "the API server: container {name} requests {} {resource}, {why}",
                    request.display(resource)
                ))
            };
            match resources.limits.get(resource) {
                _ if *request < Quantity::ZERO => return invalid("which is negative"),
                Some(limit) if request > limit => {
                    return invalid(&format!("above its limit of {}", limit.display(resource)));
                }
                _ => {}
            }
        }
    }
    if spec.resources.requests.is_empty() {
        return Ok(());
    }
    let containers = spec.aggregate(|container| container.resources.requests.clone());
    match spec.resources.requests.iter().find(|(resource, whole)| containers.amount(resource) > **whole) {
        Some((resource, whole)) => Err(format!(
            "the API server: the containers request {} {resource}, above the pod-level request of {}",
            containers.amount(resource).display(resource),
            whole.display(resource)
        )),
        None => Ok(()),
    }
}
