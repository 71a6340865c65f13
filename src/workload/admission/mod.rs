//! What the API server and Kruise's webhooks do to a pod as it is created.

mod classes;
mod defaults;
mod expression;
mod limit_range;
mod namespaces;
mod resources_policy;
mod sidecar_sets;
mod sidecars;

use std::sync::Arc;

use self::{classes::Classes, limit_range::LimitRanges, sidecar_sets::SidecarSets};
pub use defaults::{default_requests, merge_label_keys};
pub use namespaces::Namespaces;

use super::{claims, keys};
use crate::{
    Result,
    api::{ClaimTemplate, Labels, ObjectMeta, Pod, PodPhase, PodSpec, PodTemplateSpec, Str},
    input::Objects,
};

/// Who refuses a pod, and why.
pub type Verdict = Result<(), String>;

/// The parts of a pod that admission changes. The spec is copied only when something does.
#[derive(Clone, Debug)]
pub struct Draft {
    pub labels: Labels,
    pub annotations: Labels,
    pub spec: Arc<PodSpec>,
}

impl Draft {
    pub fn of(metadata: &ObjectMeta, spec: &Arc<PodSpec>) -> Self {
        Self { labels: metadata.labels.clone(), annotations: metadata.annotations.clone(), spec: spec.clone() }
    }

    pub fn into_template(self) -> PodTemplateSpec {
        let metadata = ObjectMeta { labels: self.labels, annotations: self.annotations, ..ObjectMeta::default() };
        PodTemplateSpec { metadata, spec: self.spec }
    }

    pub fn edit(&mut self) -> &mut PodSpec {
        Arc::make_mut(&mut self.spec)
    }
}

/// The objects that admission consults.
#[derive(Debug)]
pub struct Admission {
    pub default_class: Option<Str>,
    classes: Classes,
    limit_ranges: LimitRanges,
    pub sidecar_sets: SidecarSets,
}

impl Admission {
    pub fn new(objects: &Objects, warnings: &mut Vec<String>) -> Result<Self> {
        Ok(Self {
            default_class: claims::default_class(&objects.storage_classes),
            classes: Classes::new(objects),
            limit_ranges: LimitRanges::new(objects, warnings),
            sidecar_sets: SidecarSets::new(objects, warnings)?,
        })
    }

    /// Admits a new pod. `webhooks` are those that run before SidecarSets are injected. A running `sibling` stands in
    /// for the classes that a partial dump lacks.
    pub fn admit(
        &self,
        namespace: &str,
        draft: &mut Draft,
        sibling: Option<&PodSpec>,
        webhooks: impl FnOnce(&mut Draft),
    ) -> Verdict {
        self.fill(namespace, draft);
        defaults::default_pod_level_requests(draft);
        webhooks(draft);
        self.sidecar_sets.inject(namespace, draft)?;
        self.fill(namespace, draft);
        self.classes.set_priority(draft, sibling)?;
        self.classes.set_runtime(draft, sibling)?;
        merge_label_keys(draft);
        defaults::validate(&draft.spec)?;
        self.limit_ranges.check(namespace, &draft.spec)
    }

    /// The defaults, which run again after a webhook has added a container.
    pub fn fill(&self, namespace: &str, draft: &mut Draft) {
        default_requests(draft);
        defaults::default_host_ports(draft);
        self.limit_ranges.fill(namespace, draft);
    }

    /// Whether the claims of a pod could be created.
    pub fn check_claims(&self, namespace: &str, templates: &[ClaimTemplate]) -> Verdict {
        templates.iter().try_for_each(|template| self.limit_ranges.check_claim(namespace, template))
    }

    /// A pod of the input as the API server holds it: the same allocation, unless it is hand-written and changes.
    pub fn existing(&self, pod: &Arc<Pod>) -> Result<Arc<Pod>, Arc<str>> {
        // The API server gives every pod a priority and a phase.
        if (has_status(pod) && pod.spec.priority.is_some()) || pod.metadata.annotations.contains_key(keys::ADMITTED) {
            return Ok(pod.clone());
        }
        let mut draft = Draft::of(&pod.metadata, &pod.spec);
        if is_uncreated(pod) {
            self.admit(&pod.metadata.namespace, &mut draft, None, |_| ())?;
        } else {
            default_requests(&mut draft);
            defaults::default_pod_level_requests(&mut draft);
            defaults::default_host_ports(&mut draft);
            merge_label_keys(&mut draft);
            // The pod exists, so a class that the input lacks is no reason to refuse it.
            _ = self.classes.set_priority(&mut draft, None);
        }
        if Arc::ptr_eq(&draft.spec, &pod.spec) && draft.annotations.is_clone_of(&pod.metadata.annotations) {
            return Ok(pod.clone());
        }
        let mut admitted = Pod { spec: draft.spec, ..Pod::clone(pod) };
        if is_uncreated(pod) {
            admitted.metadata.annotations = draft.annotations.with([(keys::ADMITTED, "true".into())]);
        }
        Ok(Arc::new(admitted))
    }
}

fn has_status(pod: &Pod) -> bool {
    pod.status.phase != PodPhase::Unset || !pod.status.conditions.is_empty()
}

/// Whether a pod of the input is a manifest that is yet to be applied.
pub fn is_uncreated(pod: &Pod) -> bool {
    !has_status(pod) && pod.spec.node_name.is_empty() && !pod.metadata.annotations.contains_key(keys::ADMITTED)
}
