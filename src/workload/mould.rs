//! Pods and claims from a controller's template.

use std::sync::Arc;

use compact_str::{ToCompactString, format_compact};

use super::{
    Controller, InUse, NewPod, Refusal, Replica,
    admission::{Draft, merge_label_keys},
    claims, keys,
    sources::Style,
};
use crate::api::{ClaimSource, ObjectMeta, Pod, PodStatus, Str, Volume};

/// A template that has been through admission, or why admission refuses it.
pub type Mould = Result<Draft, Arc<str>>;

impl Controller {
    /// The template, admitted once for all its pods.
    pub(super) fn mould(&self) -> &Mould {
        self.mould.get_or_init(|| {
            let mut draft = Draft::of(&self.template.metadata, &self.template.spec);
            if let Some((key, value)) = self.revision.label(&self.style, &self.template) {
                draft.labels.insert(key, value);
            }
            self.admission.admit(&self.owner.namespace, &mut draft)?;
            self.admission.check_claims(&self.owner.namespace, &self.claim_templates)?;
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

    /// The pod called `name`, which ends in `id`, with the claims that it lacks.
    pub(super) fn stamp(&self, name: Str, id: &str, cluster: &impl InUse) -> Result<NewPod, Refusal> {
        let mut draft = self.mould().clone().map_err(|detail| self.refusal(&name, detail))?;
        self.identify(&mut draft, &name, id);
        let claim_name = |template: &Str| format_compact!("{template}-{name}");
        if !self.claim_templates.is_empty() {
            let own = self.claim_templates.iter().map(|template| Volume {
                name: template.metadata.name.clone(),
                persistent_volume_claim: Some(ClaimSource { claim_name: claim_name(&template.metadata.name) }),
                ..Volume::default()
            });
            let volumes = own.chain(self.other_volumes(&draft.spec.volumes)).collect();
            draft.edit().volumes = volumes;
        }
        let pod = self.pod(name.clone(), draft);
        let mut claims = Vec::new();
        for template in &self.claim_templates {
            let mut claim = claims::claim(template.clone(), claim_name(&template.metadata.name), &pod.metadata);
            if let Style::Clones { .. } = self.style {
                claim.metadata.labels.insert(keys::INSTANCE_ID, id.into());
                claim.metadata.owner_references = self.references.clone();
            }
            claims.push(Arc::new(claim));
        }
        claims.extend(claims::ephemeral(&pod, self.admission.default_class.as_ref()).map(Arc::new));
        claims.retain(|claim| !cluster.has_claim(&claim.metadata.namespace, &claim.metadata.name));
        Ok(NewPod { replica: self.replica(Arc::new(pod)), claims })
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

    /// One of this controller's pods, with what becomes of it after an eviction.
    pub fn replica(&self, pod: Arc<Pod>) -> Replica {
        let disposable_claims = match self.style {
            Style::Clones { reuses_claims: false } => self.claims_of(&pod).collect(),
            _ => Box::default(),
        };
        Replica { pod, owner: Some(self.owner.clone()), role: self.role(), successor: None, disposable_claims }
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
