//! Objects that act on a workload which they name.

use std::cell::Cell;

use super::{
    admission::Admission,
    keys,
    pins::Pins,
    sources::{Origin, Style, Workload},
    spread::Spread,
};
use crate::{
    HashMap,
    api::{OwnerReference, PersistentPodState, TargetRef, group_of},
    input::Objects,
};

/// Group, kind, namespace and name. UIDs are left out, as hand-written files lack them or get them wrong.
pub type Key<'a> = (&'a str, &'a str, &'a str, &'a str);

pub fn key<'a>(reference: &'a OwnerReference, namespace: &'a str) -> Key<'a> {
    (reference.group(), &reference.kind, namespace, &reference.name)
}

/// Values by the workload that they are for. Of several for one workload, the last wins.
pub struct Targets<'a, T> {
    positions: HashMap<Key<'a>, usize>,
    entries: Vec<Target<'a, T>>,
}

struct Target<'a, T> {
    origin: Origin<'a>,
    key: Key<'a>,
    value: T,
    found: Cell<bool>,
}

impl<'a, T> Targets<'a, T> {
    pub fn new() -> Self {
        Self { positions: HashMap::default(), entries: Vec::new() }
    }

    /// A target without a kind is a Deployment, and one without an `apiVersion` is of the `apps` group.
    pub fn insert(&mut self, origin: Origin<'a>, target: &'a TargetRef, value: T) {
        let group = if target.api_version.is_empty() { keys::APPS } else { group_of(&target.api_version) };
        let kind = if target.kind.is_empty() { "Deployment" } else { &target.kind };
        let key = (group, kind, origin.metadata.namespace.as_str(), target.name.as_str());
        if let Some(earlier) = self.positions.insert(key, self.entries.len()) {
            self.entries[earlier].found.set(true);
        }
        self.entries.push(Target { origin, key, value, found: Cell::new(false) });
    }

    pub fn get(&self, workload: &OwnerReference, namespace: &str) -> Option<(Origin<'a>, &T)> {
        let target = &self.entries[*self.positions.get(&key(workload, namespace))?];
        target.found.set(true);
        Some((target.origin, &target.value))
    }

    /// A warning for each object whose target nobody has asked about.
    pub fn unused(&self) -> impl Iterator<Item = String> {
        self.entries.iter().filter(|target| !target.found.get()).map(
            |Target { origin, key: (_, kind, _, name), .. }| {
                format!("{} has no effect: {kind} {name} is not a workload in the input", origin.id())
            },
        )
    }
}

/// What steers the pods of one workload.
#[derive(Default)]
pub struct Steering {
    pub spread: Option<Spread>,
    pub pins: Option<Box<Pins>>,
    /// Whether a VerticalPodAutoscaler sets their requests.
    pub resized: bool,
}

/// What steers the pods of any workload.
pub struct Steerers<'a> {
    spreads: Targets<'a, Spread>,
    pod_states: Targets<'a, &'a PersistentPodState>,
    resizers: Targets<'a, ()>,
    admission: &'a Admission,
}

impl<'a> Steerers<'a> {
    pub fn new(objects: &'a Objects, admission: &'a Admission, warnings: &mut Vec<String>) -> crate::Result<Self> {
        let mut all = Self { spreads: Targets::new(), pod_states: Targets::new(), resizers: Targets::new(), admission };
        for entry in objects.workload_spreads.entries() {
            all.spreads.insert(Origin::of(entry), &entry.object.spec.target_ref, Spread::new(entry, warnings)?);
        }
        for entry in objects.pod_states.entries() {
            all.pod_states.insert(Origin::of(entry), &entry.object.spec.target_ref, &entry.object);
        }
        for entry in objects.vertical_autoscalers.entries() {
            if !matches!(entry.object.spec.update_policy.update_mode.as_str(), "Off" | "false") {
                all.resizers.insert(Origin::of(entry), &entry.object.spec.target_ref, ());
            }
        }
        Ok(all)
    }

    pub fn of(&self, workload: &Workload) -> Steering {
        let (reference, namespace) = (&workload.reference, workload.namespace());
        let spread = self.spreads.get(reference, namespace).map(|(_, spread)| spread);
        let generated = || {
            let annotations = &workload.origin.metadata.annotations;
            Pins::generated(annotations)
                .filter(|_| matches!(workload.style, Style::Ordinals(_)) && self.acts_in(namespace))
        };
        Steering {
            spread: spread.filter(|spread| spread.covers(&workload.spec.template) && self.acts_in(namespace)).cloned(),
            pins: self.pins(reference, namespace).or_else(generated).map(Box::new),
            resized: self.resizers.get(reference, namespace).is_some(),
        }
    }

    /// The pins of the pods that name `controller`.
    pub fn pins(&self, controller: &OwnerReference, namespace: &str) -> Option<Pins> {
        self.pod_states
            .get(controller, namespace)
            .filter(|_| self.acts_in(namespace))
            .map(|(_, state)| Pins::new(state))
    }

    fn acts_in(&self, namespace: &str) -> bool {
        !self.admission.sidecar_sets.namespaces.is_exempt(namespace)
    }

    pub fn unused(&self) -> impl Iterator<Item = String> {
        self.spreads.unused().chain(self.pod_states.unused())
    }
}
