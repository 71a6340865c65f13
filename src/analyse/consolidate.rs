//! Which nodes get removed or replaced until nothing more changes, and what holds the rest?

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;
use serde::Serialize;

use super::{
    Answer, MissedBy, NodeFacts, Optimality, Overcommitted, Placement, Refused, Unschedulable, Violation, blind_spots,
    facts,
};
use crate::{
    IndexMap,
    api::{DisruptionReason, Money, Str},
    disrupt::{self, Blocker, Settled},
    model::{Budgets, Cluster, Model, NodeId},
    provision::Engine,
    settings::Planner,
    wording::{count, list},
};

/// The result of `consolidate`.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Consolidation {
    /// Who decided.
    pub planner: Planner,
    /// What the nodes of the input cost.
    pub hourly_cost_before: Money,
    /// What the nodes cost at the end, those for pending pods included.
    pub hourly_cost_after: Money,
    /// How good that is. Only `cheapest` says.
    #[serde(flatten)]
    pub optimality: Option<Optimality>,
    /// How many nodes the input has.
    pub nodes_before: usize,
    /// What is done, in order.
    pub actions: Vec<Action>,
    /// Every node that is left, and all that holds it.
    pub kept: Vec<Kept>,
    /// What holds those nodes, by what lifting it would save.
    pub blockers: Vec<RankedBlocker>,
    /// The nodes that we remove and unmodified Karpenter keeps, with its reasons.
    pub only_ours: Vec<Kept>,
    /// What the nodes cost once unmodified Karpenter is done, where that was worked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karpenter_hourly_cost_after: Option<Money>,
    /// The nodes that were being deleted already, and are gone.
    pub already_deleting: Vec<Str>,
    /// How many pods were evicted from those.
    pub drained: usize,
    /// The nodes launched for pending pods.
    pub new_nodes: Vec<NodeFacts>,
    /// Where the pending pods went at first.
    pub placements: Vec<Placement>,
    /// The pods that stay pending.
    pub unschedulable: Vec<Unschedulable>,
    /// The pods that are never created.
    pub refused: Vec<Refused>,
    /// The nodes that cannot hold their daemons and their pods at the end.
    pub overcommitted: Vec<Overcommitted>,
    /// The placements and moves that do not hold. Only `stock` has any.
    pub violations: Vec<Violation>,
    /// Node groups, unpriced nodes and the bill.
    pub costs: super::Costs,
    /// What the inputs left open, and which prices are estimates.
    pub assumptions: Vec<String>,
    /// What could not be modelled.
    pub warnings: Vec<String>,
}

/// Nodes that are removed together, and what takes their pods.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    /// From 1. The budgets allow the actions of one wave at once.
    pub wave: u32,
    /// Why the nodes go.
    pub reason: DisruptionReason,
    /// How they drifted, if that is why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The nodes.
    pub remove: Vec<Str>,
    /// Their replacements, which start first.
    pub launch: Vec<NodeFacts>,
    /// Their pods, in order.
    pub moves: Vec<Move>,
    /// Daemons' claims that go with the nodes.
    pub deleted_claims: Vec<String>,
    /// Daemons' claims that are left behind.
    pub orphaned_claims: Vec<String>,
    /// How much less the cluster costs afterwards.
    pub hourly_saving: Money,
    /// The rule that keeps Karpenter from finding it. Only `cheapest` says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beyond_karpenter: Option<MissedBy>,
}

/// A pod that is evicted, and where its successor lands.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Move {
    /// `namespace/name`.
    pub pod: String,
    /// The node that it leaves.
    pub from: Str,
    /// The node that it goes to.
    pub to: Str,
    /// From 1. The pods of a step are evicted together, once those of the steps before run again.
    pub step: u32,
}

/// A node that stays.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    /// Its name.
    pub node: Str,
    /// Its list price.
    pub hourly_cost: Money,
    /// Everything that holds it.
    pub blockers: Vec<Blocker>,
    /// What would be saved with every blocker lifted.
    pub hourly_saving: Money,
    /// How it has drifted, if it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<String>,
}

/// A blocker, over all the nodes that it holds.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RankedBlocker {
    /// Its code.
    pub kind: &'static str,
    /// The object at fault, or the workload of the pods that are. Empty where each node is its own.
    pub object: String,
    /// How many nodes it holds.
    pub nodes: usize,
    /// What lifting just this would save, summed over one probe of each node that nothing else holds.
    pub monthly_saving: f64,
    /// The same over all its nodes, if their other blockers are lifted too.
    pub monthly_saving_with_others: f64,
    /// What would lift it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

/// Provisions for pending pods, then removes and replaces nodes until nothing more changes.
pub fn consolidate(cluster: &Arc<Cluster>) -> Answer<Consolidation> {
    let planner = cluster.settings.planner;
    if planner == Planner::Stock || (planner == Planner::Aware && !blind_spots::may_keep_more(cluster)) {
        return consolidate_with(cluster, planner);
    }
    let (mut answer, theirs) =
        rayon::join(|| consolidate_with(cluster, planner), || consolidate_with(cluster, Planner::Stock).result);
    let model = answer.engine.truth();
    let removed_by_us = |kept: &Kept| {
        model.find_node(&kept.node).is_some_and(|node| node.index() < model.given_nodes && !model.nodes[node].present)
    };
    answer.result.only_ours = theirs.kept.into_iter().filter(removed_by_us).collect();
    answer.result.karpenter_hourly_cost_after = Some(theirs.hourly_cost_after);
    if planner == Planner::Cheapest {
        super::optimality::advise(&mut answer.result, model);
    }
    answer
}

pub(super) fn consolidate_with(cluster: &Arc<Cluster>, planner: Planner) -> Answer<Consolidation> {
    let mut engine = Engine::new(cluster, planner);
    if planner == Planner::Cheapest {
        return Answer::new(super::optimality::consolidate(&mut engine), engine);
    }
    let mut settled = Settled::begin(&mut engine);
    let mut log = Log::default();
    let unread = (engine.model.quirks.kruise_budgets_unseen
        && cluster.objects.unavailable_budgets.iter().next().is_some())
    .then(|| Budgets::compile(engine.truth()));
    settled.run(&mut engine, |model, action| log.record(model, action));
    settled.warnings.extend(unread.iter().flat_map(|budgets| blind_spots::stalled_drains(engine.truth(), budgets)));
    Answer::new(Consolidation::of(&mut engine, planner, &settled, log), engine)
}

/// Actions, described while their nodes still have the pods that they were launched for.
#[derive(Debug, Default)]
pub(crate) struct Log {
    actions: Vec<Action>,
    lost: Vec<String>,
}

impl Log {
    pub fn record(&mut self, model: &Model, action: &disrupt::Action) {
        let name = |node: &NodeId| model.nodes[*node].name().clone();
        let cost = |nodes: &[NodeId]| nodes.iter().map(|node| model.cost_of(*node)).sum::<Money>();
        let claims = |retained: bool| {
            let claims = action.claims.iter().filter(|claim| claim.1 == retained);
            claims.map(|claim| model.storage.claims[claim.0].source.metadata.path()).sorted().collect()
        };
        let moved = |it: &disrupt::Move| Move {
            pod: model.pods[it.pod].metadata().path(),
            from: name(&it.from),
            to: name(&it.to),
            step: it.step,
        };
        self.lost.extend(action.lost.iter().map(|pod| model.pods[*pod].metadata().path()));
        self.actions.push(Action {
            wave: action.wave,
            reason: action.reason,
            detail: action.drift.clone(),
            remove: action.removed.iter().map(name).collect(),
            launch: action.launched.iter().map(|node| NodeFacts::of(model, *node)).collect(),
            moves: action.moves.iter().map(moved).collect(),
            deleted_claims: claims(false),
            orphaned_claims: claims(true),
            hourly_saving: cost(&action.removed) - cost(&action.launched),
            beyond_karpenter: None,
        });
    }
}

impl Consolidation {
    pub(crate) fn of(engine: &mut Engine, planner: Planner, settled: &Settled, log: Log) -> Self {
        let nodes = engine.model.present_nodes().collect_vec();
        let kept = nodes.into_iter().map(|node| Kept::of(engine, settled, node)).collect_vec();
        let model = engine.truth();
        let mut warnings = facts::warnings(model);
        warnings.extend(settled.warnings.iter().cloned());
        if !log.lost.is_empty() {
            let pods = count(log.lost.len(), "pod");
            warnings.push(format!(
                "Karpenter takes nodes for empty and plans no room for {pods} of no disruption cost: {}",
                list(&log.lost, 3)
            ));
        }
        Self {
            planner,
            hourly_cost_before: settled.cost_before,
            hourly_cost_after: model.hourly_cost(),
            optimality: None,
            nodes_before: model.given_nodes,
            actions: log.actions,
            blockers: rank(&engine.model, &kept),
            kept,
            only_ours: Vec::new(),
            karpenter_hourly_cost_after: None,
            already_deleting: settled.finished.iter().map(|node| model.nodes[*node].name().clone()).collect(),
            drained: settled.drained,
            new_nodes: settled.provisioned.nodes.iter().map(|node| NodeFacts::of(model, *node)).collect(),
            placements: Placement::list(model, &settled.provisioned.placements, &settled.waited),
            unschedulable: Unschedulable::list(engine, &settled.provisioned.pending),
            refused: Refused::list(model),
            overcommitted: Overcommitted::list(model),
            violations: Violation::list(engine),
            costs: super::Costs::of(model),
            assumptions: model.cluster.supply.assumptions.clone(),
            warnings,
        }
    }

    /// How many pods are evicted.
    pub fn evictions(&self) -> usize {
        self.actions.iter().map(|action| action.moves.len()).sum()
    }
}

impl Kept {
    fn of(engine: &mut Engine, settled: &Settled, node: NodeId) -> Self {
        let mut found = settled.disruptor.assess(engine, node);
        if found.blockers.is_empty() {
            found.blockers.extend(settled.halt.clone());
        }
        Self {
            node: engine.model.nodes[node].name().clone(),
            hourly_cost: engine.model.cost_of(node),
            blockers: found.blockers,
            hourly_saving: found.saving,
            drift: settled.disruptor.drift_of(node).map(Into::into),
        }
    }
}

/// Where a blocker is lifted. What has no remedy is a fact of the node, and is summed up over all such nodes.
fn subject(model: &Model, node: &Kept, blocker: &Blocker) -> String {
    let workload = || {
        let (namespace, name) = blocker.object.strip_prefix("Pod/")?.split_once('/')?;
        let mut pods = model.nodes[model.find_node(&node.node)?].pods.iter().map(|pod| &model.pods[*pod]);
        Some(pods.find(|pod| pod.metadata().name == name && pod.metadata().namespace == namespace)?.workload())
    };
    if blocker.remedy.is_none() { String::new() } else { workload().unwrap_or_else(|| blocker.object.clone()) }
}

fn rank(model: &Model, kept: &[Kept]) -> Vec<RankedBlocker> {
    let mut totals = IndexMap::<(&str, String), (&Blocker, usize, Money, Money)>::default();
    for node in kept {
        let distinct: IndexMap<_, _> =
            node.blockers.iter().map(|it| ((it.kind, subject(model, node, it)), it)).collect();
        for (key, blocker) in &distinct {
            let total = totals.entry(key.clone()).or_insert((blocker, 0, Money::ZERO, Money::ZERO));
            let saving = if blocker.remedy.is_some() { node.hourly_saving.max(Money::ZERO) } else { Money::ZERO };
            total.1 += 1;
            total.2 += if distinct.len() == 1 { saving } else { Money::ZERO };
            total.3 += saving;
        }
    }
    let ranked = totals
        .into_iter()
        .sorted_by_cached_key(|(key, (_, nodes, alone, together))| (Reverse((*alone, *together, *nodes)), key.clone()));
    let cents = |saving: Money| (saving.monthly() * 100.0).round() / 100.0;
    let describe =
        |((_, object), (blocker, nodes, alone, together)): ((_, String), (&Blocker, _, _, _))| RankedBlocker {
            kind: blocker.kind,
            object,
            nodes,
            monthly_saving: cents(alone),
            monthly_saving_with_others: cents(together),
            remedy: blocker.remedy.clone(),
        };
    ranked.map(describe).collect()
}
