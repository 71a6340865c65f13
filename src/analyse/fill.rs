//! What takes up each node, for the map.

use serde::{Deserialize, Serialize};

use super::NodeFacts;
use crate::{
    api::{Money, Str, keys},
    model::Model,
};

/// A node, and what its cpu and memory go to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeFill {
    /// Its name.
    pub name: Str,
    /// Its NodePool.
    pub node_pool: Str,
    /// Its instance type.
    pub instance_type: Str,
    /// Its zone.
    pub zone: Str,
    /// `on-demand`, `spot` or `reserved`.
    pub capacity_type: Str,
    /// Its list price.
    pub hourly_cost: Money,
    /// In millicores.
    pub cpu: Shares,
    /// In MiB.
    pub memory: Shares,
}

/// What is reserved, taken by native daemons, by other daemons and by workloads, and free. The last is negative on an
/// overcommitted node.
pub type Shares = [i64; 5];

impl NodeFill {
    /// Every node of a model.
    pub(crate) fn list(model: &Model) -> Vec<Self> {
        model.present_nodes().map(|node| Self::from(&NodeFacts::of(model, node))).collect()
    }
}

impl From<&NodeFacts> for NodeFill {
    fn from(node: &NodeFacts) -> Self {
        let shares = |name, milli_per_unit: i128| {
            let lists = [&node.capacity, &node.allocatable, &node.requested, &node.daemon_requests];
            let amount = |list: &crate::api::ResourceList| list.amount(name).milli() / milli_per_unit;
            let ([capacity, allocatable, used, daemons], kruise) =
                (lists.map(amount), amount(&node.kruise_daemon_requests));
            [(capacity - allocatable).max(0), daemons - kruise, kruise, used - daemons, allocatable - used]
                .map(|share| share.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
        };
        Self {
            name: node.name.clone(),
            node_pool: node.node_pool.clone(),
            instance_type: node.instance_type.clone(),
            zone: node.zone.clone(),
            capacity_type: node.capacity_type.clone(),
            hourly_cost: node.hourly_cost,
            cpu: shares(keys::CPU, 1),
            memory: shares(keys::MEMORY, 1000 << 20),
        }
    }
}
