//! Grouping actions into waves: what the NodePool budgets allow at once.

use itertools::Itertools;

use super::Disruptor;
use crate::{
    HashMap, HashSet,
    api::DisruptionReason,
    model::{Model, NodeId, PoolId},
    plan::Change,
};

const REASONS: [DisruptionReason; 3] =
    [DisruptionReason::Empty, DisruptionReason::Drifted, DisruptionReason::Underutilized];

/// The wave that is being filled.
#[derive(Debug, Default)]
pub struct Waves {
    number: u32,
    /// Whether it takes more actions.
    open: bool,
    /// For each pool, what its budgets allowed for each reason when the wave began, and how many nodes are going.
    pools: HashMap<PoolId, ([usize; 3], usize)>,
    /// The nodes that get pods in this wave, and so cannot go in it.
    receiving: HashSet<NodeId>,
}

impl Waves {
    /// Ends the wave, so that whatever is done next follows all of it. Returns its number.
    pub fn close(&mut self) -> u32 {
        self.open = false;
        self.number
    }

    /// The wave of a change that was just made, and that the disruptor has not yet taken in.
    pub fn assign(&mut self, model: &Model, disruptor: &Disruptor, change: &Change, reason: DisruptionReason) -> u32 {
        let going =
            change.removals.iter().filter_map(|node| model.nodes[*node].pool).sorted().dedup_with_count().collect_vec();
        let launching = change.launches.iter().map(|launch| (0, launch.pool));
        let fits = |&(count, pool): &(usize, PoolId)| {
            self.pools.get(&pool).is_none_or(|(allowed, gone)| gone + count <= allowed[reason as usize])
        };
        if !self.open || !going.iter().all(fits) || change.removals.iter().any(|node| self.receiving.contains(node)) {
            *self = Self { number: self.number + 1, open: true, ..Self::default() };
        }
        for (count, pool) in going.into_iter().chain(launching) {
            self.pools.entry(pool).or_insert_with(|| (REASONS.map(|reason| disruptor.allowed(pool, reason)), 0)).1 +=
                count;
        }
        let launched = (model.nodes.len() - change.launches.len()..model.nodes.len()).map(NodeId::from);
        self.receiving.extend(change.placements.iter().map(|(_, node)| *node).chain(launched));
        self.number
    }
}
