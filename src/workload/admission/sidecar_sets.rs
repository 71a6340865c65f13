//! Which SidecarSets apply to a pod, and at which revision.

use std::sync::Arc;

use itertools::Itertools;

use super::{Draft, Verdict, namespaces::Namespaces, sidecars::Sidecars};
use crate::{
    Result,
    api::{IntOrString, Labels, ObjectMeta, Resource, RevisionPolicy, Rounding, SidecarRevision, SidecarSet},
    input::Objects,
    workload::{behaviour::share, keys, sources::Origin},
};

#[derive(Debug)]
pub struct SidecarSets {
    /// By name.
    sets: Vec<Set>,
    pub namespaces: Namespaces,
}

#[derive(Debug)]
struct Set {
    object: Arc<SidecarSet>,
    latest: Sidecars,
    pinned: Option<Sidecars>,
    /// The version that running pods came from, if a later file replaced it.
    original: Option<(Arc<SidecarSet>, Sidecars)>,
}

fn compile(set: &SidecarSet, origin: Origin) -> Result<Sidecars> {
    let spec = set.spec.clone();
    let (init_containers, containers, volumes) = (spec.init_containers, spec.containers, spec.volumes);
    Sidecars::new(
        SidecarRevision { init_containers, containers, volumes, patch_pod_metadata: spec.patch_pod_metadata },
        origin,
    )
}

fn listed(annotations: &Labels) -> impl Iterator<Item = &str> {
    annotations.text(keys::INJECTED_SETS).unwrap_or_default().split(',').filter(|name| !name.is_empty())
}

impl SidecarSets {
    pub fn new(objects: &Objects, warnings: &mut Vec<String>) -> Result<Self> {
        let mut sets = Vec::new();
        for entry in objects.sidecar_sets.entries().sorted_by_key(|entry| &entry.object.metadata.name) {
            let (object, origin) = (entry.object.clone(), Origin::of(entry));
            sets.push(Set {
                latest: compile(&object, origin)?,
                pinned: pinned(&object, objects, warnings).map(|old| Sidecars::new(old.clone(), origin)).transpose()?,
                original: entry.original.clone().and_then(|old| Some((old.clone(), compile(&old, origin).ok()?))),
                object,
            });
        }
        Ok(Self { sets, namespaces: Namespaces::new(objects) })
    }

    pub fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    fn selects(&self, SidecarSet { spec, .. }: &SidecarSet, namespace: &str, labels: &Labels) -> bool {
        let in_namespace = || match &spec.namespace_selector {
            _ if !spec.namespace.is_empty() => spec.namespace == namespace,
            Some(selector) => self.namespaces.matches(namespace, selector),
            None => true,
        };
        spec.selector.as_ref().is_some_and(|selector| !selector.is_empty() && selector.matches(labels))
            && in_namespace()
            && !self.namespaces.is_exempt(namespace)
    }

    /// Every revision that an existing pod may have its sidecars from.
    pub fn sources(&self, pod: &ObjectMeta) -> Vec<&Sidecars> {
        let concerns = |set: &&Set| {
            let mut versions = [&set.object].into_iter().chain(set.original.iter().map(|(object, _)| object));
            listed(&pod.annotations).contains(set.object.metadata.name.as_str())
                || versions.any(|version| self.selects(version, &pod.namespace, &pod.labels))
        };
        let sets = self.sets.iter().filter(concerns);
        sets.flat_map(|set| [&set.latest].into_iter().chain(&set.pinned).chain(set.original.iter().map(|(_, old)| old)))
            .collect()
    }

    fn matching(&self, namespace: &str, labels: &Labels) -> Vec<&Set> {
        let injects = |set: &SidecarSet| !set.spec.injection_strategy.paused && !set.metadata.is_deleting();
        let mut sets = self
            .sets
            .iter()
            .filter(|set| injects(&set.object) && self.selects(&set.object, namespace, labels))
            .collect_vec();
        let annotations = sets.iter().map(|set| &set.object.metadata.annotations);
        let canaries = annotations.filter(|annotations| annotations.text(keys::SIDECAR_CANARY) == Some("true"));
        let bases = canaries.filter_map(|annotations| annotations.get(keys::SIDECAR_BASE).cloned()).collect_vec();
        sets.retain(|set| !bases.contains(&set.object.metadata.name));
        sets
    }

    /// Injects the sets that match and that the pod does not list already.
    pub fn inject(&self, namespace: &str, draft: &mut Draft) -> Verdict {
        if self.sets.is_empty() {
            return Ok(());
        }
        let mut sets = self.matching(namespace, &draft.labels);
        sets.retain(|set| !listed(&draft.annotations).contains(set.object.metadata.name.as_str()));
        if !sets.is_empty() {
            Sidecars::inject(&sets.iter().map(|set| set.revision(&draft.labels)).collect_vec(), draft)?;
            let names = listed(&draft.annotations).chain(sets.iter().map(|set| &*set.object.metadata.name)).join(",");
            draft.annotations.insert(keys::INJECTED_SETS, names.into());
        }
        Ok(())
    }
}

impl Set {
    /// Where Kruise draws a revision for each pod, every pod gets the likelier one.
    fn revision(&self, labels: &Labels) -> &Sidecars {
        let (spec, updates) = (&self.object.spec, &self.object.spec.update_strategy);
        let always = spec.injection_strategy.revision.as_ref().is_some_and(|pin| pin.policy == RevisionPolicy::Always);
        let held = always
            || updates.paused
            || updates.selector.as_ref().is_some_and(|selector| !selector.matches(labels))
            || matches!(&updates.partition, Some(part @ IntOrString::Text(_)) if share(part, 100, Rounding::Up) > 50);
        self.pinned.as_ref().filter(|_| held).unwrap_or(&self.latest)
    }
}

/// The older revision that a set injects.
fn pinned<'a>(set: &SidecarSet, objects: &'a Objects, warnings: &mut Vec<String>) -> Option<&'a SidecarRevision> {
    let pin = set.spec.injection_strategy.revision.as_ref()?;
    let version = Some(pin.custom_version.as_str()).filter(|version| !version.is_empty());
    let current = [Some(set.spec.custom_version.as_str()), set.metadata.labels.text(keys::SIDECAR_VERSION)];
    if pin.revision_name.is_empty() && (version.is_none() || current.contains(&version)) {
        return None;
    }
    let found = objects.revisions.iter().filter(|revision| match version {
        Some(_) if pin.revision_name.is_empty() => {
            let labels = &revision.metadata.labels;
            labels.get(keys::SIDECAR_SET_NAME) == Some(&set.metadata.name)
                && labels.text(keys::SIDECAR_VERSION) == version
        }
        _ => revision.metadata.name == pin.revision_name,
    });
    let found = found.max_by_key(|revision| revision.revision);
    if found.is_none() {
        warnings.push(format!("{} injects a revision that is not in the input, so its current spec is used", set.id()));
    }
    found.map(|revision| &revision.data.spec)
}
