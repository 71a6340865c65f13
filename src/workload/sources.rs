//! Every workload kind, brought to one shape.

use std::{borrow::Cow, sync::Arc};

use super::{Owner, jobs, jobs::Progress, keys, ordinals::Ordinals};
use crate::{
    Error, Result, Settings,
    api::{Kind, LabelSelector, ObjectMeta, OwnerReference, PodTemplateSpec, Resource, Str, WorkloadSpec},
    input::{Entry, Objects},
};

/// How a workload names and replaces its pods.
#[derive(Clone, Debug)]
pub enum Style {
    /// Interchangeable pods, which a changed template leaves alone.
    Replicas,
    /// Interchangeable pods in a ReplicaSet for each revision, which this label tells apart.
    Revisions(&'static str),
    /// Pods that keep their name and claims.
    Ordinals(Ordinals),
    /// Interchangeable pods with claims of their own, which a replacement may take over.
    Clones { reuses_claims: bool },
    /// Pods that run to completion.
    Job(Progress),
    /// One pod on every node. Karpenter sees only native ones.
    Daemon { native: bool },
}

/// The object that a workload comes from.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a> {
    pub kind: &'static Kind,
    pub metadata: &'a ObjectMeta,
    file: &'a str,
}

impl<'a> Origin<'a> {
    pub fn of<T: Resource>(entry: &'a Entry<T>) -> Self {
        Self { kind: const { &T::KIND }, metadata: entry.object.metadata(), file: &entry.file }
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.kind.name, self.metadata.path())
    }

    pub fn invalid(&self, field: impl Into<String>, problem: impl Into<String>) -> Error {
        Error::Field { file: self.file.into(), object: self.id(), field: field.into(), problem: problem.into() }
    }
}

/// Something that makes pods from a template.
#[derive(Clone, Debug)]
pub struct Workload<'a> {
    pub origin: Origin<'a>,
    /// What its pods name as their controller.
    pub reference: OwnerReference,
    pub style: Style,
    pub spec: Cow<'a, WorkloadSpec>,
    /// The template that its pods came from, if a later file replaced the object.
    pub previous: Option<Cow<'a, PodTemplateSpec>>,
    /// The top workload, where that is another.
    pub parent: Option<Arc<Owner>>,
}

impl<'a> Workload<'a> {
    pub fn new(origin: Origin<'a>, style: Style, spec: Cow<'a, WorkloadSpec>) -> Self {
        let metadata = origin.metadata;
        let reference = reference(origin.kind, metadata.name.clone(), metadata.uid.clone());
        let parent = metadata.owner().map(|parent| Arc::new(Owner::named(parent, &metadata.namespace)));
        Self { origin, reference, style, spec, previous: None, parent }
    }

    /// A workload of a kind whose spec is a [`WorkloadSpec`].
    pub fn of<T: Resource>(entry: &'a Entry<T>, style: Style, spec: fn(&T) -> &WorkloadSpec) -> Self {
        let previous = entry.original.as_deref().map(|original| Cow::Borrowed(&spec(original).template));
        Self { previous, ..Self::new(Origin::of(entry), style, Cow::Borrowed(spec(&entry.object))) }
    }

    pub fn namespace(&self) -> &'a Str {
        &self.origin.metadata.namespace
    }

    pub fn is_daemon(&self) -> bool {
        matches!(self.style, Style::Daemon { .. })
    }
}

impl Owner {
    /// The owner that a reference names, of which nothing else is known.
    pub(super) fn named(reference: &OwnerReference, namespace: &Str) -> Self {
        let (kind, name, group) = (reference.kind.clone(), reference.name.clone(), reference.group().into());
        Self { kind, namespace: namespace.clone(), name, group, replicas: None }
    }
}

/// A controller reference to an object of `kind`.
pub fn reference(kind: &Kind, name: Str, uid: Str) -> OwnerReference {
    let mut api_version = Str::from(kind.group);
    if !api_version.is_empty() {
        api_version.push('/');
    }
    api_version.push_str(kind.versions[0]);
    OwnerReference { api_version, kind: kind.name.into(), name, uid, controller: true }
}

impl Style {
    /// The style of a native or an Advanced StatefulSet, whose spec is at `path` in `origin`.
    pub fn stateful(spec: &WorkloadSpec, native: bool, origin: Origin, path: &str) -> Result<Self> {
        // Kruise reads `ordinals.start` only behind a gate that is off by default.
        let ordinals =
            if native { Ordinals::new(spec.ordinals.start, &[]) } else { Ordinals::new(0, &spec.reserve_ordinals) };
        ordinals.map(Self::Ordinals).map_err(|at| {
            origin.invalid(format!("{path}.reserveOrdinals[{at}]"), "expected an ordinal, or a range such as \"3-5\"")
        })
    }

    /// The style of a CloneSet. v1alpha1 reuses claims unless told not to, and v1beta1 only when told to.
    pub fn clones(spec: &WorkloadSpec, api_version: &str) -> Self {
        let (enabled, disabled) =
            spec.scale_strategy.as_ref().map_or((false, false), |set| (set.enable_pvc_reuse, set.disable_pvc_reuse));
        Self::Clones { reuses_claims: enabled || (api_version.ends_with("v1alpha1") && !disabled) }
    }
}

/// Every workload of the input. A ReplicaSet is one only if no Deployment stands above it.
pub fn collect<'a>(objects: &'a Objects, settings: &Settings, warnings: &mut Vec<String>) -> Result<Vec<Workload<'a>>> {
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
    for entry in objects.replica_sets.entries().filter(|entry| !is_revision(&entry.object.metadata, objects)) {
        all.push(Workload::of(entry, Style::Replicas, |set| &set.spec));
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
    jobs::collect(objects, settings.scale, &mut all, warnings);
    Ok(all)
}

/// Whether a ReplicaSet is a revision of a workload in the input.
fn is_revision(set: &ObjectMeta, objects: &Objects) -> bool {
    set.owner().is_some_and(|owner| match (owner.group(), owner.kind.as_str()) {
        (keys::APPS, "Deployment") => objects.deployments.get(&set.namespace, &owner.name).is_some(),
        _ => false,
    })
}

impl ObjectMeta {
    /// The controller, or the only owner where a hand-written file leaves the `controller` flag out.
    pub(super) fn owner(&self) -> Option<&OwnerReference> {
        match &*self.owner_references {
            [only] if only.controller || matches!(only.group(), keys::APPS | keys::KRUISE | "batch") => Some(only),
            [only] if only.kind == "Node" => Some(only),
            _ => self.controller(),
        }
    }
}
