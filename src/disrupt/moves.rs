//! The order of an action's moves: a graph of what must come first, cut into steps.

use itertools::Itertools;
use petgraph::{Direction, algo::tarjan_scc, graph::DiGraph, graph::NodeIndex};
use smallvec::SmallVec;

use crate::{
    HashMap,
    model::{BudgetId, Budgets, Key, Model, NodeId, PodId, Quirks, Sharing},
    plan::Change,
    rules::volumes,
    verify,
};

/// A pod on its way.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub pod: PodId,
    pub from: NodeId,
    pub to: NodeId,
    /// From 1. The pods of a step are evicted together, once those of earlier steps run again.
    pub step: u32,
}

/// What ties moves to each other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tie {
    Tally(u32),
    Disk(u32),
}

/// Orders the moves of a change that has not been made yet.
///
/// Fails with a budget that would never let the change finish, because more of its pods must be down at once than it
/// allows. The moves come with it all the same.
pub fn order(model: &mut Model, budgets: &Budgets, change: &Change) -> (Vec<Move>, Option<BudgetId>) {
    let bound = |&(pod, to): &(PodId, NodeId)| Some(Move { pod, from: model.pods[pod].node?, to, step: 1 });
    let mut moves = change.placements.iter().filter_map(bound).collect_vec();
    let mut graph = DiGraph::<(), ()>::with_capacity(moves.len(), moves.len());
    moves.iter().for_each(|_| _ = graph.add_node(()));
    let ties = ties(model, &moves);
    let mut last = HashMap::default();
    for (index, ties) in ties.iter().enumerate() {
        let earlier = ties.iter().filter_map(|tie| last.insert(*tie, index));
        earlier.for_each(|earlier| _ = graph.add_edge(NodeIndex::new(earlier), NodeIndex::new(index), ()));
    }
    if graph.edge_count() > 0 && model.quirks == Quirks::NONE {
        let blocked = model.tentatively(|model| in_each_others_way(model, change, &moves, &ties));
        blocked
            .into_iter()
            .for_each(|(first, then)| _ = graph.add_edge(NodeIndex::new(first), NodeIndex::new(then), ()));
    }
    let charged = moves.iter().map(|it| budgets.charged_for(model, it.pod)).collect_vec();
    let mut down = HashMap::<(BudgetId, u32), i64>::default();
    let mut first_open = HashMap::<BudgetId, u32>::default();
    let mut deadlock = None;
    // Moves in a cycle can only go together. Tarjan's algorithm lists each cycle after those that wait for it.
    for together in tarjan_scc(&graph).iter().rev() {
        let earlier = together
            .iter()
            .flat_map(|it| graph.neighbors_directed(*it, Direction::Incoming))
            .filter(|it| !together.contains(it));
        let needs = together
            .iter()
            .flat_map(|it| &charged[it.index()])
            .copied()
            .sorted()
            .dedup_with_count()
            .collect::<SmallVec<[_; 2]>>();
        let opens = needs.iter().filter_map(|(_, budget)| first_open.get(budget).copied());
        let mut step = earlier.map(|it| moves[it.index()].step + 1).chain(opens).max().unwrap_or(1);
        // A budget that allows nothing can only be met by a forced drain.
        let allowed = |budget: BudgetId| Some(budgets.all[budget].allowed).filter(|it| *it > 0).unwrap_or(i64::MAX);
        let overdrawn = |step, &(pods, budget): &(usize, BudgetId)| {
            down.get(&(budget, step)).is_some_and(|down| down + pods as i64 > allowed(budget))
        };
        while needs.iter().any(|need| overdrawn(step, need)) {
            step += 1;
        }
        deadlock = deadlock.or(needs.iter().find(|(pods, budget)| *pods as i64 > allowed(*budget)).map(|need| need.1));
        for (pods, budget) in needs {
            *down.entry((budget, step)).or_default() += pods as i64;
            first_open.insert(budget, step);
        }
        together.iter().for_each(|it| moves[it.index()].step = step);
    }
    moves.sort_by_key(|it| it.step);
    (moves, deadlock)
}

/// For each move, the counts and volumes through which its turn can matter to another.
fn ties(model: &Model, moves: &[Move]) -> Vec<SmallVec<[Tie; 2]>> {
    let profiles =
        || moves.iter().map(|it| &model.pods[it.pod]).map(|pod| pod.successor.as_deref().unwrap_or(&pod.profile));
    let reads = |profile: &crate::model::Profile| {
        let own = model.classes[profile.class].hard_topology().iter();
        // The nodes that pods leave are not ones that they go to, so keeping apart by hostname needs no order.
        let ordered = own.filter(|it| {
            model.topology.tallies[it.tally].key != Key::HOSTNAME || it.kind == crate::model::ConstraintKind::Affinity
        });
        let repelled_by = model.topology.membership(profile.identity).repelled_by.iter();
        let repelling = repelled_by.copied().filter(|it| model.topology.tallies[*it].key != Key::HOSTNAME);
        ordered.map(|it| it.tally).chain(repelling).collect::<SmallVec<[_; 2]>>()
    };
    let read: crate::HashSet<_> = profiles().flat_map(reads).collect();
    let ties = profiles().map(|profile| {
        let tallies =
            model.tallies_of(profile).filter(|it| read.contains(it)).chain(reads(profile)).map(|it| Tie::Tally(it.0));
        let claims = profile.claims.iter().map(|claim| &model.storage.claims[*claim]);
        let shared = claims
            .filter(|claim| claim.users > 1 && claim.sharing != Sharing::Anybody)
            .map(|claim| Tie::Disk(claim.disk.0));
        tallies.chain(shared).fold(SmallVec::new(), |mut ties, tie| {
            ties.extend((!ties.contains(&tie)).then_some(tie));
            ties
        })
    });
    ties.collect()
}

/// Moves the pods one at a time. Gives each pair in which a later pod must leave before an earlier one can land.
fn in_each_others_way(
    model: &mut Model,
    change: &Change,
    moves: &[Move],
    ties: &[SmallVec<[Tie; 2]>],
) -> Vec<(usize, usize)> {
    Change { launches: change.launches.clone(), ..Change::default() }.apply(model, |_, _, _| {});
    change.removals.iter().for_each(|node| model.remove_node(*node));
    let mut pairs = Vec::new();
    for (index, it) in moves.iter().enumerate().filter(|(index, _)| !ties[*index].is_empty()) {
        model.evict(it.pod);
        let mut later =
            (index + 1..moves.len()).filter(|other| ties[*other].iter().any(|tie| ties[index].contains(tie)));
        while let Some(other) = verify::admits(model, it.pod, it.to).err().and_then(|_| later.next()) {
            model.evict(moves[other].pod);
            pairs.push((other, index));
        }
        volumes::seat(model, it.pod, it.to);
    }
    pairs
}
