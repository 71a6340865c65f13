//! kube-scheduler: its queue, its sample of the nodes that pass the filters, and preemption.

use std::{cmp::Reverse, collections::BTreeSet};

use itertools::Itertools;
use rand::rngs::StdRng;

use super::world::World;
use crate::{
    HashMap, IndexSet,
    model::{CPU, ClassId, MEMORY, Model, NodeId, PodId, Preferences},
    rules::{Needs, preemption},
    wording::{count, list},
    workload::Role,
};

/// kube-scheduler looks for at least this many nodes, to score or to preempt on.
const FEWEST_NODES: usize = 100;

#[derive(Debug)]
pub struct Queue {
    /// Every pod without a node.
    pub waiting: IndexSet<PodId>,
    /// Those of them that have not been tried.
    fresh: Vec<PodId>,
    /// Those that are daemons', by their node.
    daemons: BTreeSet<(NodeId, PodId)>,
    /// The nodes that take pods, in order.
    open: Vec<NodeId>,
    /// Those of them that have gained room since the waiting pods were tried.
    roomier: BTreeSet<NodeId>,
    /// Whether pods or nodes came or went since then, which can open any node to a pod that counts its neighbours.
    pub counts_shifted: bool,
    /// No pod has had a lower one.
    pub lowest_priority: i32,
    /// Where among the nodes the next search starts.
    cursor: usize,
    pub preferences: HashMap<ClassId, Preferences>,
    /// Chooses among nodes of equal score.
    pub ties: StdRng,
}

impl Queue {
    pub fn new(ties: StdRng) -> Self {
        let (waiting, fresh, daemons, open, roomier, preferences) = Default::default();
        let lowest_priority = i32::MAX;
        Self {
            waiting,
            fresh,
            daemons,
            open,
            roomier,
            counts_shifted: false,
            lowest_priority,
            cursor: 0,
            preferences,
            ties,
        }
    }

    pub fn is_quiet(&self) -> bool {
        self.fresh.is_empty() && self.roomier.is_empty() && !self.counts_shifted
    }

    pub fn set_open(&mut self, node: NodeId, open: bool) {
        match self.open.binary_search(&node) {
            Err(at) if open => self.open.insert(at, node),
            Ok(at) if !open => _ = self.open.remove(at),
            _ => {}
        }
        self.note_room(node);
    }

    fn is_open(&self, node: NodeId) -> bool {
        self.open.binary_search(&node).is_ok()
    }

    pub fn note_room(&mut self, node: NodeId) {
        self.roomier.insert(node);
    }

    /// The daemon pods that wait for a node.
    pub fn daemons_for(&self, node: NodeId) -> impl Iterator<Item = PodId> {
        self.daemons.range((node, PodId(0))..=(node, PodId(u32::MAX))).map(|(_, pod)| *pod)
    }
}

/// Whether something on one node can change what another says to the pod.
fn looks_around(model: &Model, pod: PodId) -> bool {
    let profile = &model.pods[pod].profile;
    !profile.claims.is_empty()
        || !model.classes[profile.class].hard_topology().is_empty()
        || !model.topology.membership(profile.identity).repelled_by.is_empty()
}

impl World<'_> {
    pub fn enqueue(&mut self, pod: PodId) {
        self.queue.waiting.insert(pod);
        self.queue.fresh.push(pod);
        self.queue.daemons.extend(self.pods[pod].home.map(|home| (home, pod)));
        self.meter.pending += u64::from(self.truth().pods[pod].source.role != Role::Buffer);
    }

    pub fn dequeue(&mut self, pod: PodId) {
        self.queue.waiting.swap_remove(&pod);
        self.pods[pod].home.into_iter().for_each(|home| _ = self.queue.daemons.remove(&(home, pod)));
        self.stop_preempting(pod);
        self.promise(pod, None);
        if self.truth().pods[pod].source.role != Role::Buffer {
            self.meter.pending -= 1;
            let longest = &mut self.meter.totals.longest_pending_seconds;
            *longest = (*longest).max((self.now - self.pods[pod].since) as u64);
        }
    }

    /// Tries the new pods, and those for which something may have changed.
    pub fn schedule(&mut self) {
        let (queue, model) = (&mut self.queue, self.engine.truth());
        let roomier = std::mem::take(&mut queue.roomier).into_iter().filter(|node| queue.is_open(*node)).collect_vec();
        let (mut pods, shifted) = (std::mem::take(&mut queue.fresh), std::mem::take(&mut queue.counts_shifted));
        pods.retain(|pod| queue.waiting.contains(pod));
        if shifted || !roomier.is_empty() {
            let concerned = |pod: &PodId| self.pods[*pod].tried && (!roomier.is_empty() || looks_around(model, *pod));
            pods.extend(queue.waiting.iter().copied().filter(concerned));
        }
        // Daemons tolerate a node that is not ready, so they are there before anybody else.
        pods.sort_by_cached_key(|&id| {
            let (pod, state) = (&model.pods[id], &self.pods[id]);
            let size = (pod.profile.requests.get(CPU), pod.profile.requests.get(MEMORY));
            (state.home.is_none(), Reverse(pod.priority()), state.since, Reverse(size), id)
        });
        let mut last_failed = None;
        for pod in pods {
            let twin_failed = last_failed.is_some_and(|failed| self.are_twins(pod, failed));
            last_failed = (twin_failed || !self.try_pod(pod, &roomier)).then_some(pod);
            if last_failed.is_some() && !std::mem::replace(&mut self.pods[pod].tried, true) {
                self.turned_down(pod);
            }
        }
    }

    fn are_twins(&self, a: PodId, b: PodId) -> bool {
        let (model, state) =
            (self.truth(), |pod: PodId| (self.pods[pod].home, self.pods[pod].tried, self.pods[pod].preempting));
        state(a) == state(b)
            && model.pods[a].priority() == model.pods[b].priority()
            && model.are_alike(&model.pods[a].profile, &model.pods[b].profile)
    }

    /// Binds a pod, or starts to make room for it. Returns whether it did either.
    fn try_pod(&mut self, pod: PodId, roomier: &[NodeId]) -> bool {
        let (model, state) = (self.truth(), &self.pods[pod]);
        if model.classes[model.pods[pod].profile.class].unplaceable.is_some() {
            return false;
        }
        let home = state.home.filter(|home| self.queue.is_open(*home));
        let only = match state.home {
            Some(_) => Some(home.as_slice()),
            None => (state.tried && !looks_around(model, pod)).then_some(roomier),
        };
        let feasible = self.feasible(pod, only);
        match self.best_of(pod, &feasible) {
            Some(node) => self.bind(pod, node),
            None => return self.preempt(pod, only),
        }
        true
    }

    /// Nodes that pass the filters. In a large cluster, only a share of them, taken in turn.
    fn feasible(&mut self, pod: PodId, only: Option<&[NodeId]>) -> Vec<NodeId> {
        let needs = Needs::of_scheduler(self.engine.truth_mut(), pod);
        let (model, nodes) = (self.engine.truth(), only.unwrap_or(&self.queue.open));
        let enough = FEWEST_NODES.max(nodes.len() * 50usize.saturating_sub(nodes.len() / 125).max(5) / 100);
        let (before, after) = nodes.split_at(self.queue.cursor.checked_rem(nodes.len()).unwrap_or(0));
        let (requests, mut asked) = (&model.pods[pod].profile.requests, 0);
        let passes = |id: &NodeId| {
            asked += 1;
            let node = &model.nodes[*id];
            let has = |it| requests.get(it) == 0 || requests.get(it) <= node.allocatable.get(it) - node.used.get(it);
            has(CPU) && has(MEMORY) && !self.is_cleared_for_another(*id, pod) && needs.check(model, *id).is_ok()
        };
        let found = after.iter().chain(before).copied().filter(passes).take(enough).collect();
        self.queue.cursor = self.queue.cursor.wrapping_add(asked);
        found
    }

    /// Whether the node's room is being freed for a pod of higher priority.
    fn is_cleared_for_another(&self, node: NodeId, pod: PodId) -> bool {
        let priority = |pod: PodId| self.truth().pods[pod].priority();
        self.nodes[node].cleared_for.iter().any(|other| priority(*other) > priority(pod))
    }

    /// Gives up the room that a pod was waiting for. Returns whether there was any.
    pub fn stop_preempting(&mut self, pod: PodId) -> bool {
        let Some(node) = self.pods[pod].preempting.take() else { return false };
        self.nodes[node].cleared_for.retain(|other| *other != pod);
        self.queue.note_room(node);
        true
    }

    /// Deletes pods of lower priority on the node where that hurts least. Returns whether there is one.
    fn preempt(&mut self, pod: PodId, only: Option<&[NodeId]>) -> bool {
        let (model, priority) = (self.truth(), self.truth().pods[pod].priority());
        let lower =
            |node: NodeId| model.nodes[node].pods.iter().filter(move |it| model.pods[**it].priority() < priority);
        let awaited = self.pods[pod].preempting.filter(|node| self.queue.is_open(*node));
        if priority <= self.queue.lowest_priority
            || awaited.is_some_and(|node| lower(node).any(|it| model.pods[*it].terminating))
        {
            return false;
        }
        let nodes =
            only.unwrap_or(&self.queue.open).iter().copied().filter(|node| lower(*node).next().is_some()).collect_vec();
        let options = nodes.into_iter().filter_map(|node| Some((node, self.victims(pod, node)?)));
        let (options, model) = (options.take(FEWEST_NODES).collect_vec(), self.truth());
        let harm = |(_, victims): &(NodeId, Vec<PodId>)| {
            let priorities = || victims.iter().map(|victim| i64::from(model.pods[*victim].priority()));
            (priorities().max(), victims.len(), priorities().sum::<i64>())
        };
        let chosen = options.into_iter().min_by_key(harm);
        if self.stop_preempting(pod) {
            self.batch.trigger(self.now);
        }
        let Some((node, victims)) = chosen else { return false };
        self.nodes[node].cleared_for.push(pod);
        (self.pods[pod].preempting, self.pods[pod].tried) = (Some(node), true);
        self.make_way(pod, node, victims);
        true
    }

    /// The pods that must go for this one, besides those that others have already made way for.
    fn victims(&mut self, pod: PodId, node: NodeId) -> Option<Vec<PodId>> {
        let ahead = self.nodes[node].cleared_for.iter().copied().filter(|other| *other != pod).collect_vec();
        self.engine.truth_mut().tentatively(|model| {
            ahead.iter().for_each(|other| model.bind(*other, node));
            preemption::victims(model, pod, node)
                .filter(|victims| !victims.is_empty() && victims.iter().all(|it| !ahead.contains(it)))
        })
    }

    fn make_way(&mut self, pod: PodId, node: NodeId, mut victims: Vec<PodId>) {
        let model = self.truth();
        victims.retain(|victim| !model.pods[*victim].terminating);
        let real = victims.iter().map(|victim| &model.pods[*victim]).filter(|it| it.source.role != Role::Buffer);
        let names = real.map(|it| it.metadata().path()).collect_vec();
        if !names.is_empty() {
            let (pods, node) = (count(names.len(), "pod"), model.nodes[node].name());
            let detail = format!("takes the place of {pods} on {node}: {}", list(&names, 3));
            self.record("Preempted", model.pods[pod].metadata().path(), detail);
        }
        self.meter.totals.preemptions += names.len() as u64;
        victims.into_iter().for_each(|victim| self.terminate(victim));
    }
}
