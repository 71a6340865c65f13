//! Where the pods of a running cluster should end up, for more and more evictions.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rayon::prelude::*;

use super::{
    items::{Bundler, unbound_claims},
    offers::{Source, added_cost, charges},
    problem::Problem,
    progress::Progress,
    provision::{change_of, work_for},
    search::{Churn, Search},
    seat::Seat,
    size::Size,
};
use crate::{
    HashMap,
    api::{DisruptionReason, Money},
    disrupt::Disruptor,
    model::{Key, Model, NodeId, PodId},
    plan::Change,
    rules::Rejection,
    verify,
};

/// What an eviction must save at each stage, in multiples of what an average pod costs.
const TOLLS: [f64; 7] = [3.0, 1.5, 0.8, 0.4, 0.2, 0.05, 0.0];

/// The nodes that may go, and the pods that would then move.
#[derive(Clone, Debug)]
pub struct Scope {
    /// Sorted.
    pub nodes: Vec<NodeId>,
    /// Whether what a removed node frees of its pool's limits may be spent.
    pub reuses_limits: bool,
}

pub fn movers(model: &Model, node: NodeId) -> impl Iterator<Item = PodId> {
    model.nodes[node].pods.iter().copied().filter(|pod| model.pods[*pod].is_reschedulable()).sorted_unstable()
}

/// Searches from the cluster as it is after `head_start`, and gives a change for each stage that found more.
pub fn targets(before: &Model, disruptor: &Disruptor, scope: &Scope, head_start: &Change) -> Vec<Change> {
    let moved: HashMap<PodId, NodeId> = head_start.placements.iter().copied().collect();
    let nodes = scope.nodes.iter().chain(&head_start.removals).copied().sorted().dedup().collect_vec();
    let placements =
        nodes.iter().flat_map(|node| movers(before, *node).map(|pod| (pod, *moved.get(&pod).unwrap_or(node))));
    let seating =
        Change { launches: head_start.launches.clone(), placements: placements.collect(), ..Change::default() };
    let (mut model, evictions) = (before.clone(), seating.placements.iter().map(|it| it.0).collect());
    Change { evictions, removals: head_start.removals.clone(), ..Change::default() }.apply(&mut model, |_, _, _| {});
    let unbound = unbound_claims(&model);
    let (mut bundles, accesses) = model.tentatively(|model| {
        seating.apply(model, |_, _, _| {});
        let seats = seats(model, &seating.placements);
        Bundler::new(model, &seats, &unbound, false).bundles(before.nodes.len())
    });
    bundles.iter_mut().for_each(|bundle| bundle.node = seating.placements[bundle.pods[0].0 as usize].1);
    let mut problem = Problem::new(&mut model, (bundles, accesses), &seating.launches);
    let drifted = problem.settle_in(before, disruptor, scope);
    let mut search = Search::new(&problem, before.settings().seed);
    search.evictions = moved.len();
    let change = |search: &Search| {
        let mut change = change_of(&problem, &search.bins);
        let kept: FixedBitSet = search.bins.iter().filter_map(|bin| problem.node_of(bin)).map(NodeId::index).collect();
        change.placements.retain(|(pod, node)| before.pods[*pod].node != Some(*node));
        change.removals = nodes.iter().copied().filter(|node| !kept.contains(node.index())).collect();
        change
    };
    let (settings, pods) = (before.settings(), seating.placements.len().max(1));
    let (most, work) = (settings.search.max_evictions.unwrap_or(usize::MAX), work_for(before, pods));
    let (average, progress) = (
        problem.items.iter().map(|it| it.value).sum::<f64>() / pods as f64,
        Progress::new(settings, work.saturating_mul(3)),
    );
    search.churn = Churn { most, price: Money::ZERO };
    search.clear_out(&drifted);
    let mut changes = vec![change(&search)];
    for toll in TOLLS {
        let cost = search.cost;
        search.churn.price = Money::from_dollars(toll * average);
        search.improve(work / 8, Money::ZERO, &progress);
        changes.extend((search.cost < cost).then(|| change(&search)));
    }
    // New nodes that were bought a few pods at a time are small, so packing them afresh often ends lower.
    let (cost, rebuilt) = (search.cost, search.rebuilt());
    let mut ends = Vec::from_iter(rebuilt.into_iter().chain([search]));
    ends.par_iter_mut().for_each(|search| search.improve(work, Money::ZERO, &progress));
    changes.extend(ends.iter().filter(|end| end.cost < cost).min_by_key(|end| (end.cost, end.evictions)).map(change));
    changes
}

/// Judges each bound pod's node as if the pod came last. One that its spread would not let back is given a seat in a
/// domain that does, and counts there for those that follow.
fn seats(model: &mut Model, placements: &[(PodId, NodeId)]) -> Vec<Seat> {
    let place =
        |node: &NodeId| [Key::ZONE, Key::NODE_POOL, Key::CAPACITY_TYPE].map(|key| model.nodes[*node].labels.get(key));
    let samples = model.present_nodes().unique_by(place).collect_vec();
    let seat = |&(pod, home): &(PodId, NodeId)| {
        model.unbind(pod);
        let barred =
            matches!(verify::admits(model, pod, home), Err(Rejection::Topology(gate)) if gate.key != Key::HOSTNAME);
        let is_open = |node: &NodeId| matches!(verify::admits(model, pod, *node), Ok(()) | Err(Rejection::Resources));
        let node = barred.then(|| samples.iter().copied().find(is_open)).flatten().unwrap_or(home);
        let seat = Seat::of(model, pod, node, None);
        model.bind(pod, node);
        seat
    };
    placements.iter().map(seat).collect()
}

impl Problem<'_> {
    /// Puts a price on the nodes that may go, and closes those that take no moved pod. Gives the drifted offers.
    fn settle_in(&mut self, before: &Model, disruptor: &Disruptor, scope: &Scope) -> FixedBitSet {
        let mut drifted = FixedBitSet::new();
        for bin in &self.given {
            let Source::Running(id) = self.offers[bin.offer].source else { continue };
            let (node, offer, mut at_home) = (&before.nodes[id], &mut self.offers[bin.offer], Size::default());
            for item in bin.items.iter().map(|item| *item as usize) {
                if self.bundles[item].pods.iter().any(|(_, pod)| before.pods[*pod].node == Some(id)) {
                    (self.items[item].home, at_home) = (Some(bin.offer), at_home + self.items[item].size);
                }
            }
            // A pod's successor can be of another size, but the pod keeps its own for as long as it stays.
            offer.room = self.lanes.size(&node.free()) + at_home;
            let reason = disruptor.reason_to_remove(before, id).filter(|_| scope.nodes.binary_search(&id).is_ok());
            if reason == Some(DisruptionReason::Drifted) {
                drifted.grow_and_insert(bin.offer);
            }
            if !node.initialized || disruptor.is_settling(id) || drifted.contains(bin.offer) {
                offer.serves.clear();
            }
            if let Some(pool) = node.pool.filter(|_| reason.is_some()) {
                let offering = before.offering_of(id);
                offer.cost =
                    (offering.map_or(Money::ZERO, added_cost) - disruptor.least_saving(before, id)).max(Money(1));
                offer.charges =
                    offering.filter(|_| scope.reuses_limits).map(|it| charges(before, pool, it)).unwrap_or_default();
                // A reservation is not free again until its node is gone, and replacements start first.
                offer.charges.retain(|(quota, _)| *quota >= before.reservations.len());
            }
        }
        self.mind_limited_pools(before);
        drifted
    }

    /// A pool with limits takes a pod too, if it has room left or the pod is in it.
    fn mind_limited_pools(&mut self, before: &Model) {
        let limited =
            self.offers[..self.for_sale].iter().filter(|it| it.weight > 0 && !it.charges.is_empty()).collect_vec();
        for (item, bundle) in self.items.iter_mut().zip(&self.bundles) {
            let own = before.pods[bundle.pods[0].1].node.and_then(|node| before.nodes[node].pool);
            let open = limited.iter().filter(|it| it.takes(item.access, &item.size)).filter(|it| {
                own.is_some_and(|own| before.pools[own].weight() == it.weight)
                    || it.charges.iter().all(|(quota, amount)| *amount <= self.quotas[*quota])
            });
            item.opens = open.map(|offer| offer.weight).fold(item.opens, u32::max);
        }
    }
}
