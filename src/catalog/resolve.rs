//! From the input objects to what each NodePool can launch.

use std::sync::Arc;

use super::{Menu, PoolSupply, Supply};
use crate::{
    Error, Result, Settings,
    api::{Expression, NodePool, Operator, Str, keys},
    input::Objects,
};

/// Works out the instance types, zones and prices behind every NodePool.
pub fn resolve(objects: &Objects, settings: &Settings) -> Result<Supply> {
    let catalog = objects.catalogs.iter().last().ok_or(Error::Usage("the inputs hold no InstanceCatalog".into()))?;
    let mut supply = Supply::default();
    let mut pools: Vec<_> = objects.node_pools.iter().cloned().collect();
    if pools.is_empty() {
        let mut pool = NodePool::default();
        pool.metadata.name = "default".into();
        pool.spec.template.spec.requirements = vec![Expression::new(keys::CAPACITY_TYPE, Operator::In, ["on-demand"])];
        pools.push(Arc::new(pool));
        supply.assumptions.push("No NodePool was given, so a built-in one launches on-demand nodes.".into());
    }
    let labels =
        catalog.instance_types.iter().flat_map(|it| it.offerings.iter().map(|o| &o.labels).chain([&it.labels]));
    let keys: std::collections::BTreeSet<&Str> = labels.flat_map(|labels| labels.keys()).collect();
    supply.provider_keys = keys.into_iter().cloned().collect();
    supply.pools = pools.into_iter().map(|pool| PoolSupply { pool, menu: 0, unusable: None }).collect();
    supply.menus = vec![Menu { catalog: catalog.clone(), zones: settings.zones.clone() }];
    Ok(supply)
}
