//! NodePool changes that bring unmodified Karpenter closer to the cheapest plan. Only what measures better is kept.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::{
    Overcommitted,
    suggest_edits::{Edit, Evidence},
};
use crate::{
    api::{Expression, Money, NodePool, Str},
    input::Objects,
    model::{Cluster, Model, NodeId},
    optimize,
    provision::Engine,
    settings::Planner,
};

/// An edit must save this many hundredths of the cost. Less is within the spread between Karpenter's own runs.
const LEAST_PERCENT: i64 = 2;
/// At effort 1, pools are tried, the dearest first, until their number times the cluster's pods passes this.
const PODS_FORECAST: usize = 12_000;

/// A change to one NodePool.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Suggestion {
    /// The NodePool.
    pub node_pool: Str,
    /// What it does, in words.
    pub change: String,
    /// A JSON merge patch, for `kubectl patch nodepool NAME --type merge`.
    pub patch: serde_json::Value,
    /// What `--planner stock` forecasts without it.
    pub hourly_cost_before: Money,
    /// What `--planner stock` forecasts with it.
    pub hourly_cost_after: Money,
    /// How much less is billed.
    pub hourly_saving: Money,
    /// How many running nodes would no longer meet the pool's requirements, and so be replaced.
    pub drifted_nodes: usize,
}

/// What unmodified Karpenter comes to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Forecast {
    cost: Money,
    billed: Money,
    /// Pending pods, pods that would not run, and overcommitted nodes.
    faults: [usize; 3],
}

impl Forecast {
    /// Its cost is that of `nodes`.
    pub fn of(engine: &Engine, nodes: impl IntoIterator<Item = NodeId>, pending: usize) -> Self {
        let model = engine.truth();
        let faults = [pending, engine.violations.len(), Overcommitted::list(model).len()];
        Self { cost: nodes.into_iter().map(|node| model.cost_of(node)).sum(), billed: optimize::billed(model), faults }
    }

    fn beats(&self, other: &Self) -> bool {
        other.billed - self.billed > other.cost.scaled(LEAST_PERCENT, 100)
            && self.faults.iter().zip(other.faults).all(|(own, theirs)| *own <= theirs)
    }
}

/// `nodes` are those of the cheapest plan, and `forecast` runs unmodified Karpenter.
pub(super) fn suggest(
    model: &Model,
    nodes: &[NodeId],
    forecast: impl Fn(&mut Engine) -> Forecast + Sync,
) -> Vec<Suggestion> {
    let by_pool = nodes.iter().filter_map(|node| Some((model.nodes[*node].pool?, *node))).into_group_map();
    let spent = |nodes: &[NodeId]| nodes.iter().map(|node| model.cost_of(*node)).sum::<Money>();
    let pools = by_pool.into_iter().sorted_by_key(|(pool, nodes)| (Reverse(spent(nodes)), *pool));
    let affordable =
        (PODS_FORECAST / model.cluster.demand.pods.len().max(1)).max(1) * model.settings().search.effort as usize;
    let run = |cluster: &Arc<Cluster>| forecast(&mut Engine::new(cluster, Planner::Stock));
    let (mut cluster, mut current, mut suggestions) = (model.cluster.clone(), None, Vec::new());
    for (id, nodes) in pools.filter(|(pool, _)| model.pools[*pool].idle.is_none()).take(affordable) {
        let (evidence, mut pool) = (Evidence::new(model, id, &nodes), model.pools[id].source.clone());
        let (before, mut changes) = (*current.get_or_insert_with(|| run(&cluster)), Vec::new());
        let mut after = before;
        for edits in evidence.stages() {
            let measure = |edit: Edit| {
                let edited = edit.apply(&pool);
                let cluster = with_pool(&cluster, &edited)?;
                Some((run(&cluster), edit, edited, cluster)).filter(|tried| tried.0.beats(&after))
            };
            if let Some(best) = edits.into_par_iter().filter_map(measure).min_by_key(|tried| tried.0.billed) {
                changes.push(best.1.words);
                (after, pool, cluster) = (best.0, best.2, best.3);
            }
        }
        suggestions.extend((!changes.is_empty()).then(|| Suggestion::new(model, &pool, &changes, before, after)));
        current = Some(after);
    }
    suggestions
}

/// Whether the cluster is small enough for forecasts that take much longer than a plan's.
pub(super) fn is_affordable(model: &Model) -> bool {
    model.cluster.demand.pods.len() <= PODS_FORECAST * model.settings().search.effort as usize
}

fn with_pool(cluster: &Cluster, pool: &Arc<NodePool>) -> Option<Arc<Cluster>> {
    let mut objects = Objects::clone(&cluster.objects);
    objects.node_pools.apply(pool.clone(), "(suggested)".into());
    Cluster::new(objects, cluster.settings.clone()).ok()
}

impl Suggestion {
    fn new(model: &Model, pool: &NodePool, changes: &[String], before: Forecast, after: Forecast) -> Self {
        let (id, requirements) = (model.find_pool(&pool.metadata.name), &pool.spec.template.spec.requirements);
        let earlier = id.map_or(&[][..], |id| &model.pools[id].source.spec.template.spec.requirements);
        let drifts = |node: &&crate::model::Node| {
            let meets =
                |requirements: &[Expression]| requirements.iter().all(|it| it.matches(&node.source.metadata.labels));
            node.pool == id && meets(earlier) && !meets(requirements)
        };
        Self {
            node_pool: pool.metadata.name.clone(),
            change: changes.join(", and "),
            patch: json!({"spec": {"template": {"spec": {"requirements": requirements}}}}),
            hourly_cost_before: before.cost,
            hourly_cost_after: after.cost,
            hourly_saving: before.billed - after.billed,
            drifted_nodes: model.nodes[..model.given_nodes].iter().filter(drifts).count(),
        }
    }
}
