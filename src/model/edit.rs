//! The edits through which the model changes. Each can be undone.

use smallvec::smallvec;

use super::{
    Binding, Domain, Key, MenuId, Model, Node, NodeId, PodId, Profile, PvcId, Requirement, ReservationId, TallyId,
    Terms, VolumeScope, pool::charge,
};
use crate::{api::Money, workload::Replica};

/// A point that the model can be taken back to.
#[derive(Debug)]
#[must_use = "roll back to a mark, or keep what was done since"]
pub struct Mark(usize);

#[derive(Clone, Debug, Default)]
pub(super) struct Journal {
    entries: Vec<Undo>,
    /// Edits are written down only while a mark is open.
    open_marks: u32,
    /// Nodes whose room may have changed since somebody last asked.
    touched: Vec<NodeId>,
    is_touched: Vec<bool>,
}

#[derive(Clone, Debug)]
enum Undo {
    Bound(PodId),
    Unbound(PodId, NodeId),
    Flagged { pod: PodId, terminating: bool, gone: bool, evicted: bool },
    Succeeded(PodId, Box<Profile>),
    PodAdded,
    NodeAdded,
    NodeRemoved(NodeId),
    Doomed(NodeId, bool),
    Counted(TallyId, Domain, i32),
    Mounted(PvcId, NodeId),
    Rebound(PvcId, Box<Binding>),
    Reserved(ReservationId, u32),
    Offered { menu: MenuId, offering: usize, available: bool, price: Money, cost: Money },
}

impl Model {
    pub fn mark(&mut self) -> Mark {
        self.journal.open_marks += 1;
        Mark(self.journal.entries.len())
    }

    /// Undoes every edit since the mark.
    pub fn roll_back(&mut self, mark: Mark) {
        let open = std::mem::take(&mut self.journal.open_marks);
        while self.journal.entries.len() > mark.0 {
            let entry = self.journal.entries.pop().expect("not empty");
            self.undo(entry);
        }
        self.journal.open_marks = open - 1;
    }

    /// Lets the edits since the mark stand.
    pub fn keep(&mut self, _mark: Mark) {
        self.journal.open_marks -= 1;
        if self.journal.open_marks == 0 {
            self.journal.entries.clear();
        }
    }

    /// Runs `probe`, then undoes what it did.
    pub fn tentatively<T>(&mut self, probe: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.mark();
        let answer = probe(self);
        self.roll_back(mark);
        answer
    }

    fn note(&mut self, entry: Undo) {
        if self.journal.open_marks > 0 {
            self.journal.entries.push(entry);
        }
    }

    fn undo(&mut self, entry: Undo) {
        match entry {
            Undo::Bound(pod) => self.unbind(pod),
            Undo::Unbound(pod, node) => self.bind(pod, node),
            Undo::Flagged { pod, terminating, gone, evicted } => {
                let pod = &mut self.pods[pod];
                (pod.terminating, pod.gone, pod.evicted) = (terminating, gone, evicted);
            }
            Undo::Succeeded(pod, former) => {
                let pod = &mut self.pods[pod];
                pod.successor = Some(Box::new(std::mem::replace(&mut pod.profile, *former)));
            }
            Undo::PodAdded => drop(self.pods.pop()),
            Undo::NodeAdded => {
                self.set_present((self.nodes.len() - 1).into(), false);
                let node = self.nodes.pop().expect("was added");
                self.node_by_name.remove(node.name());
            }
            Undo::NodeRemoved(node) => self.set_present(node, true),
            Undo::Doomed(node, deleting) => self.set_deleting(node, deleting),
            Undo::Counted(tally, domain, by) => self.topology.tallies[tally].shift(domain, -by),
            Undo::Mounted(claim, host) => drop(self.storage.shift_mount(claim, host, false)),
            Undo::Rebound(claim, binding) => self.rebind(claim, *binding),
            Undo::Reserved(reservation, left) => self.set_reservation(reservation, left),
            Undo::Offered { menu, offering, available, price, cost } => {
                self.set_offering(menu, offering, available, price, cost)
            }
        }
    }

    pub fn bind(&mut self, pod: PodId, node: NodeId) {
        debug_assert!(self.pods[pod].node.is_none());
        self.pods[pod].node = Some(node);
        let (profile, host) = (&self.pods[pod].profile, &mut self.nodes[node]);
        host.pods.push(pod);
        host.used.add(&profile.requests);
        host.ports.extend(self.classes[profile.class].ports.iter().map(|port| (port.clone(), pod)));
        self.shift_presence(pod, node, 1);
        self.note(Undo::Bound(pod));
    }

    pub fn unbind(&mut self, pod: PodId) {
        let Some(node) = self.pods[pod].node.take() else { return };
        let host = &mut self.nodes[node];
        let position = host.pods.iter().rposition(|bound| *bound == pod).expect("a bound pod is on its node");
        host.pods.swap_remove(position);
        host.used.subtract(&self.pods[pod].profile.requests);
        host.ports.retain(|(_, holder)| *holder != pod);
        self.shift_presence(pod, node, -1);
        self.note(Undo::Unbound(pod, node));
    }

    fn shift_presence(&mut self, pod: PodId, node: NodeId, by: i32) {
        for &claim in &self.pods[pod].profile.claims {
            if let Some(dimension) = self.storage.shift_mount(claim, node, by > 0) {
                self.nodes[node].used.bump(dimension, by.into());
            }
        }
        self.shift_tallies(pod, node, by, TallyId(0));
        self.touch(node);
    }

    fn flag(&mut self, id: PodId, change: impl FnOnce(&mut super::Pod)) {
        let pod = &mut self.pods[id];
        let entry = Undo::Flagged { pod: id, terminating: pod.terminating, gone: pod.gone, evicted: pod.evicted };
        change(pod);
        self.note(entry);
    }

    /// Takes a pod off its node and leaves its successor pending.
    pub fn evict(&mut self, id: PodId) {
        self.unbind(id);
        self.flag(id, |pod| (pod.terminating, pod.evicted) = (false, true));
        if let Some(next) = self.pods[id].successor.take() {
            let former = std::mem::replace(&mut self.pods[id].profile, *next);
            self.note(Undo::Succeeded(id, Box::new(former)));
        }
        for index in 0..self.pods[id].profile.claims.len() {
            let claim = self.pods[id].profile.claims[index];
            if self.storage.claims[claim].disposable && self.storage.claims[claim].class.is_some() {
                self.rebind(claim, Binding::Unbound);
            }
        }
    }

    /// Starts a bound pod's termination: it holds its room, but no longer counts in any topology.
    pub fn terminate(&mut self, pod: PodId) {
        let node = self.pods[pod].node;
        self.unbind(pod);
        self.flag(pod, |pod| pod.terminating = true);
        node.into_iter().for_each(|node| self.bind(pod, node));
    }

    pub fn delete_pod(&mut self, pod: PodId) {
        self.unbind(pod);
        self.flag(pod, |pod| pod.gone = true);
    }

    /// Adds pending pods, and the claims that their controllers create for them.
    pub fn add_pods(
        &mut self,
        pods: impl IntoIterator<Item = Replica>,
        claims: impl IntoIterator<Item = std::sync::Arc<crate::api::PersistentVolumeClaim>>,
    ) -> Vec<PodId> {
        for claim in claims {
            self.add_claim(claim, true);
        }
        let ids: Vec<PodId> = pods.into_iter().map(|pod| self.push_pod(pod)).collect();
        ids.iter().for_each(|_| self.note_pod_added());
        self.absorb();
        ids
    }

    pub(super) fn note_pod_added(&mut self) {
        self.note(Undo::PodAdded);
    }

    pub(super) fn add_node(&mut self, node: Node) -> NodeId {
        let id = self.nodes.len().into();
        self.node_by_name.insert(node.name().clone(), id);
        self.nodes.push(node);
        self.file_node(id);
        self.set_present(id, true);
        self.note(Undo::NodeAdded);
        id
    }

    /// Takes a node out of the cluster. Its pods stay bound to it until they are evicted or deleted.
    pub fn remove_node(&mut self, node: NodeId) {
        if self.nodes[node].present {
            self.set_present(node, false);
            self.note(Undo::NodeRemoved(node));
        }
    }

    /// Marks a present node as on its way out, so that it takes no pods and no longer counts against its pool's limits.
    pub fn set_deleting(&mut self, node: NodeId, deleting: bool) {
        self.set_present(node, false);
        let former = std::mem::replace(&mut self.nodes[node].deleting, deleting);
        self.set_present(node, true);
        self.note(Undo::Doomed(node, former));
    }

    fn set_present(&mut self, id: NodeId, present: bool) {
        self.nodes[id].present = present;
        let node = &self.nodes[id];
        for limit in node.pool.filter(|_| !node.deleting).map(|pool| &mut self.pools[pool].limits).into_iter().flatten()
        {
            let charge = charge(&limit.resource, node.capacity());
            limit.used = if present { limit.used + charge } else { limit.used - charge };
        }
        self.shift_censuses(id, if present { 1 } else { -1 });
        self.touch(id);
    }

    /// Counts a pod on a node that is not decided yet, or leaves one out of a count.
    pub fn count(&mut self, tally: TallyId, domain: Domain, by: i32) {
        self.topology.tallies[tally].shift(domain, by);
        self.note(Undo::Counted(tally, domain, by));
    }

    /// Mounts a claim on a node that is not decided yet.
    pub fn mount(&mut self, claim: PvcId, host: NodeId) {
        self.storage.shift_mount(claim, host, true);
        self.note(Undo::Mounted(claim, host));
    }

    pub fn rebind(&mut self, claim: PvcId, binding: Binding) {
        let former = std::mem::replace(&mut self.storage.claims[claim].binding, binding.clone());
        for (binding, taken) in [(&former, false), (&binding, true)] {
            if let Binding::Volume(volume) = binding {
                self.storage.volumes[*volume].taken = taken;
            }
        }
        self.note(Undo::Rebound(claim, Box::new(former)));
    }

    /// Gives an unbound claim a new volume, on a node of which `label` tells what is known.
    pub fn provision(&mut self, claim: PvcId, label: impl Fn(&Self, Key) -> Option<super::Value>) {
        let Some(class) = self.storage.claims[claim].class.map(|class| &self.storage.classes[class]) else { return };
        let key = match class.scope {
            Some(VolumeScope::Node) => Some(Key::HOSTNAME),
            Some(VolumeScope::Zone) => Some(Key::ZONE),
            _ => None,
        };
        let reach: Terms = match key.and_then(|key| Some(Requirement::one_of(key, [label(self, key)?]))) {
            Some(here) => smallvec![self.terms.intern(here.into())],
            None => class.allowed.clone(),
        };
        self.rebind(claim, Binding::Provisioned(reach));
    }

    /// Sets how many more nodes a reservation can launch.
    pub fn set_reservation(&mut self, reservation: ReservationId, left: u32) {
        let former = std::mem::replace(&mut self.reservations[reservation.index()].left, left);
        self.supply_version += u64::from((former == 0) != (left == 0));
        self.note(Undo::Reserved(reservation, former));
    }

    /// Sets whether an offering can be had, the price that Karpenter decides by, and what is billed.
    pub fn set_offering(&mut self, menu: MenuId, offering: usize, available: bool, price: Money, cost: Money) {
        let (target, index) = (&mut self.menus[menu], offering);
        let was = &mut target.offerings[index];
        let entry =
            Undo::Offered { menu, offering, available: target.available[index], price: was.price, cost: was.cost };
        (was.price, was.cost) = (price, cost);
        target.available.set(index, available && target.listed[index]);
        self.supply_version += 1;
        self.note(entry);
    }

    /// Tells whoever indexes the nodes to look at this one again.
    pub fn touch(&mut self, node: NodeId) {
        let journal = &mut self.journal;
        if journal.is_touched.len() <= node.index() {
            journal.is_touched.resize(node.index() + 1, false);
        }
        if !std::mem::replace(&mut journal.is_touched[node], true) {
            journal.touched.push(node);
        }
    }

    /// A node whose room may have changed since it was last returned. It may no longer exist.
    pub fn pop_touched(&mut self) -> Option<NodeId> {
        self.journal.touched.pop().inspect(|node| self.journal.is_touched[*node] = false)
    }
}
