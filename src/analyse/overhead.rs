//! What do daemons take on each NodePool and instance type, and how much of it does Karpenter miss?

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::{Answer, Overcommitted, facts};
use crate::{
    IndexMap,
    api::{CapacityType, ResourceList, Str},
    model::{Cluster, Crew, Model, PoolId, Shapes, ids_of},
    provision::Engine,
    settings::Planner,
    workload::Owner,
};

/// The result of `overhead`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overhead {
    /// By NodePool and type. A type has several rows where its daemons differ by zone or capacity type.
    pub rows: Vec<OverheadRow>,
    /// The running nodes that cannot hold their daemons and their pods.
    pub overcommitted: Vec<Overcommitted>,
    /// What the inputs left open.
    pub assumptions: Vec<String>,
    /// What could not be modelled.
    pub warnings: Vec<String>,
}

/// The daemons on one type of one NodePool, in every combination of some zones and capacity types.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OverheadRow {
    /// The NodePool.
    pub node_pool: Str,
    /// The instance type.
    pub instance_type: Str,
    /// The zones.
    pub zones: Vec<Str>,
    /// The capacity types.
    pub capacity_types: Vec<CapacityType>,
    /// The type's room before daemons.
    pub allocatable: ResourceList,
    /// What the daemons take. Rows with the same daemons share it.
    #[serde(flatten)]
    pub load: Arc<Load>,
}

/// Some daemons, and what they take together.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Load {
    /// Their requests, pod slots included.
    pub requests: ResourceList,
    /// How much more that is than Karpenter sets aside.
    pub unseen_by_karpenter: ResourceList,
    /// Each daemon's part.
    pub daemons: Vec<DaemonShare>,
}

/// What one daemon takes.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DaemonShare {
    /// The workload.
    pub owner: Arc<Owner>,
    /// Its pod's requests, after admission and injection.
    pub requests: ResourceList,
    /// Whether Karpenter sets anything aside for it.
    pub seen_by_karpenter: bool,
}

/// Which rows to keep.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize, clap::Args)]
#[serde(rename_all = "camelCase")]
pub struct OverheadFilter {
    /// Only this NodePool
    #[arg(long, value_name = "NAME")]
    pub node_pool: Option<Str>,
    /// Only this instance type
    #[arg(long, value_name = "NAME")]
    pub instance_type: Option<Str>,
}

/// Works out the daemon overhead of every node that could be launched.
pub fn overhead(cluster: &Arc<Cluster>, filter: &OverheadFilter) -> Answer<Overhead> {
    let engine = Engine::new(cluster, Planner::Aware);
    Answer { result: Overhead::of(engine.truth(), filter), engine }
}

/// The running nodes that cannot hold their daemons and their pods.
pub fn overcommitted(cluster: &Arc<Cluster>) -> Vec<Overcommitted> {
    Overcommitted::list(Engine::new(cluster, Planner::Aware).truth())
}

impl Overhead {
    pub(crate) fn of(model: &Model, filter: &OverheadFilter) -> Self {
        let mut shapes = Shapes::default();
        let wanted = |pool: &PoolId| filter.node_pool.as_ref().is_none_or(|name| name == model.pools[*pool].name());
        let pools = ids_of(&model.pools).filter(wanted).sorted_by_key(|pool| model.pools[*pool].name());
        let mut overhead = Self::without_rows(model);
        overhead.rows = pools.flat_map(|pool| rows(model, &mut shapes, pool, filter.instance_type.as_ref())).collect();
        if overhead.rows.is_empty() {
            overhead.warnings.extend(filter.why_nothing_matches(model.pools.iter().map(|pool| pool.name())));
        }
        overhead
    }

    pub(crate) fn without_rows(model: &Model) -> Self {
        Self {
            rows: Vec::new(),
            overcommitted: Overcommitted::list(model),
            assumptions: model.cluster.supply.assumptions.clone(),
            warnings: facts::warnings(model),
        }
    }
}

impl OverheadFilter {
    /// The warning for a filter that left no row.
    pub(crate) fn why_nothing_matches<'a>(&self, pools: impl Iterator<Item = &'a Str>) -> Option<String> {
        let pools = pools.sorted().collect_vec();
        match (&self.node_pool, &self.instance_type) {
            (Some(pool), _) if !pools.contains(&pool) => {
                Some(format!("there is no NodePool {pool}, only {}", crate::wording::list(&pools, 10)))
            }
            (Some(pool), Some(name)) => Some(format!("NodePool {pool} cannot launch the type {name}")),
            (None, Some(name)) => Some(format!("no NodePool can launch the type {name}")),
            (_, None) => None,
        }
    }
}

fn rows(model: &Model, shapes: &mut Shapes, pool: PoolId, only: Option<&Str>) -> Vec<OverheadRow> {
    let (root, theirs) = (shapes.root(model, pool), shapes.karpenter_layout(model, pool));
    let (shape, menu) = (&shapes[root], model.menu_of(pool));
    let mut loads = IndexMap::<(u32, u32), Arc<Load>>::default();
    let mut rows = Vec::new();
    let types = menu.types_in(&shape.offerings).filter(|it| only.is_none_or(|name| *name == menu.source(*it).name));
    for instance_type in types.sorted_by_key(|it| &menu.source(*it).name) {
        let offerings = menu.offerings_of(instance_type).filter(|offering| shape.offerings[*offering]);
        let sites = offerings.map(|it| {
            ((shape.layout.cell(it).crew, theirs.cell(it).crew), &menu.site(it).zone, menu.offerings[it].capacity_type)
        });
        // Zones share a row only if they also share capacity types, so that every combination in a row is real.
        let mut groups = IndexMap::<_, Vec<Str>>::default();
        for ((crews, zone), bought) in &sites.sorted().dedup().chunk_by(|&(crews, zone, _)| (crews, zone)) {
            groups.entry((crews, bought.map(|site| site.2).collect_vec())).or_default().push(zone.clone());
        }
        let source = menu.source(instance_type);
        for ((crews, capacity_types), zones) in groups {
            let load =
                || Arc::new(Load::of(model, &shape.layout.crews[crews.0 as usize], &theirs.crews[crews.1 as usize]));
            rows.push(OverheadRow {
                node_pool: model.pools[pool].name().clone(),
                instance_type: source.name.clone(),
                zones,
                capacity_types,
                allocatable: facts::resource_list(model, &menu.types[instance_type as usize].allocatable),
                load: loads.entry(crews).or_insert_with(load).clone(),
            });
        }
    }
    rows
}

impl Load {
    fn of(model: &Model, real: &Crew, seen: &Crew) -> Self {
        let placeholders = || seen.daemons.iter().map(|it| &model.daemons[*it]).filter(|it| !it.source.runs);
        let share = |id: &crate::model::DaemonId| {
            let daemon = &model.daemons[*id];
            let stood_in_for = placeholders().any(|placeholder| {
                placeholder.source.owner.namespace == daemon.source.owner.namespace
                    && placeholder.seen.as_ref().is_some_and(|it| it.requests == daemon.profile.requests)
            });
            DaemonShare {
                owner: daemon.source.owner.clone(),
                requests: facts::resource_list(model, &daemon.profile.requests),
                seen_by_karpenter: seen.daemons.contains(id) || stood_in_for,
            }
        };
        Self {
            requests: facts::resource_list(model, &real.overhead),
            unseen_by_karpenter: facts::resource_list(model, &real.overhead.beyond(&seen.overhead)),
            daemons: real.daemons.iter().map(share).sorted_by(|a, b| a.owner.cmp(&b.owner)).collect(),
        }
    }
}
