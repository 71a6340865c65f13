//! Which nodes get launched for the pods that have none, and what do they cost?

use std::sync::Arc;

use serde::Serialize;

use super::{
    Answer, NewClaim, NodeFacts, Optimality, Overcommitted, Placement, Refused, StockForecast, Unschedulable,
    Violation, blind_spots, facts,
};
use crate::{
    HashMap,
    api::Money,
    model::Cluster,
    provision::{Engine, Provisioned},
    settings::Planner,
};

/// The result of `plan`.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// Who decided.
    pub planner: Planner,
    /// What the new nodes cost.
    pub hourly_cost: Money,
    /// How good the plan is. Only `cheapest` says.
    #[serde(flatten)]
    pub optimality: Option<Optimality>,
    /// What the nodes of the input cost.
    pub running_hourly_cost: Money,
    /// The nodes to launch.
    pub new_nodes: Vec<NodeFacts>,
    /// Where each pod goes, in an order that kube-scheduler accepts. Daemon pods are not listed.
    pub placements: Vec<Placement>,
    /// The pods that stay pending.
    pub unschedulable: Vec<Unschedulable>,
    /// The pods that are never created.
    pub refused: Vec<Refused>,
    /// The claims that the plan creates, daemons' included.
    pub new_claims: Vec<NewClaim>,
    /// The nodes that cannot hold their daemons and their pods.
    pub overcommitted: Vec<Overcommitted>,
    /// The placements that do not hold. Only `stock` has any.
    pub violations: Vec<Violation>,
    /// What unmodified Karpenter would do instead, where that matters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karpenter: Option<StockForecast>,
    /// Node groups, unpriced nodes and the bill.
    pub costs: super::Costs,
    /// What the inputs left open, and which prices are estimates.
    pub assumptions: Vec<String>,
    /// What could not be modelled.
    pub warnings: Vec<String>,
}

/// Plans nodes for every pod that has none.
pub fn plan(cluster: &Arc<Cluster>) -> Answer<Plan> {
    let planner = cluster.settings.planner;
    let stock = || plan_with(cluster, Planner::Stock).result;
    let compare = planner != Planner::Stock;
    let (mut answer, early) = match compare && blind_spots::worth_comparing(cluster) {
        true => rayon::join(|| plan_with(cluster, planner), || Some(stock())),
        false => (plan_with(cluster, planner), None),
    };
    if compare {
        let unseen = blind_spots::list(answer.engine.truth());
        let has_pods = !answer.result.placements.is_empty() || !answer.result.unschedulable.is_empty();
        let theirs = early.or_else(|| (has_pods && !unseen.is_empty()).then(stock));
        answer.result.karpenter = theirs.and_then(|theirs| StockForecast::of(&answer.result, &theirs, unseen));
    }
    answer
}

fn plan_with(cluster: &Arc<Cluster>, planner: Planner) -> Answer<Plan> {
    let mut engine = Engine::new(cluster, planner);
    let running_hourly_cost = engine.truth().hourly_cost();
    let (provisioned, optimality) = match planner {
        Planner::Cheapest => super::optimality::provision(&mut engine),
        _ => (engine.provision(), None),
    };
    Answer { result: Plan { running_hourly_cost, optimality, ..Plan::of(&engine, planner, &provisioned) }, engine }
}

impl Plan {
    pub(crate) fn of(engine: &Engine, planner: Planner, provisioned: &Provisioned) -> Self {
        let model = engine.truth();
        Self {
            planner,
            hourly_cost: provisioned.nodes.iter().map(|node| model.cost_of(*node)).sum(),
            optimality: None,
            running_hourly_cost: Money::ZERO,
            new_nodes: provisioned.nodes.iter().map(|node| NodeFacts::of(model, *node)).collect(),
            placements: Placement::list(model, &provisioned.placements, &HashMap::default()),
            unschedulable: Unschedulable::list(engine, &provisioned.pending),
            refused: Refused::list(model),
            new_claims: NewClaim::list(model),
            overcommitted: Overcommitted::list(model),
            violations: Violation::list(engine),
            karpenter: None,
            costs: super::Costs::of(model),
            assumptions: model.cluster.supply.assumptions.clone(),
            warnings: facts::warnings(model),
        }
    }
}
