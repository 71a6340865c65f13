//! Webhooks that nodecast cannot run, inferred from what they did to a running pod.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    admission::{Admission, Draft, default_requests},
    patch,
};
use crate::api::{Container, Pod, PodSpec, ResourceList, Resources, Volume};

/// A pod that has been through the cluster's webhooks.
#[derive(Clone, Debug)]
pub struct Sibling {
    pub pod: Arc<Pod>,
    /// What it was made from, which may be older than the workload's template.
    pub template: Arc<PodSpec>,
    /// Whether only a webhook can have changed the size of its containers.
    pub sized: bool,
    /// Whether only a webhook can have changed its node rules.
    pub placed: bool,
}

fn named<'a>(spec: &'a PodSpec, name: &str) -> Option<&'a Container> {
    spec.all_containers().find(|container| container.name == name)
}

impl Sibling {
    /// Gives a new pod of `template` whatever the sibling has beyond its own template and SidecarSets.
    pub fn pass_on(&self, template: &PodSpec, admission: &Admission, draft: &mut Draft) {
        let (has, given) = (&*self.pod.spec, &*self.template);
        // A pod that lacks one of the template's containers came from another template.
        if given.containers.iter().any(|container| named(has, &container.name).is_none()) {
            return;
        }
        let sets = admission.sidecar_sets.sources(&self.pod.metadata);
        let is_sidecar = |name: &str| sets.iter().any(|set| set.has_container(name));
        let spec = draft.edit();
        if self.sized {
            self.resize(template, spec, is_sidecar);
        }
        let is_added = |container: &Container| named(given, &container.name).is_none() && !is_sidecar(&container.name);
        spec.containers = with_added(&spec.containers, &has.containers, is_added);
        spec.init_containers = with_added(&spec.init_containers, &has.init_containers, is_added);
        let added = has.volumes.iter().filter(|volume| {
            given.volumes.iter().all(|own| own.name != volume.name)
                && !sets.iter().any(|set| set.has_volume(&volume.name))
                && self.is_shareable(volume, is_added)
        });
        spec.volumes = spec.volumes.iter().chain(added).unique_by(|volume| &volume.name).cloned().collect();
        if self.placed {
            self.place(spec);
        }
    }

    /// Whether a volume beyond the template takes room, and is not a claim of this pod alone.
    fn is_shareable(&self, volume: &Volume, is_added: impl Fn(&Container) -> bool) -> bool {
        let mounted = || self.pod.spec.all_containers().any(|each| is_added(each) && each.mounts(&volume.name));
        match &volume.persistent_volume_claim {
            Some(source) => mounted() && !source.claim_name.ends_with(self.pod.metadata.name.as_str()),
            None => volume.ephemeral.is_some(),
        }
    }

    /// Takes over the sizes of the containers whose resources the template has not changed since.
    fn resize(&self, template: &PodSpec, spec: &mut PodSpec, is_sidecar: impl Fn(&str) -> bool) {
        let mut declared = Draft::of(&self.pod.metadata, &self.template);
        default_requests(&mut declared);
        for Container { name, resources, .. } in spec.all_containers_mut().filter(|each| !is_sidecar(&each.name)) {
            let [Some(has), Some(declared), Some(before), Some(now)] =
                [&*self.pod.spec, &declared.spec, &self.template, template].map(|spec| named(spec, name))
            else {
                continue;
            };
            if before.resources != now.resources {
                continue;
            }
            // What a LimitRange supplies is today's, unless the pod shows that an autoscaler overrode it.
            let resized = self.pod.metadata.annotations.contains_key(super::keys::RESIZED);
            let take = |own: &mut ResourceList, of: fn(&Resources) -> &ResourceList| {
                let wins = |resource: &str| {
                    resized || of(&declared.resources).contains_key(resource) || !own.contains_key(resource)
                };
                let taken = of(&has.resources).filtered(wins);
                patch::overlay(own, &taken);
            };
            take(&mut resources.requests, |all| &all.requests);
            take(&mut resources.limits, |all| &all.limits);
            resources.limits = resources
                .limits
                .iter()
                .map(|(key, limit)| (key.clone(), resources.requests.amount(key).max(*limit)))
                .collect();
        }
    }

    fn place(&self, spec: &mut PodSpec) {
        let (has, given) = (&*self.pod.spec, &*self.template);
        // A runtime class adds node rules of its own, which go when the class does.
        if has.runtime_class_name != spec.runtime_class_name && !given.runtime_class_name.is_empty() {
            return;
        }
        let selected = has
            .node_selector
            .filtered(|key| !given.node_selector.contains_key(key) && !spec.node_selector.contains_key(key));
        patch::overlay(&mut spec.node_selector, &selected);
        let tolerated = has.tolerations.iter().filter(|each| !given.tolerations.contains(each));
        spec.tolerations = spec.tolerations.iter().chain(tolerated).unique().cloned().collect();
        if given.affinity.is_none() && spec.affinity.is_none() {
            spec.affinity.clone_from(&has.affinity);
        }
        if given.topology_spread_constraints.is_empty() && spec.topology_spread_constraints.is_empty() {
            spec.topology_spread_constraints.clone_from(&has.topology_spread_constraints);
        }
        if !has.has_default_scheduler() && given.has_default_scheduler() && spec.has_default_scheduler() {
            spec.scheduler_name.clone_from(&has.scheduler_name);
        }
    }
}

/// `own` with the added containers of `has`, of which those that came first still do.
fn with_added(own: &[Container], has: &[Container], is_added: impl Fn(&Container) -> bool) -> Box<[Container]> {
    let (first, rest) = has.split_at(has.iter().take_while(|container| is_added(container)).count());
    let is_new = |added: &&Container| is_added(added) && own.iter().all(|container| container.name != added.name);
    first.iter().filter(is_new).chain(own).chain(rest.iter().filter(is_new)).cloned().collect()
}

impl PodSpec {
    pub(super) fn has_default_scheduler(&self) -> bool {
        matches!(self.scheduler_name.as_str(), "" | "default-scheduler")
    }
}
