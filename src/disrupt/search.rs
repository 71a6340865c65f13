//! Finding the next command, in Karpenter's order, without asking again what has not changed.

use std::{collections::BTreeSet, hash::BuildHasher};

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use jiff::Timestamp;

use super::{
    allowance::ActiveBudgets,
    drift::drift,
    probe::{Command, Probe},
    standing::{Hold, Standing},
};
use crate::{
    HashSet,
    api::{ConsolidationPolicy, DisruptionReason, Money, condition},
    model::{Budgets, Model, NodeId, PodId, PoolId, ids_of},
    plan::Change,
    provision::Engine,
};

/// The most nodes that one multi-node command removes.
const MOST_AT_ONCE: usize = 101;
/// Up to this many, searching again among all candidates is cheap.
const FEW_AT_ONCE: usize = 8;
/// With this few nodes every failure is tried again after every change, exactly as Karpenter does.
pub(super) const FEW_NODES: usize = 20;

type Ranked = BTreeSet<(u64, NodeId)>;

/// Each node's standing, the candidates in order, and the probes that have failed.
#[derive(Debug)]
pub struct Disruptor {
    pub budgets: Budgets,
    pub(super) nodes: Vec<Entry>,
    pub(super) pools: Vec<Candidates>,
    /// The nodes within their `consolidateAfter`, which take no moved pods.
    pub(super) settling: FixedBitSet,
    /// Pending pods that take part in probes.
    pub bystanders: Vec<PodId>,
    /// Drifted nodes that nothing holds and that have not been tried, those without pods to move first.
    drifted: BTreeSet<(bool, Timestamp, NodeId)>,
    /// Fingerprints of the sets of nodes that could not go together.
    failed_sets: HashSet<u64>,
    /// The nodes of the last multi-node search, if it found nothing.
    fruitless: HashSet<NodeId>,
    /// Halved by each command that cannot be carried out, until one is.
    most_at_once: usize,
    /// Whether the cluster has changed since every failure was last forgotten.
    pub(super) stale: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Entry {
    pub standing: Standing,
    pub drift: Option<String>,
    pub last_pod_event: Option<Timestamp>,
    /// Whether some pod is planned onto it and has not arrived.
    pub nominated: bool,
    /// Its disruption cost when it last failed on its own, if that failure is not forgotten.
    pub failed_at: Option<i64>,
    /// Grows whenever its pods change.
    revision: u32,
    /// How it counts in its pool's totals, if it does: whether towards the budget's total, and whether against it.
    counted: Option<(bool, bool)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Candidates {
    pub budgets: ActiveBudgets,
    /// Its initialized nodes.
    pub total: usize,
    /// Those of them that are not ready, or on their way out.
    pub unavailable: usize,
    price: Money,
    cost: i64,
    empty: Ranked,
    pub underused: Ranked,
    /// Those of `underused` that have not failed on their own.
    pub untried: Ranked,
}

impl Candidates {
    /// How many more nodes may go now.
    pub fn allowed(&self, reason: DisruptionReason) -> usize {
        self.budgets
            .strictest(reason, self.total)
            .map_or(usize::MAX, |(allowed, _)| allowed.saturating_sub(self.unavailable))
    }
}

impl Disruptor {
    pub fn new(model: &Model) -> Self {
        let mut disruptor = Self {
            budgets: Budgets::compile(model),
            nodes: Vec::new(),
            pools: vec![Candidates::default(); model.pools.len()],
            settling: FixedBitSet::new(),
            bystanders: Vec::new(),
            drifted: BTreeSet::new(),
            failed_sets: HashSet::default(),
            fruitless: HashSet::default(),
            most_at_once: MOST_AT_ONCE,
            stale: false,
        };
        disruptor.read_clock(model);
        model.present_nodes().for_each(|node| disruptor.refresh(model, node));
        disruptor.stale = false;
        disruptor
    }

    /// Works out which NodePool budgets are in force. Returns whether that changed.
    pub fn read_clock(&mut self, model: &Model) -> bool {
        let mut changed = false;
        for (candidates, pool) in self.pools.iter_mut().zip(&model.pools) {
            let before = std::mem::replace(&mut candidates.budgets, ActiveBudgets::at(&pool.source, model.now));
            changed |= before != candidates.budgets;
        }
        self.stale |= changed;
        changed
    }

    /// How many more of a pool's nodes may go now.
    pub fn allowed(&self, pool: PoolId, reason: DisruptionReason) -> usize {
        self.pools[pool].allowed(reason)
    }

    /// Why a node may be removed now, if it may.
    pub fn reason_to_remove(&self, model: &Model, node: NodeId) -> Option<DisruptionReason> {
        let (entry, pool) = (&self.nodes[node], model.nodes[node].pool?);
        let drifted = entry.drift.as_ref().map(|_| DisruptionReason::Drifted);
        let mut reasons =
            [Some(DisruptionReason::Empty), drifted, Some(DisruptionReason::Underutilized)].into_iter().flatten();
        reasons.find(|reason| entry.standing.is_free_for(*reason) && self.allowed(pool, *reason) > 0)
    }

    /// Whether a node is within its `consolidateAfter`, and so takes no moved pod.
    pub fn is_settling(&self, node: NodeId) -> bool {
        self.settling.contains(node.index())
    }

    /// What removing a node must save for its pool's policy to allow it. Only `Balanced` asks for anything.
    pub fn least_saving(&self, model: &Model, node: NodeId) -> Money {
        let balanced = |pool: &PoolId| {
            model.pools[*pool].source.spec.disruption.consolidation_policy == ConsolidationPolicy::Balanced
        };
        let Some(pool) = model.nodes[node].pool.filter(balanced).map(|pool| &self.pools[pool]) else {
            return Money::ZERO;
        };
        Money::from_dollars(
            BALANCED_THRESHOLD * pool.price.scaled(self.nodes[node].standing.cost, pool.cost.max(1)).dollars(),
        )
    }

    /// How a node has drifted, if it has.
    pub fn drift_of(&self, node: NodeId) -> Option<&str> {
        self.nodes.get(node.index())?.drift.as_deref()
    }

    pub(super) fn entry(&mut self, model: &Model, id: NodeId) -> &mut Entry {
        while self.nodes.len() <= id.index() {
            self.nodes.push(Entry { drift: drift(model, self.nodes.len().into()), ..Entry::default() });
        }
        &mut self.nodes[id]
    }

    /// Takes in that a node came, went, or has other pods.
    pub fn refresh(&mut self, model: &Model, id: NodeId) {
        self.entry(model, id);
        self.stale = true;
        self.list(model, id, false);
        let (node, entry) = (&model.nodes[id], &mut self.nodes[id]);
        entry.revision += 1;
        entry.counted =
            node.present.then(|| (node.initialized, node.initialized && (node.deleting || !node.is_ready())));
        if node.present {
            entry.standing = Standing::of(model, &self.budgets, id, entry.last_pod_event);
            entry.standing.holds.extend(entry.nominated.then_some(Hold::Nominated));
            self.settling.grow(id.index() + 1);
            self.settling.set(id.index(), entry.standing.holds.iter().any(|hold| matches!(hold, Hold::Settling(_))));
            self.list(model, id, true);
        }
    }

    /// Works out the pod budgets again, and takes in any that now blocks or no longer does.
    pub fn recount_budgets(&mut self, model: &Model) {
        let blocking = |budgets: &Budgets| budgets.all.iter().map(|budget| budget.allowed <= 0).collect_vec();
        let before = blocking(&self.budgets);
        self.budgets.refresh(model);
        if before != blocking(&self.budgets) {
            model.present_nodes().for_each(|node| self.refresh(model, node));
        }
    }

    /// Takes in a change that has been made.
    pub fn absorb(&mut self, model: &Model, change: &Change) {
        self.most_at_once = MOST_AT_ONCE;
        let launched = (model.nodes.len() - change.launches.len()..model.nodes.len()).map(NodeId::from);
        let touched =
            change.placements.iter().map(|(_, node)| *node).chain(change.removals.iter().copied()).chain(launched);
        touched.sorted_unstable().dedup().for_each(|node| self.refresh(model, node));
    }

    /// Enters a node in its pool's totals and queues, or takes it out.
    fn list(&mut self, model: &Model, id: NodeId, listed: bool) {
        let Entry { standing, drift, counted, .. } = &self.nodes[id];
        let (Some(pool), Some((initialized, unavailable))) = (model.nodes[id].pool, *counted) else { return };
        let (pool, by) = (&mut self.pools[pool], if listed { 1 } else { -1 });
        pool.total = pool.total.wrapping_add_signed(by * isize::from(initialized));
        pool.unavailable = pool.unavailable.wrapping_add_signed(by * isize::from(unavailable));
        (pool.price.0, pool.cost) =
            (pool.price.0 + by as i64 * standing.price.0, pool.cost + by as i64 * standing.cost);
        let (empty, underused) =
            (standing.is_free_for(DisruptionReason::Empty), standing.is_free_for(DisruptionReason::Underutilized));
        for (queue, belongs) in
            [(&mut pool.empty, empty), (&mut pool.underused, underused), (&mut pool.untried, underused)]
        {
            toggle(queue, (standing.rank(), id), belongs, listed);
        }
        let since = || condition(&model.nodes[id].claim.as_ref()?.status.conditions, "Drifted")?.last_transition_time;
        let drifted = drift.is_some() && standing.is_free_for(DisruptionReason::Drifted);
        toggle(&mut self.drifted, (standing.has_pods_to_move, since().unwrap_or(Timestamp::MAX), id), drifted, listed);
    }

    /// The next command, or `None` if a search that takes nothing for granted finds none.
    ///
    /// A failed probe is repeated when its nodes' pods change. Anything else could change its answer too, but seldom
    /// does, so that waits until nothing else is left to try.
    pub fn next(&mut self, engine: &mut Engine) -> Option<Command> {
        if self.pools.iter().map(|pool| pool.total).sum::<usize>() <= FEW_NODES {
            self.forget_failures(&engine.model);
        }
        self.search(engine).or_else(|| self.forget_failures(&engine.model).then(|| self.search(engine)).flatten())
    }

    /// Returns whether there was reason to.
    fn forget_failures(&mut self, model: &Model) -> bool {
        if !std::mem::take(&mut self.stale) {
            return false;
        }
        self.failed_sets.clear();
        self.fruitless.clear();
        self.pools.iter_mut().for_each(|pool| pool.untried.clone_from(&pool.underused));
        self.nodes.iter_mut().for_each(|entry| entry.failed_at = None);
        self.requeue_drifted(model);
        true
    }

    fn requeue_drifted(&mut self, model: &Model) {
        for id in ids_of::<NodeId, _>(&self.nodes) {
            if self.nodes[id].drift.is_some() {
                self.list(model, id, false);
                self.list(model, id, true);
            }
        }
    }

    /// The next command among what is likely: no failure is forgotten, and nodes go together only if the first two can.
    pub fn glance(&mut self, engine: &mut Engine) -> Option<Command> {
        let reason = DisruptionReason::Underutilized;
        self.requeue_drifted(&engine.model);
        self.emptiness().or_else(|| self.drift(engine)).or_else(|| {
            let pair = Some(self.within_budgets(reason, |pool| &pool.underused, 2)).filter(|pair| pair.len() == 2);
            let together = pair.and_then(|pair| self.attempt(engine, &pair, reason));
            together.and_then(|_| self.multi_node(engine)).or_else(|| self.single_node(engine))
        })
    }

    /// Takes note that a command could not be carried out, so that it is not found again.
    pub fn give_up(&mut self, command: &Command) {
        if command.change.removals.len() > FEW_AT_ONCE {
            self.most_at_once = command.change.removals.len() / 2;
        }
        self.failed_sets.insert(self.fingerprint(&command.change.removals, command.reason));
    }

    fn search(&mut self, engine: &mut Engine) -> Option<Command> {
        self.emptiness()
            .or_else(|| self.drift(engine))
            .or_else(|| self.multi_node(engine))
            .or_else(|| self.single_node(engine))
    }

    /// The first candidates of all pools that their budgets let go, in order.
    fn within_budgets(&self, reason: DisruptionReason, queue: fn(&Candidates) -> &Ranked, most: usize) -> Vec<NodeId> {
        let pools = self.pools.iter().filter(|pool| !queue(pool).is_empty());
        pools.map(|pool| queue(pool).iter().take(pool.allowed(reason))).kmerge().take(most).map(|it| it.1).collect()
    }

    fn emptiness(&self) -> Option<Command> {
        let removals = self.within_budgets(DisruptionReason::Empty, |pool| &pool.empty, usize::MAX);
        let saving = removals.iter().map(|node| self.nodes[*node].standing.price).sum();
        let change = Some(Change { removals, ..Change::default() }).filter(|change| !change.removals.is_empty())?;
        Some(Command { reason: DisruptionReason::Empty, change, saving, doomed: None })
    }

    fn drift(&mut self, engine: &mut Engine) -> Option<Command> {
        while let Some((.., node)) = self.drifted.pop_first() {
            let pool = engine.model.nodes[node].pool?;
            let command =
                (self.allowed(pool, DisruptionReason::Drifted) > 0).then(|| self.replace_drifted(engine, node, pool));
            if let Some(command) = command.flatten() {
                return Some(command);
            }
        }
        None
    }

    /// A static pool gets a new node for the old one, whatever its pods need.
    fn replace_drifted(&mut self, engine: &mut Engine, node: NodeId, pool: PoolId) -> Option<Command> {
        if !engine.model.pools[pool].is_static() {
            return self.attempt(engine, &[node], DisruptionReason::Drifted);
        }
        let successor =
            Change { launches: vec![engine.scheduler.static_launch(&engine.model, pool)?], ..Change::default() };
        let mark = engine.model.mark();
        successor.apply(&mut engine.model, |_, _, _| {});
        let found = self.attempt(engine, &[node], DisruptionReason::Drifted);
        engine.model.roll_back(mark);
        found.map(|mut command| {
            command.change.launches.splice(..0, successor.launches);
            command
        })
    }

    /// Binary-searches the prefixes of the candidate order.
    pub fn multi_node(&mut self, engine: &mut Engine) -> Option<Command> {
        let reason = DisruptionReason::Underutilized;
        let nodes = self.within_budgets(reason, |pool| &pool.underused, self.most_at_once);
        // While most of the nodes that a fruitless search had are still in front, it is taken to fail again.
        if 2 * nodes.iter().filter(|node| self.fruitless.contains(node)).count() > nodes.len() {
            return None;
        }
        let (mut low, mut high, mut best) = (1, nodes.len().checked_sub(1)?, None);
        while low <= high {
            let middle = usize::midpoint(low, high);
            match self.attempt(engine, &nodes[..=middle], reason) {
                Some(command) => (best, low) = (Some(command), middle + 1),
                None => high = middle - 1,
            }
        }
        self.fruitless = if best.is_none() { nodes.into_iter().collect() } else { HashSet::default() };
        best
    }

    /// Takes the pools in turn, each giving its best candidate that has not failed.
    fn single_node(&mut self, engine: &mut Engine) -> Option<Command> {
        let reason = DisruptionReason::Underutilized;
        let open = |pool: &PoolId| !self.pools[*pool].untried.is_empty() && self.allowed(*pool, reason) > 0;
        let mut pools = ids_of(&self.pools)
            .filter(open)
            .sorted_by_key(|pool| self.pools[*pool].untried.first().copied())
            .collect_vec();
        while !pools.is_empty() {
            for &pool in &pools {
                let next = self.pools[pool].untried.pop_first();
                if let Some(command) = next.and_then(|(_, node)| self.attempt(engine, &[node], reason)) {
                    return Some(command);
                }
            }
            pools.retain(|pool| !self.pools[*pool].untried.is_empty());
        }
        None
    }

    fn attempt(&mut self, engine: &mut Engine, nodes: &[NodeId], reason: DisruptionReason) -> Option<Command> {
        let fingerprint = self.fingerprint(nodes, reason);
        if self.failed_sets.contains(&fingerprint) {
            return None;
        }
        let found = self.probe(&engine.model, nodes, reason).run(&mut engine.model, &mut engine.scheduler).ok();
        let approved = found.filter(|command| self.unbalanced(&engine.model, command).is_none());
        if approved.is_none() && nodes.len() > 1 {
            self.failed_sets.insert(fingerprint);
        }
        approved
    }

    pub(super) fn probe<'a>(&'a self, model: &Model, nodes: &'a [NodeId], reason: DisruptionReason) -> Probe<'a> {
        let spot_to_spot = model.settings().gates.spot_to_spot_consolidation;
        Probe { nodes, reason, bystanders: &self.bystanders, settling: &self.settling, spot_to_spot }
    }

    fn fingerprint(&self, nodes: &[NodeId], reason: DisruptionReason) -> u64 {
        let hasher = foldhash::quality::FixedState::default();
        nodes
            .iter()
            .fold(reason as u64, |sum, node| sum.wrapping_add(hasher.hash_one((node, self.nodes[*node].revision))))
    }

    /// A `Balanced` pool for which the command disrupts more than it saves, and its score there.
    pub(super) fn unbalanced(&self, model: &Model, command: &Command) -> Option<(PoolId, f64)> {
        let removals = &command.change.removals;
        let balanced = |pool: &PoolId| {
            model.pools[*pool].source.spec.disruption.consolidation_policy == ConsolidationPolicy::Balanced
        };
        let pools = removals.iter().filter_map(|node| model.nodes[*node].pool).filter(balanced);
        let mut scores =
            pools.filter(|_| command.reason == DisruptionReason::Underutilized).sorted().dedup().map(|pool| {
                let standings = |only: Option<PoolId>| {
                    let nodes = removals.iter().filter(move |node| only.is_none() || model.nodes[**node].pool == only);
                    nodes.map(|node| &self.nodes[*node].standing)
                };
                let price = |only| standings(only).map(|it| it.price).sum::<Money>().dollars();
                let saving = command.saving.dollars() * (price(Some(pool)) / price(None));
                let disruption =
                    standings(Some(pool)).map(|it| it.cost).sum::<i64>() as f64 / self.pools[pool].cost as f64;
                (pool, (saving / self.pools[pool].price.dollars() / disruption).max(0.0))
            });
        scores.find(|(_, score)| *score < BALANCED_THRESHOLD)
    }
}

/// The share of a pool's price that a command must save for each share of its disruption cost.
pub(super) const BALANCED_THRESHOLD: f64 = 0.5;

fn toggle<T: Ord>(queue: &mut BTreeSet<T>, entry: T, belongs: bool, listed: bool) {
    if belongs && listed {
        queue.insert(entry);
    } else if belongs {
        queue.remove(&entry);
    }
}
