//! Static NodePools, which keep a fixed number of nodes whatever the pods need.

use itertools::Itertools;

use super::{Claim, Engine, Scheduler};
use crate::{
    api::Quantity,
    model::{Launch, Model, NODES, NodeId, PoolId, ids_of},
    plan::Change,
};

impl Scheduler {
    /// The node that a static pool launches: the provider's choice among all that it allows.
    pub fn static_launch(&mut self, model: &Model, pool: PoolId) -> Option<Launch> {
        let may_launch = model.settings().gates.static_capacity && model.pools[pool].launches_statically;
        let room = model.pools[pool]
            .limits
            .iter()
            .all(|limit| limit.resource != NODES || limit.left() >= Quantity::from_units(1));
        if !may_launch || !room {
            return None;
        }
        self.sync_supply(model);
        let (root, menu) = (self.shapes.root(model, pool), model.menu_of(pool));
        let held = self.shapes[root]
            .reserved(model)
            .iter()
            .filter_map(|offering| menu.offerings[*offering].reservation)
            .collect();
        Claim { held, ..Claim::new(model, pool, root) }.launch(model, &self.shapes).ok()
    }
}

impl Engine {
    /// Brings each static pool to its `replicas`. Returns the nodes that were launched; those too many start deleting.
    pub fn keep_static_pools(&mut self) -> Vec<NodeId> {
        let first_new = self.model.nodes.len();
        for pool in ids_of::<PoolId, _>(&self.model.pools) {
            let (surplus, lacking) = static_gap(&self.model, pool);
            for node in surplus {
                self.edit(|model| model.set_deleting(node, true));
            }
            for _ in 0..lacking {
                let Some(launch) = self.scheduler.static_launch(&self.model, pool) else { break };
                self.commit(&Change { launches: vec![launch], ..Change::default() })
                    .expect("a change without pods holds");
            }
        }
        (first_new..self.model.nodes.len()).map(NodeId::from).collect()
    }
}

/// The nodes that a pool has beyond its `replicas`, and how many it lacks. Neither, unless it is static.
pub fn static_gap(model: &Model, pool: PoolId) -> (Vec<NodeId>, usize) {
    let replicas = model.pools[pool].source.spec.replicas.filter(|_| model.settings().gates.static_capacity);
    let Some(replicas) = replicas.map(|replicas| replicas as usize) else { return Default::default() };
    let own =
        model.present_nodes().filter(|node| model.nodes[*node].pool == Some(pool) && !model.nodes[*node].deleting);
    let own = own.sorted_by_key(|node| reluctance(model, *node)).collect_vec();
    (own[..own.len().saturating_sub(replicas)].to_vec(), replicas.saturating_sub(own.len()))
}

/// Sorts first the nodes that a scale-down takes first.
fn reluctance(model: &Model, node: NodeId) -> (bool, bool, i64) {
    let pods = model.nodes[node].pods.iter().copied();
    let cost = pods
        .clone()
        .map(|pod| &model.pods[pod])
        .filter(|pod| pod.is_reschedulable())
        .map(|pod| pod.disruption_cost)
        .sum();
    (model.nodes[node].initialized, pods.into_iter().any(|pod| model.is_protected(pod)), cost)
}
