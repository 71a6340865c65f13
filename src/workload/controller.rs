//! Which pods a workload deletes and creates to reach a number of replicas.

use std::sync::{Arc, OnceLock};

use compact_str::ToCompactString;
use jiff::Timestamp;

use super::{
    Behaviour, Owner, Refusal, Replica, Role,
    admission::Admission,
    claims, keys,
    mould::Mould,
    ordinals::{Ordinals, ordinal_of},
    revision::Revision,
    scale_in,
    sources::{Style, Workload},
};
use crate::{
    HashMap, HashSet,
    api::{ClaimTemplate, OwnerReference, PersistentVolumeClaim, Pod, PodTemplateSpec, Str},
};

/// What keeps the pods of one template at their number. Its template is admitted once, however often it is scaled.
#[derive(Clone, Debug)]
pub struct Controller {
    /// The top workload, which may have several controllers.
    pub owner: Arc<Owner>,
    /// How many pods it wants.
    pub replicas: u32,
    /// How it acts over time.
    pub behaviour: Behaviour,
    pub(super) style: Style,
    pub(super) references: Arc<[OwnerReference]>,
    pub(super) created: Option<Timestamp>,
    pub(super) template: PodTemplateSpec,
    pub(super) claim_templates: Vec<ClaimTemplate>,
    pub(super) revision: Revision,
    pub(super) admission: Arc<Admission>,
    pub(super) mould: OnceLock<Mould>,
}

/// One of a controller's pods.
#[derive(Clone, Debug)]
pub struct Member {
    /// The pod, which has not finished.
    pub pod: Arc<Pod>,
    /// Whether it comes from an older template.
    pub outdated: bool,
}

/// The names that a cluster has already given out.
pub trait InUse {
    /// Whether a pod of that name exists.
    fn has_pod(&self, namespace: &str, name: &str) -> bool;
    /// Whether a claim of that name exists.
    fn has_claim(&self, namespace: &str, name: &str) -> bool;
    /// The ids of a CloneSet's claims that no pod uses, which new pods take over if claims are reused.
    fn spare_ids(&self, _namespace: &str, _clone_set: &str) -> Vec<Str> {
        Vec::new()
    }
}

/// A pod to create.
#[derive(Clone, Debug)]
pub struct NewPod {
    /// The pod, admitted.
    pub replica: Replica,
    /// The claims to create with it.
    pub claims: Vec<Arc<PersistentVolumeClaim>>,
}

/// What a controller does to reach a number of replicas.
#[derive(Clone, Debug, Default)]
pub struct Change {
    /// The positions of the members to delete, in the order in which they go.
    pub delete: Vec<usize>,
    /// The pods to create, in order. A stateful one may have the name of a member that is deleted.
    pub create: Vec<NewPod>,
    /// The pods that cannot be created.
    pub refused: Vec<Refusal>,
}

impl Change {
    fn add(&mut self, pod: Result<NewPod, Refusal>) {
        match pod {
            Ok(pod) => self.create.push(pod),
            Err(refusal) => self.refused.push(refusal),
        }
    }
}

impl Controller {
    pub(super) fn new(workload: &Workload, replicas: u32, members: &[Member], admission: &Arc<Admission>) -> Self {
        let spec = &*workload.spec;
        let owner = workload.parent.clone().unwrap_or_else(|| {
            let scalable = !matches!(workload.style, Style::Job(_) | Style::Daemon { .. });
            let named = Owner::named(&workload.reference, workload.namespace());
            Arc::new(Owner { replicas: scalable.then_some(replicas), ..named })
        });
        let claim_template = |template| {
            let mut template = claims::with_class(template, admission.default_class.as_ref());
            let selected = spec.selector.iter().flat_map(|selector| selector.match_labels.entries()).cloned();
            template.metadata.labels = template.metadata.labels.with(selected);
            template
        };
        let current = members.iter().rev().find(|member| !member.outdated);
        Self {
            owner,
            replicas,
            behaviour: Behaviour::new(&workload.style, spec),
            style: workload.style.clone(),
            references: Arc::new([workload.reference.clone()]),
            created: workload.origin.metadata.creation_timestamp,
            template: spec.template.clone(),
            claim_templates: spec.volume_claim_templates.iter().map(claim_template).collect(),
            revision: current.map_or(Revision::Digest, |member| Revision::Sibling(member.pod.metadata.labels.clone())),
            admission: admission.clone(),
            mould: OnceLock::new(),
        }
    }

    /// The name that its pods' names start with.
    pub fn name(&self) -> &str {
        &self.references[0].name
    }

    /// What becomes of its pods when their node goes.
    pub fn role(&self) -> Role {
        if let Style::Ordinals(_) = self.style { Role::Stateful } else { Role::Replaceable }
    }

    /// What it takes to get from `members` to `replicas` pods of the current template, as far as the rollout goes.
    pub fn reconcile(&self, replicas: u32, members: &[Member], cluster: &impl InUse) -> Change {
        match &self.style {
            Style::Ordinals(ordinals) => self.reconcile_ordinals(ordinals, replicas, members, cluster),
            _ => self.reconcile_count(replicas, members, cluster),
        }
    }

    fn reconcile_count(&self, replicas: u32, members: &[Member], cluster: &impl InUse) -> Change {
        let wanted = replicas as usize;
        let mut change = Change::default();
        // A terminating pod is replaced at once.
        let live = (0..members.len()).filter(|&at| !members[at].pod.metadata.is_deleting());
        let (mut outdated, mut kept): (Vec<_>, Vec<_>) = live.partition(|&at| members[at].outdated);
        if !outdated.is_empty() {
            scale_in::sort(&mut outdated, members);
            let held = self.behaviour.rollout.held(replicas) as usize;
            kept.extend(outdated.drain(outdated.len().saturating_sub(held)..));
            change.delete = outdated;
        }
        if kept.len() > wanted {
            scale_in::sort(&mut kept, members);
            change.delete.extend(kept.drain(..kept.len() - wanted));
        }
        if kept.len() < wanted {
            change.create.reserve(wanted - kept.len());
            for (name, id) in self.free_names(cluster).take(wanted - kept.len()) {
                change.add(self.stamp(name, &id, cluster));
            }
        }
        change
    }

    /// The names that new pods take, with their ids: first those of spare claims, then numbers from 0.
    fn free_names(&self, cluster: &impl InUse) -> impl Iterator<Item = (Str, Str)> {
        let namespace = &self.owner.namespace;
        let reuses = matches!(self.style, Style::Clones { reuses_claims: true }) && !self.claim_templates.is_empty();
        let spare = if reuses { cluster.spare_ids(namespace, self.name()) } else { Vec::new() };
        let named = |id: Str| (self.pod_name(&id), id);
        let unclaimed = move |(name, _): &(Str, Str)| {
            let claim = |template: &ClaimTemplate| format!("{}-{name}", template.metadata.name);
            !self.claim_templates.iter().any(|template| cluster.has_claim(namespace, &claim(template)))
        };
        let fresh = (0u64..).map(move |number| named(number.to_compact_string())).filter(unclaimed);
        spare.into_iter().map(named).chain(fresh).filter(move |(name, _)| !cluster.has_pod(namespace, name))
    }

    fn reconcile_ordinals(
        &self,
        ordinals: &Ordinals,
        replicas: u32,
        members: &[Member],
        cluster: &impl InUse,
    ) -> Change {
        let ordinal = |at: usize| ordinal_of(&members[at].pod.metadata.name, self.name());
        let mut present: HashMap<u64, usize> = (0..members.len()).filter_map(|at| Some((ordinal(at)?, at))).collect();
        // A hand-written pod whose name has no ordinal stands in for one that is missing.
        let mut stand_ins = members.len() - present.len();
        let held = self.behaviour.rollout.held(replicas) as usize;
        let (mut change, mut replaced) = (Change::default(), HashSet::default());
        for (position, ordinal) in ordinals.iter().take(replicas as usize).enumerate() {
            let member = present.remove(&ordinal);
            match member {
                Some(at) if !members[at].outdated || position < held => continue,
                Some(at) => _ = replaced.insert(at),
                None if stand_ins > 0 => {
                    stand_ins -= 1;
                    continue;
                }
                None => {}
            }
            let id = ordinal.to_compact_string();
            let name = self.pod_name(&id);
            change.add(if member.is_none() && cluster.has_pod(&self.owner.namespace, &name) {
                Err(self.refusal(&name, "another pod has this name".into()))
            } else {
                self.stamp(name, &id, cluster)
            });
        }
        change.delete = present.into_values().chain(replaced).collect();
        change.delete.sort_by_cached_key(|&at| std::cmp::Reverse((ordinal(at), at)));
        change
    }
}

/// Whether a pod is a daemon's whatever its owner, by the annotation that the cluster autoscaler introduced.
pub(super) fn is_marked_daemon(pod: &Pod) -> bool {
    pod.metadata.annotations.text(keys::DAEMON_POD) == Some("true")
}
