//! The one shape that every workload kind is brought to.

use std::{borrow::Cow, sync::Arc};

use super::{Owner, jobs::Progress, keys, ordinals::Ordinals, united::Part};
use crate::{
    Error, Result,
    api::{Kind, ObjectMeta, OwnerReference, PodTemplateSpec, Resource, Str, WorkloadSpec},
    input::Entry,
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

    pub fn reference(&self) -> OwnerReference {
        reference(self.kind, self.metadata.name.clone(), self.metadata.uid.clone())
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
    /// Its share of that workload's replicas.
    pub part: Option<Part>,
}

impl<'a> Workload<'a> {
    pub fn new(origin: Origin<'a>, style: Style, spec: Cow<'a, WorkloadSpec>) -> Self {
        Self { origin, reference: origin.reference(), style, spec, previous: None, parent: None, part: None }
    }

    /// Makes the object's owner the top workload, as a ReplicaSet's or a Job's is even when it is not in the input.
    pub fn under_its_owner(self) -> Self {
        let parent = self.origin.metadata.owner().map(|owner| Arc::new(Owner::named(owner, self.namespace())));
        Self { parent, ..self }
    }

    /// A workload of a kind whose spec is a [`WorkloadSpec`].
    pub fn of<T: Resource>(entry: &'a Entry<T>, style: Style, spec: fn(&T) -> &WorkloadSpec) -> Self {
        let previous = entry.original.as_deref().map(|original| Cow::Borrowed(&spec(original).template));
        Self { previous, ..Self::new(Origin::of(entry), style, Cow::Borrowed(spec(&entry.object))) }
    }

    /// This workload as one that `parent` no longer wants.
    pub fn emptied(mut self, parent: &Arc<Owner>) -> Self {
        self.spec.to_mut().replicas = Some(0);
        Self { parent: Some(parent.clone()), part: Some(Part::Nothing), ..self }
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
