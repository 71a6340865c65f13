//! The pods and claims that a cluster's controllers want. Past this point, nothing names a workload kind.

use std::{fmt, sync::Arc};

use super::{Controller, Quotas};
use crate::api::{ClaimTemplate, IntOrString, PersistentVolumeClaim, Pod, PodSpec, Str};

/// Every pod that exists or is about to, once the controllers have caught up with their specs.
#[derive(Clone, Debug, Default)]
pub struct Demand {
    /// The pods that hold room or need it, admitted. Those of one template are adjacent and share their spec and labels.
    pub pods: Vec<Replica>,
    /// The claims that controllers create for those pods, generic ephemeral ones included. None is in the input.
    pub claims: Vec<Arc<PersistentVolumeClaim>>,
    /// What runs once on every eligible node.
    pub daemons: Vec<Daemon>,
    /// The pods of the input that a scale-down or a changed template deletes. They are not in `pods`.
    pub removed: Vec<Replica>,
    /// What keeps the other pods at their number, for those who scale workloads afterwards.
    pub controllers: Vec<Controller>,
    /// The ResourceQuotas, charged with these pods and claims.
    pub quotas: Quotas,
    /// The pods that admission turns away.
    pub refused: Vec<Refusal>,
    /// The class of a claim that names none.
    pub default_storage_class: Option<Str>,
    /// What cannot be modelled, or was guessed.
    pub warnings: Vec<String>,
}

/// A top-level workload, or the owner that a pod names where that is not in the input.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner {
    /// Its kind.
    pub kind: Str,
    /// Its namespace.
    pub namespace: Str,
    /// Its name.
    pub name: Str,
    /// Its API group.
    pub group: Str,
    /// How many pods it wants, if it has a scale and is in the input.
    pub replicas: Option<u32>,
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.kind, self.namespace, self.name)
    }
}

/// One pod.
#[derive(Clone, Debug)]
pub struct Replica {
    /// The pod. It is bound if `spec.nodeName` is set.
    pub pod: Arc<Pod>,
    /// Its workload, shared with its siblings.
    pub owner: Option<Arc<Owner>>,
    /// How its controller replaces it.
    pub role: Role,
    /// The spec of the pod that replaces this one after an eviction, where that differs.
    pub successor: Option<Arc<PodSpec>>,
    /// The claims that are deleted with this pod, so that its successor gets fresh ones. Generic ephemeral volumes
    /// always are, and are not listed.
    pub disposable_claims: Box<[Str]>,
}

impl Replica {
    /// A pod whose successor is like it, and takes over its claims.
    pub fn new(pod: Arc<Pod>, owner: Option<Arc<Owner>>, role: Role) -> Self {
        Self { pod, owner, role, successor: None, disposable_claims: Box::default() }
    }
}

/// What becomes of a pod when its node goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Another pod takes its place.
    Replaceable,
    /// It comes back with the same name and claims, once it is gone. A terminating one therefore already needs room;
    /// its successor is not listed beside it.
    Stateful,
    /// It goes with the node. The index is into [`Demand::daemons`], if its controller is in the input.
    Daemon(Option<u32>),
    /// The kubelet runs it from a file.
    Mirror,
    /// It only stands for room that a CapacityBuffer keeps free: it joins every simulation as a pending pod, is never
    /// bound, and is not saved.
    Buffer,
}

/// A controller that runs one pod on every eligible node.
#[derive(Clone, Debug)]
pub struct Daemon {
    /// The workload.
    pub owner: Arc<Owner>,
    /// The pod that a new node gets: admitted, owned, with the controller's tolerations and the template's node rules,
    /// and without the volumes of `claim_templates`.
    pub pod: Arc<Pod>,
    /// The pod that unmodified Karpenter sizes nodes by, if it sees this daemon.
    pub seen_by_karpenter: Option<Arc<Pod>>,
    /// Whether a pod is ever created. A placeholder that only informs Karpenter has none, nor has a refused template.
    pub runs: bool,
    /// A claim of each is made for every node.
    pub claim_templates: Vec<ClaimTemplate>,
    /// Whether those claims outlive their node.
    pub retains_claims: bool,
    /// Whether all its running pods are brought up to the template without anybody deleting them.
    pub rolls_out: bool,
    /// On how many nodes a rollout runs two pods at once.
    pub max_surge: Option<IntOrString>,
    /// How its pods reach a changed template.
    pub rollout: super::Rollout,
}

impl Daemon {
    /// Whether the pods of an earlier version of this daemon have to be replaced.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        let template =
            |it: &Self| crate::api::PodTemplateSpec { metadata: it.pod.metadata.clone(), spec: it.pod.spec.clone() };
        super::revision::differs(&template(earlier), &template(self), self.rollout.in_place)
    }

    /// The name of a template's claim on one node.
    pub fn claim_name(&self, template: &ClaimTemplate, node: &str) -> Str {
        compact_str::format_compact!("{}-{}-{node}", template.metadata.name, self.owner.name)
    }
}

/// A pod that is never created.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The pod, as `namespace/name`.
    pub pod: String,
    /// Its workload.
    pub owner: Option<Arc<Owner>>,
    /// Who refuses it, and why.
    pub detail: Arc<str>,
}
