//! From the input objects to what each NodePool can launch.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    Menu, PoolSupply, Supply, aws, embedded,
    labels::{CATEGORY, Domain, GENERATION},
    overlay, zones,
};
use crate::{
    HashSet, Result, Settings,
    api::{CapacityType, Expression, InstanceCatalog, Labels, NodeClassRef, NodePool, Operator, Resource, Str, keys},
    input::Objects,
};

/// Labels that only a catalog can give a value. Karpenter would make one up for any other key.
const FOREIGN_PREFIXES: [&str; 2] = ["karpenter.azure.com/", "eks.amazonaws.com/instance-"];
const AWS_PREFIX: &str = "karpenter.k8s.aws/instance-";
/// How the assumption of the built-in NodePool starts.
pub(super) const NO_NODE_POOL: &str = "No NodePool is among the inputs";

/// Works out the instance types, zones and prices behind every NodePool.
pub fn resolve(objects: &Objects, settings: &Settings) -> Result<Supply> {
    resolve_pools(objects.node_pools.iter().cloned().collect(), objects, settings)
}

/// As [`resolve`], for these pools only.
pub(super) fn resolve_pools(mut pools: Vec<Arc<NodePool>>, objects: &Objects, settings: &Settings) -> Result<Supply> {
    let mut supply = Supply::default();
    let catalog = match objects.catalogs.entries().last() {
        Some(given) => validate(&given.object, objects).map(|()| given.object.clone())?,
        None => Arc::new(embedded::catalog()),
    };
    supply.assumptions.clone_from(&catalog.notes);
    zones::check_flag(&settings.zones, &catalog, &mut supply)?;
    if pools.is_empty() {
        pools.push(Arc::new(built_in_pool(&catalog, objects, &mut supply)));
    }
    supply.pools = pools.into_iter().map(|pool| PoolSupply { pool, menu: 0, unusable: None }).collect();

    let mut provider_keys = label_keys(&catalog);
    if catalog.instance_types.iter().any(|it| it.ec2.is_some()) {
        provider_keys.retain(|key| !super::labels::is_derived(key));
        aws::add_menus(&catalog, objects, settings, &mut supply)?;
    } else {
        supply.menus.push(Menu { catalog, zones: settings.zones.clone() });
    }
    supply.provider_keys = supply.provider_keys.drain(..).chain(provider_keys).sorted().dedup().collect();
    check_provider_labels(&mut supply);
    overlay::apply(objects, settings, &mut supply)?;
    Ok(supply)
}

fn validate(catalog: &InstanceCatalog, objects: &Objects) -> Result<()> {
    if catalog.instance_types.is_empty() {
        return Err(objects.catalogs.invalid(catalog, "instanceTypes", "lists no instance type"));
    }
    let mut names = HashSet::with_capacity_and_hasher(catalog.instance_types.len(), Default::default());
    for (index, it) in catalog.instance_types.iter().enumerate() {
        let (field, problem) = if it.name.is_empty() {
            ("name", "is missing".into())
        } else if !names.insert(&it.name) {
            ("name", format!("`{}` is listed twice", it.name))
        } else if it.capacity.is_empty() && it.ec2.is_none() {
            ("capacity", "is missing".into())
        } else {
            continue;
        };
        return Err(objects.catalogs.invalid(catalog, format!("instanceTypes[{index}].{field}"), problem));
    }
    Ok(())
}

fn offers(catalog: &InstanceCatalog, capacity_type: CapacityType) -> bool {
    catalog.instance_types.iter().flat_map(|it| &it.offerings).any(|it| it.capacity_type == capacity_type)
}

/// On-demand nodes that run the usual images at a steady speed, or any type where a catalog has none of those.
fn built_in_pool(catalog: &InstanceCatalog, objects: &Objects, supply: &mut Supply) -> NodePool {
    let mainstream = [
        Expression::new(keys::ARCH, Operator::In, ["amd64"]),
        Expression::new(CATEGORY.under(Domain::Karpenter), Operator::In, ["c", "m", "r", "g", "p"]),
        Expression::new(GENERATION.under(Domain::Karpenter), Operator::Gt, ["2"]),
    ];
    let narrow = catalog.instance_types.iter().filter(|it| it.ec2.is_some()).any(|it| {
        // The embedded types have no labels until a node class shapes them.
        it.labels.is_empty() && catalog.embedded || mainstream.iter().all(|requirement| requirement.matches(&it.labels))
    });
    let on_demand = offers(catalog, CapacityType::OnDemand) || catalog.embedded && !offers(catalog, CapacityType::Spot);
    supply.assume(format!(
        "{NO_NODE_POOL}: a built-in one launches {}nodes of {}.",
        if on_demand { "on-demand " } else { "" },
        if narrow { "the amd64 c, m, r, g and p types, generation 3 and later" } else { "any type" }
    ));

    let mut pool = NodePool::default();
    pool.metadata.name = "default".into();
    let spec = &mut pool.spec.template.spec;
    spec.requirements.extend(on_demand.then(|| Expression::new(keys::CAPACITY_TYPE, Operator::In, ["on-demand"])));
    spec.requirements.extend(mainstream.into_iter().filter(|_| narrow));
    let class = objects.node_classes.get("", "default").or(objects.node_classes.iter().next());
    let name = class.map_or("default".into(), |class| class.metadata.name.clone());
    spec.node_class_ref = NodeClassRef { group: "karpenter.k8s.aws".into(), kind: "EC2NodeClass".into(), name };
    pool
}

/// The keys of every label on a type or an offering.
fn label_keys(catalog: &InstanceCatalog) -> Vec<Str> {
    let of_types = catalog.instance_types.iter().map(|it| &it.labels);
    let of_offerings = catalog.instance_types.iter().flat_map(|it| &it.offerings).map(|it| &it.labels);
    // Neighbours mostly have the same keys, and comparing is quicker than hashing.
    let differing = of_types.chain(of_offerings).dedup_by(|a, b| a.keys().eq(b.keys()));
    differing.flat_map(Labels::keys).collect::<HashSet<_>>().into_iter().cloned().collect()
}

/// Stops a pool that needs a provider's label which the catalog does not carry.
fn check_provider_labels(supply: &mut Supply) {
    for index in 0..supply.pools.len() {
        let pool = supply.pools[index].pool.clone();
        let needed = pool.spec.template.spec.requirements.iter().filter(|it| !it.matches(&Labels::default()));
        for Expression { key, .. } in needed.filter(|it| !supply.provider_keys.contains(&it.key)).collect_vec() {
            if FOREIGN_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) {
                let reason =
                    format!("it requires {key}, which no instance type has: add an InstanceCatalog with that label");
                supply.pools[index].unusable.get_or_insert(reason);
            } else if key.starts_with(AWS_PREFIX) {
                supply.warn(format!(
                    "{} requires {key}, which the catalog does not carry, so it rules out no type.",
                    pool.id()
                ));
            }
        }
    }
}
