//! Which pods a workload deletes and creates to reach a number of replicas.

use std::sync::{Arc, OnceLock};

use compact_str::ToCompactString;
use jiff::Timestamp;

use super::{
    Behaviour, Owner, Refusal, Replica, Role,
    admission::Admission,
    census::Family,
    claims, keys,
    mould::{Mould, claim_name},
    ordinals::{Ordinals, ordinal_of},
    pins::Pins,
    revision::Revision,
    scale_in,
    sibling::Sibling,
    sources::{Style, Workload},
    spread::{Seats, Spread},
    targets::Steering,
    united::Part,
};
use crate::{
    HashMap, HashSet,
    api::{ClaimTemplate, Labels, OwnerReference, PersistentVolumeClaim, Pod, PodTemplateSpec, Str},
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
    /// Whether it still creates pods, and they are not left to Fargate.
    pub needs_nodes: bool,
    /// Its pods in the input.
    pub members: Vec<Member>,
    pub(super) style: Style,
    pub(super) references: Arc<[OwnerReference]>,
    pub(super) created: Option<Timestamp>,
    pub(super) template: PodTemplateSpec,
    pub(super) claim_templates: Vec<ClaimTemplate>,
    pub(super) revision: Revision,
    pub(super) admission: Arc<Admission>,
    pub(super) sibling: Option<Sibling>,
    pub(super) spread: Option<Spread>,
    pub(super) pins: Option<Box<Pins>>,
    /// For the pods of no subset, then for those of each subset of `spread`.
    pub(super) moulds: Box<[OnceLock<Mould>]>,
    part: Option<Part>,
    pods_to_delete: Vec<Str>,
}

/// One of a controller's pods.
#[derive(Clone, Debug)]
pub struct Member {
    /// The pod, which has not finished.
    pub pod: Arc<Pod>,
    /// Whether it comes from an older template.
    pub outdated: bool,
}

/// What a controller asks of the cluster around it.
pub trait ClusterView {
    /// Whether a pod of that name exists.
    fn has_pod(&self, namespace: &str, name: &str) -> bool;
    /// Whether a claim of that name exists.
    fn has_claim(&self, namespace: &str, name: &str) -> bool;
    /// The labels of a node.
    fn node_labels(&self, name: &str) -> Option<&Labels>;
    /// The ids of a CloneSet's claims. If claims are reused, new pods take over those that no pod has.
    fn claim_ids(&self, _namespace: &str, _clone_set: &str) -> Vec<Str> {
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
    pub(super) fn new(
        workload: &Workload,
        replicas: u32,
        family: &Family,
        steering: Steering,
        admission: &Arc<Admission>,
    ) -> Self {
        let (spec, members) = (&*workload.spec, &family.members);
        let style = match workload.style.clone() {
            Style::Job(progress) => Style::Job(progress.after(family.succeeded)),
            style => style,
        };
        let behaviour = Behaviour::new(&style, spec);
        // Where pods differ from the template for a reason of their own, a difference says nothing about webhooks.
        let uniform = steering.spread.is_none() && !workload.is_daemon() && behaviour.rollout.held(replicas) == 0;
        let sibling = family.sibling.map(|(at, template)| {
            let pod = members[at].pod.clone();
            let sized = uniform || steering.resized || pod.metadata.annotations.contains_key(keys::RESIZED);
            Sibling { pod, template: template.spec.clone(), sized, placed: uniform && steering.pins.is_none() }
        });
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
            behaviour,
            needs_nodes: !workload.origin.metadata.is_deleting(),
            members: members.clone(),
            style,
            references: Arc::new([workload.reference.clone()]),
            created: workload.origin.metadata.creation_timestamp,
            template: spec.template.clone(),
            claim_templates: spec.volume_claim_templates.iter().map(claim_template).collect(),
            revision: current.map_or(Revision::Digest, |member| Revision::Sibling(member.pod.metadata.labels.clone())),
            admission: admission.clone(),
            sibling,
            moulds: (0..=steering.spread.as_ref().map_or(0, Spread::subsets)).map(|_| OnceLock::new()).collect(),
            spread: steering.spread,
            pins: steering.pins,
            part: workload.part.clone(),
            pods_to_delete: spec.scale_strategy.as_ref().map(|set| set.pods_to_delete.clone()).unwrap_or_default(),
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

    /// Whether the pods of an earlier version of this controller have to be replaced.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        super::revision::differs(&earlier.template, &self.template, self.behaviour.rollout.in_place)
    }

    /// Its replicas when its owner is scaled to `replicas`.
    pub fn share_of(&self, replicas: u32) -> u32 {
        self.part.as_ref().map_or(replicas, |part| part.of(replicas))
    }

    /// Notes where a pod runs, if a PersistentPodState pins its successors there.
    pub fn remember(&mut self, pod: &Pod, cluster: &impl ClusterView) {
        if let Some(pins) = &mut self.pins {
            pins.record(pod, cluster);
        }
    }

    /// What it takes to get from `members` to `replicas` pods of the current template, as far as the rollout goes.
    pub fn reconcile(&self, replicas: u32, members: &[Member], cluster: &impl ClusterView) -> Change {
        match &self.style {
            Style::Ordinals(ordinals) => self.reconcile_ordinals(ordinals, replicas, members, cluster),
            _ => self.reconcile_count(replicas, members, cluster),
        }
    }

    fn reconcile_count(&self, replicas: u32, members: &[Member], cluster: &impl ClusterView) -> Change {
        let wanted = replicas as usize;
        let mut change = Change::default();
        // A terminating pod is replaced at once.
        let live = (0..members.len()).filter(|&at| !members[at].pod.metadata.is_deleting());
        let (doomed, live): (Vec<_>, Vec<_>) =
            live.partition(|&at| self.pods_to_delete.contains(&members[at].pod.metadata.name));
        let (mut outdated, mut kept): (Vec<_>, Vec<_>) = live.into_iter().partition(|&at| members[at].outdated);
        change.delete = doomed;
        if !outdated.is_empty() {
            scale_in::sort(&mut outdated, members, |_| None);
            let held = self.behaviour.rollout.held(replicas) as usize;
            kept.extend(outdated.drain(outdated.len().saturating_sub(held)..));
            change.delete.append(&mut outdated);
        }
        let mut seats = self.spread.as_ref().map(|spread| spread.seats(replicas));
        if let Some(seats) = &mut seats {
            kept.iter().for_each(|&at| seats.seat(at, &members[at].pod, cluster));
        }
        if kept.len() > wanted {
            scale_in::sort(&mut kept, members, |at| seats.as_ref().map(|seats| seats.deletion_cost(at)));
            change.delete.extend(kept.drain(..kept.len() - wanted));
        }
        if kept.len() < wanted {
            change.create.reserve(wanted - kept.len());
            for (name, id) in self.free_names(cluster).take(wanted - kept.len()) {
                change.add(self.stamp(name, &id, seats.as_mut().and_then(Seats::take), cluster));
            }
        }
        change
    }

    /// The names that new pods take, with their ids: first those of spare claims, then numbers from 0.
    fn free_names(&self, cluster: &impl ClusterView) -> impl Iterator<Item = (Str, Str)> {
        let namespace = &self.owner.namespace;
        let reuses = matches!(self.style, Style::Clones { reuses_claims: true }) && !self.claim_templates.is_empty();
        let spare = if reuses { cluster.claim_ids(namespace, self.name()) } else { Vec::new() };
        let named = |id: Str| (self.pod_name(&id), id);
        let unclaimed = move |(name, _): &(Str, Str)| {
            !self.claim_templates.iter().any(|template| cluster.has_claim(namespace, &claim_name(template, name)))
        };
        let fresh = (0u64..).map(move |number| named(number.to_compact_string())).filter(unclaimed);
        spare.into_iter().map(named).chain(fresh).filter(move |(name, _)| !cluster.has_pod(namespace, name))
    }

    fn reconcile_ordinals(
        &self,
        ordinals: &Ordinals,
        replicas: u32,
        members: &[Member],
        cluster: &impl ClusterView,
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
                let subset = self.spread.as_ref().and_then(|spread| spread.subset_of_ordinal(ordinal, replicas));
                self.stamp(name, &id, subset, cluster)
            });
        }
        change.delete = present.into_values().chain(replaced).collect();
        change.delete.sort_by_cached_key(|&at| std::cmp::Reverse((ordinal(at), at)));
        change
    }
}
