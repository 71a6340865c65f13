//! Which SidecarSets apply to a pod, and at which revision.

use std::sync::Arc;

use itertools::Itertools;

use super::{Draft, sidecars::Sidecars};
use crate::{
    HashMap, Result,
    api::{self, IntOrString, Labels, Resource, RevisionPolicy, Rounding, SidecarRevision, SidecarSet, Str},
    input::Objects,
    workload::{behaviour::share, keys, sources::Origin},
};

#[derive(Debug)]
pub struct SidecarSets {
    /// Those that inject, by name.
    sets: Vec<Set>,
    namespaces: HashMap<Str, Labels>,
}

#[derive(Debug)]
struct Set {
    object: Arc<SidecarSet>,
    latest: Sidecars,
    pinned: Option<Sidecars>,
}

impl SidecarSets {
    pub fn new(objects: &Objects, warnings: &mut Vec<String>) -> Result<Self> {
        let mut sets = Vec::new();
        for entry in objects.sidecar_sets.entries().sorted_by_key(|entry| &entry.object.metadata.name) {
            let (object, origin) = (entry.object.clone(), Origin::of(entry));
            let spec = object.spec.clone();
            let (init_containers, containers, volumes) = (spec.init_containers, spec.containers, spec.volumes);
            let latest =
                SidecarRevision { init_containers, containers, volumes, patch_pod_metadata: spec.patch_pod_metadata };
            let latest = Sidecars::new(latest, origin)?;
            let pinned =
                pinned(&object, objects, warnings).map(|old| Sidecars::new(old.clone(), origin)).transpose()?;
            if !object.spec.injection_strategy.paused && !object.metadata.is_deleting() {
                sets.push(Set { object, latest, pinned });
            }
        }
        let namespaces =
            objects.namespaces.iter().map(|each| (each.metadata.name.clone(), each.metadata.labels.clone()));
        Ok(Self { sets, namespaces: namespaces.collect() })
    }

    /// Whether Kruise's webhooks leave the pods of a namespace alone.
    fn is_exempt(&self, namespace: &str) -> bool {
        namespace == "kube-system"
            || self.namespaces.get(namespace).is_some_and(|labels| labels.text("control-plane") == Some("openkruise"))
    }

    fn matching(&self, namespace: &str, labels: &Labels) -> Vec<&Set> {
        let in_namespace = |spec: &api::SidecarSetSpec| match &spec.namespace_selector {
            _ if !spec.namespace.is_empty() => spec.namespace == namespace,
            Some(selector) => {
                let given = self.namespaces.get(namespace).cloned().unwrap_or_default();
                selector.matches(&given.with([(api::keys::NAMESPACE_NAME, namespace.into())]))
            }
            None => true,
        };
        let selects = |set: &&Set| {
            let spec = &set.object.spec;
            spec.selector.as_ref().is_some_and(|selector| !selector.is_empty() && selector.matches(labels))
                && in_namespace(spec)
                && !self.is_exempt(namespace)
        };
        let mut sets = self.sets.iter().filter(selects).collect_vec();
        let annotations = sets.iter().map(|set| &set.object.metadata.annotations);
        let canaries = annotations.filter(|annotations| annotations.text(keys::SIDECAR_CANARY) == Some("true"));
        let bases = canaries.filter_map(|annotations| annotations.get(keys::SIDECAR_BASE).cloned()).collect_vec();
        sets.retain(|set| !bases.contains(&set.object.metadata.name));
        sets
    }

    /// Injects the sets that match and that the pod does not list already, and says whether there were any.
    pub fn inject(&self, namespace: &str, draft: &mut Draft) -> Result<bool, String> {
        if self.sets.is_empty() {
            return Ok(false);
        }
        let listed = draft.annotations.get(keys::INJECTED_SETS).cloned().unwrap_or_default();
        let listed = listed.split(',').filter(|name| !name.is_empty());
        let mut sets = self.matching(namespace, &draft.labels);
        sets.retain(|set| !listed.clone().contains(set.object.metadata.name.as_str()));
        if sets.is_empty() {
            return Ok(false);
        }
        Sidecars::inject(&sets.iter().map(|set| set.revision(&draft.labels)).collect_vec(), draft)?;
        let names = listed.chain(sets.iter().map(|set| set.object.metadata.name.as_str())).join(",");
        draft.annotations.insert(keys::INJECTED_SETS, names.into());
        Ok(true)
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
