//! Whether two pod templates are one revision.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use super::{keys, sources::Style};
use crate::api::{Affinity, Labels, PodTemplateSpec, Str};

/// Whether pods of `old` have to be replaced to reach `new`. An update in place can change images and metadata.
pub fn differs(old: &PodTemplateSpec, new: &PodTemplateSpec, in_place: bool) -> bool {
    essence(old, in_place) != essence(new, in_place)
}

/// The template without what controllers add and the API server defaults, so that a manifest equals its stored form.
fn essence(template: &PodTemplateSpec, in_place: bool) -> PodTemplateSpec {
    let mut essence = PodTemplateSpec { spec: template.spec.clone(), ..PodTemplateSpec::default() };
    if !in_place {
        let added =
            [&[keys::TEMPLATE_HASH, keys::ROLLOUT_HASH, keys::REVISION_HASH][..], &keys::JOB_NAMES, &keys::JOB_UIDS];
        essence.metadata.labels = template.metadata.labels.filtered(|key| !added.iter().any(|set| set.contains(&key)));
        essence.metadata.annotations = template.metadata.annotations.clone();
    }
    let spec = Arc::make_mut(&mut essence.spec);
    if spec.scheduler_name == "default-scheduler" {
        spec.scheduler_name.clear();
    }
    spec.termination_grace_period_seconds.take_if(|seconds| *seconds == 30);
    spec.affinity.take_if(|affinity| **affinity == Affinity::default());
    for container in &mut spec.containers {
        if in_place {
            container.image.clear();
        }
        for port in container.ports.iter_mut().filter(|port| spec.host_network && port.host_port == 0) {
            port.host_port = port.container_port;
        }
    }
    essence
}

/// A value for the revision label of pods that have no sibling to take it from.
fn digest(template: &PodTemplateSpec) -> Str {
    let mut hasher = DefaultHasher::new();
    template.hash(&mut hasher);
    compact_str::format_compact!("{:010x}", hasher.finish() >> 24)
}

/// Where the revision label of new pods comes from.
#[derive(Clone, Debug)]
pub enum Revision {
    /// The labels of a pod of the same template. If it has no revision label, neither do its siblings.
    Sibling(Labels),
    /// A digest of the template.
    Digest,
}

impl Revision {
    /// The revision label of pods of `template`.
    pub fn label(&self, style: &Style, template: &PodTemplateSpec) -> Option<(&'static str, Str)> {
        let key = match style {
            Style::Revisions(key) => key,
            Style::Ordinals(_) | Style::Clones { .. } | Style::Daemon { .. } => keys::REVISION_HASH,
            Style::Replicas | Style::Job(_) => return None,
        };
        match self {
            Self::Sibling(labels) => Some((key, labels.get(key)?.clone())),
            Self::Digest => Some((key, digest(template))),
        }
    }
}
