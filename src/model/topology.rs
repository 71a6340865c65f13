//! How many pods and nodes each topology domain has, kept up to date by every edit.

use smallvec::SmallVec;

use super::{
    FilterId, Group, GroupId, IdentityId, Interner, Key, Matcher, MembershipId, Model, Node, NodeId, NodeLabels, PodId,
    Selector, TaintsId, TallyId, Terms, TolerationsId, Value, census::Censuses,
};
use crate::{
    HashMap,
    api::{Labels, Str},
};

/// Which nodes a spread constraint looks at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeFilter {
    /// Empty lets every node in.
    pub terms: Terms,
    /// Set if nodes with other taints are left out.
    pub tolerations: Option<TolerationsId>,
}

impl FilterId {
    pub const ALL_NODES: Self = Self(0);
}

/// Which pods a tally counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counted {
    /// Those that its selector matches.
    Selected,
    /// The same, for an anti-affinity.
    Shunned,
    /// Those with a required anti-affinity to its selector.
    Repelling,
}

/// A count of pods in each domain of a key.
#[derive(Clone, Debug)]
pub struct Tally {
    pub key: Key,
    pub filter: FilterId,
    pub counted: Counted,
    pub total: u32,
    /// By value, unless the key is the hostname.
    by_value: SmallVec<[u32; 4]>,
    by_host: HashMap<NodeId, u32>,
}

/// Where a pod counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Host(NodeId),
    Value(Value),
}

impl Tally {
    pub fn count(&self, domain: Domain) -> u32 {
        match domain {
            Domain::Host(host) => self.by_host.get(&host).copied().unwrap_or(0),
            Domain::Value(value) => self.by_value.get(value.index()).copied().unwrap_or(0),
        }
    }

    /// The values with at least one pod.
    pub fn occupied(&self) -> impl Iterator<Item = Value> {
        self.by_value.iter().enumerate().filter(|(_, count)| **count > 0).map(|(index, _)| index.into())
    }

    /// The hosts with at least one pod, in no order.
    pub fn hosts(&self) -> impl ExactSizeIterator<Item = (NodeId, u32)> {
        self.by_host.iter().map(|(host, count)| (*host, *count))
    }

    pub(super) fn shift(&mut self, domain: Domain, by: i32) {
        self.total = self.total.wrapping_add_signed(by);
        match domain {
            Domain::Value(value) => shift_at(&mut self.by_value, value, by),
            Domain::Host(host) => {
                let count = self.by_host.entry(host).or_default();
                *count = count.wrapping_add_signed(by);
                if *count == 0 {
                    self.by_host.remove(&host);
                }
            }
        }
    }
}

pub(super) fn shift_at(counts: &mut SmallVec<[u32; 4]>, value: Value, by: i32) {
    if counts.len() <= value.index() {
        counts.resize(value.index() + 1, 0);
    }
    counts[value.index()] = counts[value.index()].wrapping_add_signed(by);
}

/// The tallies that a pod's namespace and labels put it in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Membership {
    pub counted_in: SmallVec<[TallyId; 4]>,
    /// Tallies of pods whose anti-affinity selects this one.
    pub repelled_by: SmallVec<[TallyId; 2]>,
}

#[derive(Clone, Debug, Default)]
pub struct Topology {
    pub filters: Interner<NodeFilter>,
    pub tallies: Vec<Tally>,
    pub memberships: Interner<Membership>,
    /// Each tally's selector, under its id.
    pub selectors: Matcher,
    /// A pod's namespace and labels.
    pub identities: Interner<(Str, Labels)>,
    membership_of: Vec<MembershipId>,
    tally_ids: HashMap<(Key, FilterId, Counted, Selector, Option<GroupId>), TallyId>,
    pub groups: Interner<Group>,
    /// For each tally of repelling pods, the tolerations of the first of them.
    pub first_repellers: HashMap<TallyId, TolerationsId>,
    /// How many tallies `membership_of` and the counts already reflect.
    matched: usize,
    pub census_keys: Interner<(Key, FilterId)>,
    pub(super) censuses: Censuses,
}

impl Topology {
    pub(super) fn tally(
        &mut self,
        key: Key,
        filter: FilterId,
        counted: Counted,
        selector: Selector,
        group: Option<GroupId>,
    ) -> TallyId {
        *self.tally_ids.entry((key, filter, counted, selector, group)).or_insert_with_key(|(.., selector, _)| {
            self.selectors.add(selector.clone());
            let (by_value, by_host) = Default::default();
            self.tallies.push(Tally { key, filter, counted, total: 0, by_value, by_host });
            (self.tallies.len() - 1).into()
        })
    }

    pub fn membership_id(&self, identity: IdentityId) -> MembershipId {
        self.membership_of[identity]
    }

    pub fn membership(&self, identity: IdentityId) -> &Membership {
        &self.memberships[self.membership_id(identity)]
    }
}

impl Model {
    /// Matches new identities and new selectors, and counts the bound pods in the new tallies.
    pub(super) fn match_identities(&mut self) {
        let topology = &mut self.topology;
        let first_new = TallyId::from(std::mem::replace(&mut topology.matched, topology.tallies.len()));
        let grown = first_new.index() < topology.tallies.len();
        if grown {
            topology.membership_of.clear();
        }
        for (namespace, labels) in topology.identities.iter().skip(topology.membership_of.len()) {
            let mut membership = Membership::default();
            for tally in topology.selectors.matching(namespace, labels).into_iter().map(TallyId) {
                match topology.tallies[tally].counted {
                    Counted::Selected | Counted::Shunned => membership.counted_in.push(tally),
                    Counted::Repelling => membership.repelled_by.push(tally),
                }
            }
            topology.membership_of.push(topology.memberships.intern(membership));
        }
        if grown && !self.nodes.is_empty() {
            for pod in super::ids_of::<PodId, _>(&self.pods) {
                if let Some(node) = self.pods[pod].node {
                    self.shift_tallies(pod, node, 1, first_new);
                }
            }
        }
    }

    /// Every tally that counts this pod where it runs.
    pub fn tallies_of(&self, profile: &super::Profile) -> impl Iterator<Item = TallyId> {
        let selected = &self.topology.membership(profile.identity).counted_in;
        selected.iter().chain(&self.classes[profile.class].repels).copied()
    }

    pub(super) fn shift_tallies(&mut self, pod: PodId, host: NodeId, by: i32, from: TallyId) {
        let (pod, node) = (&self.pods[pod], &self.nodes[host]);
        if pod.terminating && !self.quirks.terminating_pods_repel {
            return;
        }
        let mut shifts = SmallVec::<[(TallyId, Domain); 4]>::new();
        for id in self.tallies_of(&pod.profile).filter(|id| *id >= from) {
            let tally = &self.topology.tallies[id];
            let counts = !pod.terminating || tally.counted == Counted::Repelling;
            if let Some(domain) = node.domain(host, tally.key).filter(|_| counts && self.passes(node, tally.filter)) {
                shifts.push((id, domain));
            }
        }
        for (tally, domain) in shifts {
            self.topology.tallies[tally].shift(domain, by);
        }
    }

    pub fn passes(&self, node: &Node, filter: FilterId) -> bool {
        self.labels_pass(node.taints, &node.labels, filter)
    }

    pub(super) fn labels_pass(&self, taints: TaintsId, labels: &NodeLabels, filter: FilterId) -> bool {
        if filter == FilterId::ALL_NODES {
            return true;
        }
        let filter = &self.topology.filters[filter];
        // Karpenter holds `PreferNoSchedule` against a node here; kube-scheduler does not.
        let tolerated = |tolerations| self.untolerated(taints, tolerations, self.quirks.nominal_domains).is_none();
        filter.tolerations.is_none_or(tolerated)
            && (filter.terms.is_empty() || self.labels_meet_any(labels, &filter.terms))
    }
}
