//! The claims that controllers create.

use std::{cmp::Reverse, sync::Arc};

use crate::{
    api::{ClaimTemplate, ObjectMeta, OwnerReference, PersistentVolumeClaim, Pod, StorageClass, Str, keys},
    input::Table,
};

/// Of several default classes the newest wins, then the first by name.
pub fn default_class(classes: &Table<StorageClass>) -> Option<Str> {
    let is_default = |class: &ObjectMeta| {
        [keys::DEFAULT_CLASS, keys::BETA_DEFAULT_CLASS].iter().any(|key| class.annotations.text(key) == Some("true"))
    };
    let defaults = classes.iter().map(|class| &class.metadata).filter(|class| is_default(class));
    defaults.min_by_key(|class| (Reverse(class.creation_timestamp), &class.name)).map(|class| class.name.clone())
}

/// The template with the class that its claims get.
pub fn with_class(template: &ClaimTemplate, default: Option<&Str>) -> ClaimTemplate {
    let mut resolved = template.clone();
    resolved.spec.storage_class_name = template.spec.class(&template.metadata.annotations).or(default).cloned();
    resolved
}

/// A claim of `pod`.
pub fn claim(template: ClaimTemplate, name: Str, pod: &ObjectMeta) -> PersistentVolumeClaim {
    let (namespace, creation_timestamp) = (pod.namespace.clone(), pod.creation_timestamp);
    let metadata = ObjectMeta { name, namespace, creation_timestamp, ..template.metadata };
    PersistentVolumeClaim { metadata, spec: template.spec, ..PersistentVolumeClaim::default() }
}

/// The claims behind a pod's generic ephemeral volumes, which the pod owns.
pub fn ephemeral<'a>(pod: &'a Pod, default: Option<&'a Str>) -> impl Iterator<Item = PersistentVolumeClaim> + 'a {
    pod.spec.volumes.iter().filter_map(move |volume| {
        let template = with_class(&volume.ephemeral.as_ref()?.volume_claim_template, default);
        let mut claim = claim(template, volume.claim_name(&pod.metadata.name)?, &pod.metadata);
        let (name, uid) = (pod.metadata.name.clone(), pod.metadata.uid.clone());
        let owner = OwnerReference { api_version: "v1".into(), kind: "Pod".into(), name, uid, controller: true };
        claim.metadata.owner_references = Arc::new([owner]);
        Some(claim)
    })
}
