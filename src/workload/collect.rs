//! Every workload of the input, whatever its kind.

use std::borrow::Cow;

use super::{
    autoscale::Autoscalers,
    jobs, keys, monitoring,
    sources::{Origin, Style, Workload},
    targets, united,
};
use crate::{
    HashMap, HashSet, Result,
    api::{LabelSelector, ObjectMeta, OwnerReference, PodTemplateSpec, Resource, TargetRef, WorkloadSpec},
    input::{Objects, Table},
    settings::Scale,
};

/// Every workload of the input. A ReplicaSet is one only if it is not a revision of another.
pub fn collect<'a>(
    objects: &'a Objects,
    scale: Scale,
    autoscalers: &mut Autoscalers,
    warnings: &mut Vec<String>,
) -> Result<Vec<Workload<'a>>> {
    let mut all = plain(objects)?;
    add_rollouts(objects, &mut all, warnings);
    united::collect(objects, autoscalers, &mut all, warnings)?;
    monitoring::collect(objects, autoscalers, &mut all)?;
    jobs::collect(objects, scale, &mut all, warnings);
    if !objects.replica_sets.is_empty() {
        let above: HashSet<_> = all.iter().map(|each| targets::key(&each.reference, each.namespace())).collect();
        let is_revision =
            |set: &ObjectMeta| set.owner().is_some_and(|owner| above.contains(&targets::key(owner, &set.namespace)));
        let sets = objects.replica_sets.entries().filter(|entry| !is_revision(&entry.object.metadata));
        let sets: Vec<_> =
            sets.map(|entry| Workload::of(entry, Style::Replicas, |set| &set.spec).under_its_owner()).collect();
        all.extend(sets);
    }
    // Names that are fixed go before those that can step aside.
    if !all.is_sorted_by_key(|workload| !matches!(workload.style, Style::Ordinals(_))) {
        all.sort_by_cached_key(|workload| !matches!(workload.style, Style::Ordinals(_)));
    }
    Ok(all)
}

/// The kinds that hold their own pod template.
fn plain(objects: &Objects) -> Result<Vec<Workload<'_>>> {
    let mut all = Vec::with_capacity(objects.deployments.len() + objects.stateful_sets.len());
    for entry in objects.stateful_sets.entries() {
        let style = Style::stateful(&entry.object.spec, true, Origin::of(entry), "spec")?;
        all.push(Workload::of(entry, style, |set| &set.spec));
    }
    for entry in objects.advanced_stateful_sets.entries() {
        let style = Style::stateful(&entry.object.spec, false, Origin::of(entry), "spec")?;
        all.push(Workload::of(entry, style, |set| &set.spec));
    }
    for entry in objects.deployments.entries() {
        all.push(Workload::of(entry, Style::Revisions(keys::TEMPLATE_HASH), |deployment| &deployment.spec));
    }
    for entry in objects.replication_controllers.entries() {
        let given = &entry.object.spec;
        let selector = Some(LabelSelector { match_labels: given.selector.clone(), ..LabelSelector::default() });
        let (replicas, template) = (given.replicas, given.template.clone());
        let spec = WorkloadSpec { replicas, selector, template, ..WorkloadSpec::default() };
        all.push(Workload::new(Origin::of(entry), Style::Replicas, Cow::Owned(spec)));
    }
    for entry in objects.clone_sets.entries() {
        all.push(Workload::of(entry, Style::clones(&entry.object.spec, &entry.object.api_version), |set| &set.spec));
    }
    for entry in objects.daemon_sets.entries() {
        all.push(Workload::of(entry, Style::Daemon { native: true }, |set| &set.spec));
    }
    for entry in objects.advanced_daemon_sets.entries() {
        all.push(Workload::of(entry, Style::Daemon { native: false }, |set| &set.spec));
    }
    for entry in objects.custom_daemons.entries() {
        let TargetRef { api_version, kind, name } = entry.object.source.clone();
        let spec = WorkloadSpec { template: entry.object.template.clone(), ..WorkloadSpec::default() };
        all.push(Workload {
            reference: OwnerReference {
                api_version,
                kind,
                name,
                uid: entry.object.metadata.uid.clone(),
                controller: true,
            },
            previous: entry.original.as_ref().map(|original| Cow::Borrowed(&original.template)),
            ..Workload::new(Origin::of(entry), Style::Daemon { native: false }, Cow::Owned(spec))
        });
    }
    Ok(all)
}

/// Adds Argo's Rollouts, which may borrow the template of a Deployment and take over from it.
fn add_rollouts<'a>(objects: &'a Objects, all: &mut Vec<Workload<'a>>, warnings: &mut Vec<String>) {
    let mut superseded = HashSet::default();
    for entry in objects.rollouts.entries() {
        let mut rollout = Workload::of(entry, Style::Revisions(keys::ROLLOUT_HASH), |rollout| &rollout.spec);
        if let Some(lender) = &entry.object.spec.workload_ref {
            let (namespace, name) = (rollout.namespace(), &lender.name);
            let Some((template, selector)) = template_of(objects, &lender.kind, namespace, name) else {
                warnings.push(format!(
                    "{} gets no new pods: {} {name} is not in the input",
                    entry.object.id(),
                    lender.kind
                ));
                continue;
            };
            let spec = rollout.spec.to_mut();
            spec.template = template.clone();
            spec.selector = spec.selector.take().or(selector.cloned());
            let original = objects.deployments.entry(namespace, name).and_then(|lender| lender.original.as_ref());
            rollout.previous = original.map(|original| Cow::Borrowed(&original.spec.template));
            if matches!(lender.scale_down.as_str(), "onsuccess" | "progressively") {
                superseded.insert((keys::APPS, lender.kind.as_str(), namespace.as_str(), name.as_str()));
            }
        }
        all.push(rollout);
    }
    if !superseded.is_empty() {
        for workload in all.iter_mut() {
            if superseded.contains(&targets::key(&workload.reference, workload.namespace())) {
                workload.spec.to_mut().replicas = Some(0);
            }
        }
    }
}

/// The template and selector of a PodTemplate, or of a workload of the `apps` group.
pub fn template_of<'a>(
    objects: &'a Objects,
    kind: &str,
    namespace: &str,
    name: &str,
) -> Option<(&'a PodTemplateSpec, Option<&'a LabelSelector>)> {
    let spec = match kind {
        "PodTemplate" => return Some((&objects.pod_templates.get(namespace, name)?.template, None)),
        "Deployment" => &objects.deployments.get(namespace, name)?.spec,
        "ReplicaSet" => &objects.replica_sets.get(namespace, name)?.spec,
        "StatefulSet" => &objects.stateful_sets.get(namespace, name)?.spec,
        _ => return None,
    };
    Some((&spec.template, spec.selector.as_ref()))
}

/// Takes out the workloads that objects of one kind own, by the namespace and name of those.
pub fn take_children<'a, T: Resource>(
    all: &mut Vec<Workload<'a>>,
    parents: &Table<T>,
) -> HashMap<(&'a str, &'a str), Vec<Workload<'a>>> {
    let parent = |workload: &Workload<'a>| {
        let owner = workload.origin.metadata.owner().filter(|owner| owner.kind == T::KIND.name)?;
        parents.get(workload.namespace(), &owner.name).map(|_| (workload.namespace().as_str(), owner.name.as_str()))
    };
    let mut children = HashMap::<_, Vec<_>>::default();
    if !parents.is_empty() {
        for child in all.extract_if(.., |workload| parent(workload).is_some()) {
            children.entry(parent(&child).unwrap_or_default()).or_default().push(child);
        }
    }
    children
}
