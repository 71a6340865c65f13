//! From a target to the actions that reach it: launch, move, remove, as many nodes at once as the budgets allow.

use std::collections::VecDeque;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::seat::Seat;
use crate::{
    HashMap,
    api::{DisruptionReason, Money},
    disrupt::{Action, Command, Settled},
    model::{Model, NodeId, PodId},
    plan::Change,
    provision::Engine,
    rules::volumes,
    verify,
};

/// The most nodes that one action removes.
const MOST_AT_ONCE: usize = 100;

/// A target on its way to being reached. Every pod goes straight to its last node.
pub struct Migration<'a> {
    engine: &'a mut Engine,
    settled: &'a mut Settled,
    target: &'a Change,
    /// The id that the target gives its first launch.
    first_new: usize,
    /// The node that each launch has become.
    launched: Vec<Option<NodeId>>,
    moves: HashMap<NodeId, Vec<(PodId, NodeId)>>,
    /// Whether an action was held back by a pool's limits.
    pub hit_limit: bool,
}

impl<'a> Migration<'a> {
    pub fn new(engine: &'a mut Engine, settled: &'a mut Settled, target: &'a Change) -> Self {
        let mut moves = HashMap::<NodeId, Vec<_>>::default();
        for &(pod, to) in &target.placements {
            moves.entry(engine.model.pods[pod].node.expect("a moved pod is running")).or_default().push((pod, to));
        }
        let (first_new, launched) = (engine.model.nodes.len(), vec![None; target.launches.len()]);
        Self { engine, settled, target, first_new, launched, moves, hit_limit: false }
    }

    /// Carries out what holds, and gives the nodes that could not go.
    pub fn run(&mut self, watch: &mut impl FnMut(&Model, &Action)) -> Vec<NodeId> {
        let mut stuck = Vec::new();
        for mut group in self.groups() {
            while !group.is_empty() {
                let batch = self.next_batch(&mut group);
                if !self.remove(&batch, watch) {
                    stuck.extend(batch.into_iter().filter(|node| !self.remove(&[*node], watch)));
                }
            }
        }
        // Other moves may have made way.
        stuck.retain(|node| !self.remove(&[*node], watch));
        stuck
    }

    fn reason(&self, node: NodeId) -> Option<DisruptionReason> {
        self.settled.disruptor.reason_to_remove(&self.engine.model, node)
    }

    /// The nodes that share replacements, in Karpenter's order of reasons. The empty ones go together.
    fn groups(&self) -> Vec<VecDeque<NodeId>> {
        let (removals, empty) = (&self.target.removals, self.first_new + self.launched.len());
        let mut sharing = UnionFind::<usize>::new(empty + 1);
        for node in removals {
            let moves = self.moves.get(node).map_or(&[][..], Vec::as_slice);
            let new = moves.iter().map(|(_, to)| to.index()).filter(|to| *to >= self.first_new);
            new.chain(moves.is_empty().then_some(empty)).for_each(|other| _ = sharing.union(node.index(), other));
        }
        let group = |node: &NodeId| (self.reason(*node).map(|reason| reason as usize), sharing.find(node.index()));
        let sorted = removals.iter().copied().sorted_by_cached_key(group).chunk_by(group);
        sorted.into_iter().map(|(_, nodes)| nodes.collect()).collect()
    }

    fn next_batch(&self, group: &mut VecDeque<NodeId>) -> Vec<NodeId> {
        let mut batch = Vec::from_iter(group.pop_front());
        let Some(reason) = self.reason(batch[0]).filter(|reason| *reason != DisruptionReason::Drifted) else {
            return batch;
        };
        let pool = |node: &NodeId| self.engine.model.nodes[*node].pool;
        while let Some(next) = group.front().filter(|_| batch.len() < MOST_AT_ONCE) {
            let going = batch.iter().filter(|node| pool(node) == pool(next)).count();
            if pool(next).is_none_or(|pool| going >= self.settled.disruptor.allowed(pool, reason)) {
                break;
            }
            batch.extend(group.pop_front());
        }
        batch
    }

    /// Removes some nodes in one action, if every state on the way holds.
    fn remove(&mut self, nodes: &[NodeId], watch: &mut impl FnMut(&Model, &Action)) -> bool {
        let Some(reason) = nodes.iter().map(|node| self.reason(*node)).all_equal_value().ok().flatten() else {
            return false;
        };
        let (mut change, launches) = self.change_for(nodes);
        let model = &mut self.engine.model;
        let kept = model.tentatively(|model| change.evictions.iter().map(|pod| relaxed_now(model, *pod)).collect_vec());
        let Some(placements) = model.tentatively(|model| in_order(model, &change, &kept, &mut self.hit_limit)) else {
            return false;
        };
        change.placements = placements;
        let command = Command { reason, change, saving: Money::ZERO, doomed: None };
        let Some(action) = self.settled.carry_out(self.engine, &command) else { return false };
        launches.into_iter().zip(&action.launched).for_each(|(launch, node)| self.launched[launch] = Some(*node));
        watch(&self.engine.model, &action);
        true
    }

    /// Also gives which of the target's launches it makes.
    fn change_for(&self, nodes: &[NodeId]) -> (Change, Vec<usize>) {
        let (mut change, mut launches) =
            (Change { removals: nodes.to_vec(), ..Change::default() }, crate::IndexSet::default());
        for &(pod, to) in nodes.iter().filter_map(|node| self.moves.get(node)).flatten() {
            let to = to.index().checked_sub(self.first_new).map_or(to, |launch| {
                self.launched[launch]
                    .unwrap_or_else(|| (self.engine.model.nodes.len() + launches.insert_full(launch).0).into())
            });
            change.evictions.push(pod);
            change.placements.push((pod, to));
        }
        change.launches = launches.iter().map(|launch| self.target.launches[*launch].clone()).collect();
        (change, launches.into_iter().collect())
    }
}

/// How many preferences a running pod's successor would give up on the same node.
fn relaxed_now(model: &mut Model, pod: PodId) -> u32 {
    let node = model.pods[pod].node.expect("a moved pod is running");
    model.evict(pod);
    let seat = Seat::of(model, pod, node, None);
    volumes::seat(model, pod, node);
    seat.relaxed
}

/// An order in which every pod is admitted, and gives up no more preferences than it has `kept` so far.
fn in_order(model: &mut Model, change: &Change, kept: &[u32], hit_limit: &mut bool) -> Option<Vec<(PodId, NodeId)>> {
    let is_overdrawn = |model: &Model| {
        let mut limits = change.launches.iter().flat_map(|launch| &model.pools[launch.pool].limits);
        limits.any(|limit| limit.used > limit.limit)
    };
    let was_overdrawn = is_overdrawn(model);
    Change { placements: Vec::new(), ..change.clone() }.apply(model, |_, _, _| {});
    if was_overdrawn || is_overdrawn(model) {
        *hit_limit = true;
        return None;
    }
    let (mut waiting, mut ordered) = (change.placements.iter().zip(kept).collect_vec(), Vec::new());
    while !waiting.is_empty() {
        let placed = ordered.len();
        waiting.retain(|&(&(pod, node), kept)| {
            let lands = verify::admits(model, pod, node).is_ok() && Seat::of(model, pod, node, None).relaxed <= *kept;
            if lands {
                volumes::seat(model, pod, node);
                ordered.push((pod, node));
            }
            !lands
        });
        if ordered.len() == placed {
            return None;
        }
    }
    Some(ordered)
}
