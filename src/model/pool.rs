//! NodePools, compiled.

use std::{cmp::Reverse, sync::Arc};

use compact_str::format_compact;
use itertools::Itertools;

use super::{Key, MenuId, Model, PoolId, Requirements, TaintsId};
use crate::{
    api::{self, Labels, Quantity, ResourceList, Str, condition, keys},
    catalog::PoolSupply,
};

/// The name under which a NodePool limits its number of nodes.
pub const NODES: &str = "nodes";

#[derive(Clone, Debug)]
pub struct Pool {
    pub source: Arc<api::NodePool>,
    pub menu: MenuId,
    /// The template's requirements and labels, and the labels that Karpenter adds.
    pub requirements: Requirements,
    pub min_values: Vec<(Key, u32)>,
    pub taints: TaintsId,
    pub limits: Vec<Limit>,
    /// Why it launches nothing for pending pods, if so.
    pub idle: Option<String>,
    /// Whether it is static, and in a state to launch.
    pub launches_statically: bool,
}

#[derive(Clone, Debug)]
pub struct Limit {
    pub resource: Str,
    pub limit: Quantity,
    /// The capacity of the pool's nodes that are not on their way out.
    pub used: Quantity,
    /// What a node of each of the menu's types adds.
    pub by_type: Arc<[Quantity]>,
    pub largest: Quantity,
}

impl Limit {
    pub fn left(&self) -> Quantity {
        self.limit - self.used
    }
}

/// What a node of this capacity counts for against a limit on `resource`.
pub(super) fn charge(resource: &str, capacity: &ResourceList) -> Quantity {
    if resource == NODES { Quantity::from_units(1) } else { capacity.amount(resource) }
}

impl Pool {
    pub fn name(&self) -> &Str {
        &self.source.metadata.name
    }

    pub fn weight(&self) -> u32 {
        self.source.spec.weight.unwrap_or(0)
    }

    pub fn is_static(&self) -> bool {
        self.source.spec.replicas.is_some()
    }
}

impl Model {
    /// Compiles the pools in the order in which Karpenter tries them.
    pub(super) fn compile_pools(&mut self, pools: &[PoolSupply]) {
        let turn =
            |supply: &&PoolSupply| Reverse((supply.pool.spec.weight.unwrap_or(0), supply.pool.metadata.name.clone()));
        for supply in pools.iter().sorted_by_key(turn) {
            let pool = self.compile_pool(supply);
            self.pool_by_name.insert(pool.name().clone(), self.pools.len().into());
            self.pools.push(pool);
        }
    }

    fn compile_pool(&mut self, supply: &PoolSupply) -> Pool {
        let (source, menu) = (supply.pool.clone(), MenuId::from(supply.menu));
        let template = &source.spec.template;
        let mut requirements = Requirements::default();
        self.require_all(&mut requirements, &template.spec.requirements);
        self.require_labels(&mut requirements, &template.metadata.labels);
        self.require_labels(&mut requirements, &added_labels(&source));
        let flexible =
            template.spec.requirements.iter().filter_map(|it| Some((self.symbols.key(&it.key), it.min_values?)));
        let min_values =
            flexible.sorted_by_key(|&(key, least)| (key, Reverse(least))).dedup_by(|a, b| a.0 == b.0).collect();
        let types = &self.menus[menu].catalog.instance_types;
        let limit = |(resource, &limit): (&Str, &Quantity)| {
            let by_type: Arc<[Quantity]> = types.iter().map(|it| charge(resource, &it.capacity)).collect();
            let largest = by_type.iter().copied().max().unwrap_or_default();
            Limit { resource: resource.clone(), limit, used: Quantity::ZERO, by_type, largest }
        };
        let limits = source.spec.limits.iter().map(limit).collect();
        let taints = self.taints.intern_ref(template.spec.taints.as_slice());
        let (broken, fixed) =
            (why_broken(supply), source.spec.replicas.map(|it| format!("it is static, with {it} replicas")));
        if fixed.is_some() && !self.settings().gates.static_capacity {
            let name = &source.metadata.name;
            self.warnings.push(format!(
                "NodePool/{name} sets replicas, which does nothing without --feature-gates StaticCapacity=true"
            ));
        }
        Pool {
            launches_statically: broken.is_none() && fixed.is_some(),
            idle: broken.or(fixed),
            source,
            menu,
            requirements,
            min_values,
            taints,
            limits,
        }
    }

    pub fn find_pool(&self, name: &str) -> Option<PoolId> {
        self.pool_by_name.get(name).copied()
    }

    pub fn menu_of(&self, pool: PoolId) -> &super::Menu {
        &self.menus[self.pools[pool].menu]
    }
}

fn added_labels(pool: &api::NodePool) -> Labels {
    let class = &pool.spec.template.spec.node_class_ref;
    let mut labels: Labels =
        [keys::REGISTERED, keys::INITIALIZED].into_iter().map(|key| (key, "true".into())).collect();
    labels.insert(keys::NODE_POOL, pool.metadata.name.clone());
    if !class.group.is_empty() {
        labels.insert(format_compact!("{}/{}", class.group, class.kind.to_lowercase()), class.name.clone());
    }
    labels
}

fn why_broken(supply: &PoolSupply) -> Option<String> {
    let pool = &supply.pool;
    if pool.metadata.is_deleting() {
        return Some("it is being deleted".into());
    }
    if let Some(ready) = condition(&pool.status.conditions, "Ready").filter(|ready| !ready.is_true()) {
        return Some(format!(
            "it is not ready ({})",
            if ready.reason.is_empty() { &ready.status } else { &ready.reason }
        ));
    }
    supply.unusable.clone()
}
