//! Pods, compiled.

use std::{cmp::Ordering, sync::Arc};

use jiff::Timestamp;
use smallvec::SmallVec;

use super::{Amounts, CPU, ClassId, DaemonId, IdentityId, MEMORY, Model, NodeId, PodId, PvcId};
use crate::{
    api::{self, ObjectMeta},
    workload::{Replica, Role},
};

/// The disruption cost of one ordinary pod. Karpenter's formula is exact in these units.
pub const UNIT_COST: i64 = 1 << 27;

#[derive(Clone, Debug)]
pub struct Pod {
    pub source: Replica,
    pub profile: Profile,
    /// What it turns into when it is evicted, where that differs.
    pub successor: Option<Box<Profile>>,
    pub node: Option<NodeId>,
    pub mobility: Mobility,
    pub terminating: bool,
    /// Deleted, by its controller or with its node.
    pub gone: bool,
    /// Whether it has been evicted at least once.
    pub evicted: bool,
    /// How much evicting it disrupts, in [`UNIT_COST`]s. Judging a node reads this and the next of each of its pods,
    /// and following `source` for them would miss the cache.
    pub disruption_cost: i64,
    /// Whether it has a do-not-disrupt annotation, in force or not.
    pub asks_protection: bool,
}

/// What scheduling reads of a pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    pub class: ClassId,
    pub identity: IdentityId,
    pub requests: Amounts,
    pub claims: SmallVec<[PvcId; 2]>,
}

/// What the planner takes a pod for when its node goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mobility {
    /// It needs room elsewhere, unless it is terminating.
    Movable,
    /// It needs room elsewhere even while it terminates.
    Stateful,
    /// It goes with the node.
    Fixed,
    /// It goes with the node, but the planner finds room for it all the same.
    Phantom,
}

impl Pod {
    pub fn metadata(&self) -> &ObjectMeta {
        &self.source.pod.metadata
    }

    pub fn daemon(&self) -> Option<DaemonId> {
        match self.source.role {
            Role::Daemon(daemon) => daemon.map(DaemonId),
            _ => None,
        }
    }

    /// Whether it really goes with its node, whatever the planner thinks.
    pub fn belongs_to_node(&self) -> bool {
        matches!(self.source.role, Role::Daemon(_) | Role::Mirror)
    }

    pub fn is_pending(&self) -> bool {
        self.node.is_none() && !self.gone && !self.terminating
    }

    /// Whether the planner finds it another place when its node goes.
    pub fn is_reschedulable(&self) -> bool {
        self.mobility == Mobility::Stateful || (self.mobility != Mobility::Fixed && !self.terminating)
    }

    /// Where its spec is changed, as `Kind/namespace/name`: its workload, or else itself.
    pub fn workload(&self) -> String {
        self.source.owner.as_ref().map_or_else(|| api::Resource::id(&*self.source.pod), ToString::to_string)
    }

    pub fn priority(&self) -> i32 {
        self.source.pod.spec.priority.unwrap_or(0)
    }
}

impl Model {
    /// Compiles a pod. It counts for nothing until it is bound, which needs [`Model::absorb`] first.
    pub(super) fn push_pod(&mut self, source: Replica) -> PodId {
        let profile = self.compile_profile(&source.pod, matches!(source.role, Role::Daemon(_)));
        let successor = source.successor.clone().filter(|_| !self.quirks.native_owners_only).map(|spec| {
            let next = api::Pod { metadata: source.pod.metadata.clone(), spec, status: Default::default() };
            Box::new(self.compile_profile(&next, false))
        });
        self.push_compiled(source, profile, successor)
    }

    pub(super) fn push_compiled(
        &mut self,
        source: Replica,
        profile: Profile,
        successor: Option<Box<Profile>>,
    ) -> PodId {
        let (mobility, terminating) = (self.mobility_of(&source), source.pod.metadata.is_deleting());
        self.pods.push(Pod {
            disruption_cost: disruption_cost(&source.pod),
            asks_protection: source.pod.metadata.annotations.contains_key(api::keys::DO_NOT_DISRUPT),
            source,
            profile,
            successor,
            node: None,
            mobility,
            terminating,
            gone: false,
            evicted: false,
        });
        (self.pods.len() - 1).into()
    }

    pub(super) fn compile_profile(&mut self, pod: &api::Pod, daemon_pod: bool) -> Profile {
        let meta = &pod.metadata;
        // Replicas are adjacent, and share most of what would otherwise be hashed.
        let last = self.pods.last().filter(|last| !last.evicted && last.metadata().namespace == meta.namespace);
        let twin =
            last.filter(|last| Arc::ptr_eq(&last.source.pod.spec, &pod.spec) && last.source.pod.status == pod.status);
        let shared = twin.filter(|_| !daemon_pod).map(|twin| (twin.profile.class, twin.profile.requests.clone()));
        let same_labels =
            |last: &&Pod| last.metadata().labels.is_clone_of(&meta.labels) || last.metadata().labels == meta.labels;
        let identity = last.filter(same_labels).map(|last| last.profile.identity);
        let identity =
            identity.unwrap_or_else(|| self.topology.identities.intern((meta.namespace.clone(), meta.labels.clone())));
        let (class, requests) = shared.unwrap_or_else(|| {
            (self.class_of(&meta.namespace, &pod.spec, daemon_pod), self.dimensions.requests(&pod.requests()))
        });
        Profile { class, identity, requests, claims: self.claims_of(pod) }
    }

    fn mobility_of(&self, source: &Replica) -> Mobility {
        let owned_by = |api_version: &str, kind: &str| {
            source
                .pod
                .metadata
                .owner_references
                .iter()
                .any(|owner| owner.kind == kind && owner.api_version == api_version)
        };
        match (source.role, self.quirks.native_owners_only) {
            (Role::Mirror, _) | (Role::Daemon(_), false) => Mobility::Fixed,
            (Role::Daemon(_), true) if owned_by("apps/v1", "DaemonSet") => Mobility::Fixed,
            (Role::Daemon(_), true) => Mobility::Phantom,
            (Role::Stateful, native) if !native || owned_by("apps/v1", "StatefulSet") => Mobility::Stateful,
            _ => Mobility::Movable,
        }
    }

    /// Whether every rule treats two pods the same.
    pub fn are_alike(&self, a: &Profile, b: &Profile) -> bool {
        let membership = |profile: &Profile| self.topology.membership_id(profile.identity);
        a.class == b.class && a.requests == b.requests && a.claims == b.claims && membership(a) == membership(b)
    }

    /// Sorts pods into Karpenter's queue order: the largest first, then the oldest, then by UID.
    pub fn sort_queue(&self, pods: &mut [PodId]) {
        let key = |&id: &PodId| {
            let pod = &self.pods[id];
            let born = pod.metadata().creation_timestamp.unwrap_or(Timestamp::MIN).as_second();
            ((-pod.profile.requests.get(CPU), -pod.profile.requests.get(MEMORY), born), pod.metadata(), id)
        };
        let mut keyed: Vec<_> = pods.iter().map(key).collect();
        keyed.sort_by_key(|entry| entry.0);
        for tied in keyed.chunk_by_mut(|a, b| a.0 == b.0) {
            tied.sort_by(|a, b| by_uid(a.1, b.1));
        }
        pods.iter_mut().zip(keyed).for_each(|(slot, entry)| *slot = entry.2);
    }
}

fn disruption_cost(pod: &api::Pod) -> i64 {
    let annotated = pod.metadata.annotations.text(api::keys::DELETION_COST).and_then(|cost| cost.parse::<i32>().ok());
    let priority = pod.spec.priority.unwrap_or(0);
    (UNIT_COST + i64::from(annotated.unwrap_or(0)) + 4 * i64::from(priority)).clamp(0, 10 * UNIT_COST)
}

/// Pods that have no UID yet come first, by namespace and name.
fn by_uid(a: &ObjectMeta, b: &ObjectMeta) -> Ordering {
    a.uid.cmp(&b.uid).then_with(|| a.namespace.cmp(&b.namespace)).then_with(|| a.name.cmp(&b.name))
}
