//! How good a result of `cheapest` is.

use serde::Serialize;

use super::{
    Consolidation, Suggestion,
    consolidate::Log,
    missed,
    suggest::{self, Forecast},
};
use crate::{
    api::Money,
    disrupt::Settled,
    model::Model,
    optimize,
    provision::{Engine, Provisioned},
    settings::Planner,
};

/// How far a cost is from the least possible and from the default planner's, and how Karpenter could come closer.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Optimality {
    /// No plan for the same pods costs less.
    pub lower_bound: Money,
    /// How far the cost is above that, as a share of the cost.
    pub gap: f64,
    /// What `--planner aware` does with the same cluster.
    pub default_planner: Rival,
    /// For `consolidate`: what fewer evictions would reach, and last the result itself.
    pub tradeoff: Vec<Stage>,
    /// Changes to NodePools that make unmodified Karpenter cheaper. Each is measured on top of those before it.
    pub suggestions: Vec<Suggestion>,
}

/// Another planner's result, beside ours.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rival {
    /// Its cost, at list prices.
    pub hourly_cost: Money,
    /// How much less is billed with our result. A commitment that falls idle is still billed.
    pub hourly_saving: Money,
    /// How many pods it leaves pending that we place.
    pub stranded: usize,
}

/// What a migration with fewer evictions reaches.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stage {
    /// How many pods it evicts.
    pub evictions: usize,
    /// What the nodes then cost, at list prices.
    pub hourly_cost: Money,
    /// How much less is then billed than at the start.
    pub hourly_saving: Money,
}

impl Optimality {
    pub(super) fn new(cost: Money, lower_bound: Money, default_planner: Rival) -> Self {
        let gap = if cost > lower_bound { (cost - lower_bound).dollars() / cost.dollars() } else { 0.0 };
        Self {
            lower_bound,
            gap: (gap * 1e6).round() / 1e6,
            default_planner,
            tradeoff: Vec::new(),
            suggestions: Vec::new(),
        }
    }
}

/// Provisions with `cheapest`.
pub(super) fn provision(engine: &mut Engine) -> (Provisioned, Option<Optimality>) {
    let found = optimize::provision(engine);
    let (model, nodes) = (engine.truth(), &found.provisioned.nodes);
    let default_planner = Rival {
        hourly_cost: found.default_cost,
        hourly_saving: found.default_billed - optimize::billed(model),
        stranded: found.provisioned.placements.len() - found.default_placed,
    };
    let suggestions = suggest::suggest(model, nodes, |stock| {
        let done = stock.provision();
        Forecast::of(stock, done.nodes, done.pending.len())
    });
    let cost = nodes.iter().map(|node| model.cost_of(*node)).sum();
    (found.provisioned, Some(Optimality { suggestions, ..Optimality::new(cost, found.lower_bound, default_planner) }))
}

/// Consolidates with `cheapest`.
pub(super) fn consolidate(engine: &mut Engine) -> Consolidation {
    let billed_before = optimize::billed(engine.truth());
    let found = optimize::consolidate(engine, Log::record);
    let (hourly_cost, billed, pending) = found.default;
    let stranded = pending.saturating_sub(found.settled.provisioned.pending.len());
    let default_planner = Rival { hourly_cost, hourly_saving: billed - optimize::billed(engine.truth()), stranded };
    let stage =
        |(evictions, hourly_cost, billed)| Stage { evictions, hourly_cost, hourly_saving: billed_before - billed };
    let optimality = Optimality {
        tradeoff: found.stages.into_iter().map(stage).collect(),
        ..Optimality::new(engine.truth().hourly_cost(), found.lower_bound, default_planner)
    };
    Consolidation {
        optimality: Some(optimality),
        ..Consolidation::of(engine, Planner::Cheapest, &found.settled, found.log)
    }
}

/// Says why Karpenter misses each saving, and how it could come closer. The result must have Karpenter's beside it.
pub(super) fn advise(result: &mut Consolidation, model: &Model) {
    if result.karpenter_hourly_cost_after.is_none_or(|theirs| theirs <= result.hourly_cost_after) {
        return;
    }
    missed::name_rules(result, model);
    if let Some(optimality) = result.optimality.as_mut().filter(|_| suggest::is_affordable(model)) {
        optimality.suggestions = suggest::suggest(model, &model.present_nodes().collect::<Vec<_>>(), |stock| {
            let mut settled = Settled::begin(stock);
            settled.run(stock, |_, _| {});
            Forecast::of(stock, stock.truth().present_nodes(), settled.provisioned.pending.len())
        });
    }
}
