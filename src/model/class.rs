//! Pod classes: everything that decides where a pod may go, apart from its size, labels and volumes.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use smallvec::SmallVec;

use super::{ClassId, Constraint, Key, Model, Requirements, Step, TallyId, Terms, TolerationsId};
use crate::api::{CapacityType, Expression, NodeAffinity, NodeSelectorTerm, Operator, PodSpec, Protocol, Str};

#[derive(Clone, Debug)]
pub struct Class {
    pub tolerations: TolerationsId,
    pub ports: Vec<HostPort>,
    /// The nodeSelector with each required term.
    pub terms: Terms,
    /// What is tried, from every preference down to none.
    pub steps: SmallVec<[Step; 1]>,
    /// The tallies of its required anti-affinity, which keep other pods away from it.
    pub repels: SmallVec<[TallyId; 2]>,
    /// Why no pod of this class is ever placed.
    pub unplaceable: Option<Unplaceable>,
    /// Why a pending pod of this class is never even tried.
    pub dropped: Option<Unplaceable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unplaceable {
    Gated,
    DeviceClaims,
    MatchFields,
    RestrictedKey(Key),
    BadCapacityType,
    NoNodePool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub port: u16,
    pub protocol: Protocol,
    /// Empty for every address.
    pub address: Str,
}

impl Class {
    /// The constraints that hold whatever is relaxed.
    pub fn hard_topology(&self) -> &[Constraint] {
        &self.steps[self.steps.len() - 1].topology
    }
}

/// A spec, hashed and compared by the parts that make up a class.
#[derive(Clone, Debug)]
pub(super) struct ClassKey {
    pub namespace: Str,
    pub spec: Arc<PodSpec>,
    ports: Vec<HostPort>,
    /// A daemon's pod is pinned to its node, which would make a class of each.
    unpinned: bool,
}

impl ClassKey {
    /// Enough of a key to compile a pod's selectors by.
    pub fn of(pod: &crate::api::Pod) -> Self {
        Self { namespace: pod.metadata.namespace.clone(), spec: pod.spec.clone(), ports: Vec::new(), unpinned: false }
    }

    pub fn node_affinity(&self) -> Option<&NodeAffinity> {
        self.spec.affinity.as_ref().map(|affinity| &affinity.node_affinity)
    }

    pub fn required_terms(&self) -> &[NodeSelectorTerm] {
        let required = self.node_affinity().and_then(|affinity| affinity.required.as_ref());
        required.filter(|_| !self.unpinned).map_or(&[], |required| &required.node_selector_terms)
    }

    fn parts(&self) -> impl Hash + Eq {
        let spec = &*self.spec;
        let affinity =
            spec.affinity.as_ref().map(|it| (&it.node_affinity.preferred, &it.pod_affinity, &it.pod_anti_affinity));
        let selects_pods = affinity.is_some() || !spec.topology_spread_constraints.is_empty();
        (
            selects_pods.then_some(&self.namespace),
            (&spec.node_selector, self.required_terms(), affinity, &spec.topology_spread_constraints),
            (&spec.tolerations, &self.ports, spec.scheduling_gates.is_empty(), spec.resource_claims.is_empty()),
        )
    }
}

impl Hash for ClassKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts().hash(state);
    }
}

impl PartialEq for ClassKey {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

impl Eq for ClassKey {}

/// The node that a daemon's pod is pinned to.
pub(super) fn pinned_node(spec: &PodSpec) -> Option<&Str> {
    let required = spec.affinity.as_ref()?.node_affinity.required.as_ref()?;
    match required.node_selector_terms.as_slice() {
        [NodeSelectorTerm { match_expressions, match_fields }] if match_expressions.is_empty() => {
            match_fields.first().filter(|field| field.operator == Operator::In)?.values.first()
        }
        _ => None,
    }
}

impl Model {
    pub(super) fn class_of(&mut self, namespace: &Str, spec: &Arc<PodSpec>, daemon_pod: bool) -> ClassId {
        let unpinned = daemon_pod && pinned_node(spec).is_some();
        let key = ClassKey { namespace: namespace.clone(), spec: spec.clone(), ports: self.host_ports(spec), unpinned };
        if let Some(&class) = self.class_ids.get(&key) {
            return class;
        }
        let class = self.compile_class(&key);
        self.class_ids.insert(key, self.classes.len().into());
        self.classes.push(class);
        (self.classes.len() - 1).into()
    }

    fn host_ports(&self, spec: &PodSpec) -> Vec<HostPort> {
        let sidecars =
            spec.init_containers.iter().filter(|it| it.is_native_sidecar() && !self.quirks.sidecar_ports_unseen);
        let declared = spec.containers.iter().chain(sidecars).flat_map(|container| &container.ports);
        let on_host = declared.filter(|port| port.host_port != 0).map(|port| {
            let anywhere = matches!(port.host_ip.as_str(), "0.0.0.0" | "::");
            let address = if anywhere { Str::default() } else { port.host_ip.clone() };
            HostPort { port: port.host_port, protocol: port.protocol, address }
        });
        on_host.collect()
    }

    fn compile_class(&mut self, key: &ClassKey) -> Class {
        let spec = &*key.spec;
        let mut selector = Requirements::default();
        self.require_labels(&mut selector, &spec.node_selector);
        let terms = match key.required_terms() {
            [] => [self.terms.intern(selector)].into_iter().collect(),
            required => required.iter().map(|term| self.required_term(&selector, term)).collect(),
        };
        let tolerations = self.tolerations.intern_ref(&*spec.tolerations);
        let steps = self.compile_steps(key, &terms, tolerations);
        let unplaceable = match (spec.scheduling_gates.is_empty(), spec.resource_claims.is_empty()) {
            (false, _) => Some(Unplaceable::Gated),
            (_, false) => Some(Unplaceable::DeviceClaims),
            _ => None,
        };
        let dropped = self.quirks.node_names_unseen.then(|| self.why_dropped(key, &terms, &steps[0])).flatten();
        let repels = self.compile_repulsion(key, tolerations);
        Class { tolerations, ports: key.ports.clone(), terms, steps, repels, unplaceable, dropped }
    }

    /// Karpenter's checks on a pending pod, before it tries to schedule it.
    fn why_dropped(&self, key: &ClassKey, terms: &Terms, first: &Step) -> Option<Unplaceable> {
        let required = key.required_terms();
        if key.unpinned || required.iter().any(|term| !term.match_fields.is_empty()) {
            return Some(Unplaceable::MatchFields);
        }
        let restricted = |key: &Key| {
            let domain = self.symbols.name(*key).split_once('/').map_or("", |(domain, _)| domain);
            let reserved = ["karpenter.sh", "karpenter.k8s.aws"]
                .iter()
                .any(|it| domain == *it || domain.ends_with(&format!(".{it}")));
            *key == Key::HOSTNAME || (reserved && !self.symbols.is_well_known(*key))
        };
        let mut keys = terms.iter().flat_map(|term| self.terms[*term].iter()).map(|requirement| requirement.key);
        if let Some(key) = keys.find(restricted) {
            return Some(Unplaceable::RestrictedKey(key));
        }
        let is_valid = |value: &Str| CapacityType::ALL.iter().any(|known| known.as_str() == value);
        let names_none = |it: &Expression| {
            it.key == self.symbols.name(Key::CAPACITY_TYPE)
                && it.operator == Operator::In
                && !it.values.iter().any(is_valid)
        };
        if required.iter().flat_map(|term| &term.match_expressions).any(names_none) {
            return Some(Unplaceable::BadCapacityType);
        }
        let pool = self.terms[first.term].get(Key::NODE_POOL);
        pool.is_some_and(|pool| pool.is_valueless()).then_some(Unplaceable::NoNodePool)
    }
}
