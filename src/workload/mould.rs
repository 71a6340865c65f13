//! Pods and claims from a controller's template.

use std::sync::Arc;

use compact_str::{ToCompactString, format_compact};

use super::{
    ClusterView, Controller, NewPod, Refusal, Replica, Role,
    admission::{Draft, merge_label_keys},
    census::is_marked_daemon,
    claims, keys,
    sources::Style,
    successor::hold_to,
};
use crate::api::{ClaimSource, ClaimTemplate, ObjectMeta, Pod, PodSpec, PodStatus, Str, Volume};

/// A template that has been through admission, or why admission refuses it.
pub type Mould = Result<Draft, Arc<str>>;

/// The name of a pod's claim from a template.
pub fn claim_name(template: &ClaimTemplate, pod: &str) -> Str {
    format_compact!("{}-{pod}", template.metadata.name)
}

impl Controller {
    /// The template, admitted once for all its pods in one subset of a WorkloadSpread.
    pub(super) fn mould(&self, subset: Option<usize>) -> &Mould {
        self.moulds[subset.map_or(0, |at| at + 1)].get_or_init(|| {
            let namespace = &self.owner.namespace;
            if self.template.spec.containers.is_empty() {
                return Err("the API server: the template has no containers".into());
            }
            let mut draft = Draft::of(&self.template.metadata, &self.template.spec);
            if let Some((key, value)) = self.revision.label(&self.style, &self.template) {
                draft.labels.insert(key, value);
            }
            let sibling = self.sibling.as_ref();
            self.admission.admit(namespace, &mut draft, sibling.map(|sibling| &*sibling.pod.spec), |draft| {
                if let Some((spread, subset)) = self.spread.as_ref().zip(subset) {
                    spread.apply(subset, draft);
                }
                if let Some(sibling) = sibling {
                    sibling.pass_on(&self.template.spec, &self.admission, draft);
                }
            })?;
            self.admission.check_claims(namespace, &self.claim_templates)?;
            draft.annotations.insert(keys::ADMITTED, "true".into());
            Ok(draft)
        })
    }

    pub(super) fn pod_name(&self, id: &str) -> Str {
        let mut name = self.name().into();
        Str::extend(&mut name, ["-", id]);
        name
    }

    /// A pod of this controller with what `draft` holds.
    pub(super) fn pod(&self, name: Str, draft: Draft) -> Pod {
        let metadata = ObjectMeta {
            name,
            namespace: self.owner.namespace.clone(),
            labels: draft.labels,
            annotations: draft.annotations,
            owner_references: self.references.clone(),
            creation_timestamp: self.created,
            ..ObjectMeta::default()
        };
        Pod { metadata, spec: draft.spec, status: PodStatus::default() }
    }

    /// What the pod called `name` is made of.
    pub(super) fn draft(&self, name: &Str, id: &str, subset: Option<usize>) -> Mould {
        let mut draft = self.mould(subset).clone()?;
        self.identify(&mut draft, name, id);
        if !self.claim_templates.is_empty() {
            let own = self.claim_templates.iter().map(|template| Volume {
                name: template.metadata.name.clone(),
                persistent_volume_claim: Some(ClaimSource { claim_name: claim_name(template, name) }),
                ..Volume::default()
            });
            let volumes = own.chain(self.other_volumes(&draft.spec.volumes)).collect();
            draft.edit().volumes = volumes;
        }
        if let Some(pins) = &self.pins {
            pins.apply(name, &mut draft);
        }
        Ok(draft)
    }

    /// The pod called `name`, which ends in `id`, with the claims that it lacks.
    pub(super) fn stamp(
        &self,
        name: Str,
        id: &str,
        subset: Option<usize>,
        cluster: &impl ClusterView,
    ) -> Result<NewPod, Refusal> {
        let draft = self.draft(&name, id, subset).map_err(|detail| self.refusal(&name, detail))?;
        let pod = self.pod(name, draft);
        let mut claims = Vec::new();
        for template in &self.claim_templates {
            let mut claim = claims::claim(template.clone(), claim_name(template, &pod.metadata.name), &pod.metadata);
            if let Style::Clones { .. } = self.style {
                claim.metadata.labels.insert(keys::INSTANCE_ID, id.into());
                claim.metadata.owner_references = self.references.clone();
            }
            claims.push(Arc::new(claim));
        }
        claims.extend(claims::ephemeral(&pod, self.admission.default_class.as_ref()).map(Arc::new));
        claims.retain(|claim| !cluster.has_claim(&claim.metadata.namespace, &claim.metadata.name));
        let successor = (!pod.spec.node_name.is_empty()).then(|| {
            let mut spec = PodSpec::clone(&pod.spec);
            hold_to(&pod.spec.node_name, &mut spec);
            Arc::new(spec)
        });
        Ok(NewPod { replica: Replica { successor, ..self.replica(Arc::new(pod)) }, claims })
    }

    /// The volumes that no claim template replaces.
    pub(super) fn other_volumes(&self, volumes: &[Volume]) -> impl Iterator<Item = Volume> {
        let replaced = |volume: &Volume| self.claim_templates.iter().any(|claim| claim.metadata.name == volume.name);
        volumes.iter().filter(move |volume| !replaced(volume)).cloned()
    }

    /// Adds the labels that tell a pod from its siblings.
    fn identify(&self, draft: &mut Draft, name: &Str, id: &str) {
        draft.labels = match self.style {
            Style::Ordinals(_) => draft.labels.with([(keys::POD_INDEX, id.into()), (keys::POD_NAME, name.clone())]),
            Style::Job(job) if job.indexed => draft.labels.with([(keys::JOB_INDEX, id.to_compact_string())]),
            // Without claims nothing reads the id, and the pods can share their labels.
            Style::Clones { .. } if !self.claim_templates.is_empty() => {
                draft.labels.with([(keys::INSTANCE_ID, id.to_compact_string())])
            }
            _ => return,
        };
        merge_label_keys(draft);
    }

    /// One of this controller's pods, without its successor.
    pub fn replica(&self, pod: Arc<Pod>) -> Replica {
        let disposable_claims = match self.style {
            Style::Clones { reuses_claims: false } => self.claims_of(&pod).collect(),
            _ => Box::default(),
        };
        let role = if is_marked_daemon(&pod) { Role::Daemon(None) } else { self.role() };
        Replica { pod, owner: Some(self.owner.clone()), role, successor: None, disposable_claims }
    }

    /// The names of the claims that `pod` has from the controller's claim templates.
    pub fn claims_of(&self, pod: &Pod) -> impl Iterator<Item = Str> {
        self.claim_templates.iter().filter_map(|template| {
            let volume = pod.spec.volumes.iter().find(|volume| volume.name == template.metadata.name)?;
            Some(volume.persistent_volume_claim.as_ref()?.claim_name.clone())
        })
    }

    pub(super) fn refusal(&self, pod: &str, detail: Arc<str>) -> Refusal {
        Refusal { pod: format!("{}/{pod}", self.owner.namespace), owner: Some(self.owner.clone()), detail }
    }
}
