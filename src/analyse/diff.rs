//! What does a change cost and disrupt?

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::{
    Action, Amendments, Answer, Blocker, Consolidation, Overcommitted, Refused, ShortNode, Unschedulable, amend,
    consolidate::consolidate_with, rollout,
};
use crate::{
    HashMap, Result, Settings,
    api::{DisruptionReason, Money, Str},
    input::Objects,
    model::Cluster,
    provision::Engine,
    settings::Planner,
    workload::Owner,
};

/// The result of `diff`. Every count is what the change adds to what would happen without it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// Who decided.
    pub planner: Planner,
    /// What the cluster costs once settled without the change.
    pub hourly_cost_before: Money,
    /// What it costs once settled with it.
    pub hourly_cost_after: Money,
    /// How many nodes it has once settled without the change.
    pub nodes_before: usize,
    /// How many it has once settled with it.
    pub nodes_after: usize,
    /// The objects that the change touches.
    pub objects: Amendments,
    /// The nodes that drift.
    pub drifted: Vec<Drifted>,
    /// How many nodes are replaced: drifted ones that go, and any more that consolidation swaps.
    pub nodes_replaced: usize,
    /// How many pods are evicted from nodes that go.
    pub evictions: usize,
    /// How many pods their own controllers delete, for a rollout or a scale-down.
    pub pods_rolled: usize,
    /// The pods that are left pending, or that would not run where they are planned.
    pub newly_unschedulable: Vec<Unschedulable>,
    /// The pods that are never created.
    pub newly_refused: Vec<Refused>,
    /// Today's nodes that cannot hold their daemons and pods any more, and new ones that never could.
    pub newly_overcommitted: Vec<Overcommitted>,
    /// What becomes of each new or larger daemon pod on a node that is short.
    pub short_nodes: Vec<ShortNode>,
    /// Node groups, unpriced nodes, and the bill once settled without the change and with it.
    pub costs: super::Costs,
    /// What the inputs left open, and which prices are estimates.
    pub assumptions: Vec<String>,
    /// What could not be modelled.
    pub warnings: Vec<String>,
}

/// A node that no longer matches its NodePool or node class.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Drifted {
    /// Its name.
    pub node: Str,
    /// What changed.
    pub detail: String,
    /// Whether it goes.
    pub replaced: bool,
    /// What holds it otherwise.
    pub blockers: Vec<Blocker>,
}

/// Settles the cluster with and without a change. What is in `base` and not in `change` is deleted.
pub fn diff(objects: Objects, change: &Objects, base: &Objects, settings: Settings) -> Result<Answer<Diff>> {
    let before = Cluster::new(amend::with_base(objects, base), settings.clone())?;
    let (amended, amendments) = amend::amend(&before, change, base);
    let after = Cluster::new(amended, settings)?;
    let planner = after.settings.planner;
    let (today, short_nodes) = check_today(&before, &after);
    let (without, with) =
        rayon::join(|| consolidate_with(&before, planner).result, || consolidate_with(&after, planner));
    let (old, new) = (&without, &with.result);
    let was_drifted: crate::HashSet<Str> = drifted(old).map(|it| it.node).collect();
    let drifted = drifted(new).filter(|it| !was_drifted.contains(&it.node)).collect_vec();
    let swapped = |it: &Consolidation| {
        let swaps = it
            .actions
            .iter()
            .filter(|action| action.reason == DisruptionReason::Underutilized && !action.launch.is_empty());
        swaps.flat_map(|action| &action.remove).filter(|node| before.objects.nodes.get("", node).is_some()).count()
    };
    let evicted = |it: &Consolidation| it.evictions() + it.drained;
    let stranded = |it: &Consolidation| {
        it.unschedulable.iter().chain(it.violations.iter().map(|it| &it.refusal)).cloned().collect_vec()
    };
    let launched_short = |it: &Consolidation| {
        it.overcommitted.iter().filter(|it| before.objects.nodes.get("", &it.node).is_none()).cloned().collect_vec()
    };
    let result = Diff {
        planner,
        hourly_cost_before: old.hourly_cost_after,
        hourly_cost_after: new.hourly_cost_after,
        nodes_before: old.kept.len(),
        nodes_after: new.kept.len(),
        objects: amendments,
        nodes_replaced: drifted.iter().filter(|it| it.replaced).count() + swapped(new).saturating_sub(swapped(old)),
        drifted,
        evictions: evicted(new).saturating_sub(evicted(old)),
        pods_rolled: after.demand.removed.len().saturating_sub(before.demand.removed.len()),
        newly_unschedulable: added(&stranded(old), stranded(new), |it| (&it.owner, &it.pod)),
        newly_refused: added(&old.refused, new.refused.clone(), |it| (&it.owner, &it.pod)),
        newly_overcommitted: today
            .into_iter()
            .chain(launched_short(new).into_iter().skip(launched_short(old).len()))
            .collect(),
        short_nodes,
        costs: super::Costs { billed_before: old.costs.billed_after, ..new.costs.clone() },
        assumptions: new.assumptions.clone(),
        warnings: new.warnings.clone(),
    };
    Ok(with.with_result(result))
}

/// Today's nodes under the changed daemons, before any node comes or goes.
fn check_today(before: &Arc<Cluster>, after: &Arc<Cluster>) -> (Vec<Overcommitted>, Vec<ShortNode>) {
    let (before, mut after) =
        rayon::join(|| Engine::new(before, Planner::Aware).model, || Engine::new(after, Planner::Aware).model);
    let known: HashMap<Str, _> = Overcommitted::list(&before).into_iter().map(|it| (it.node, it.short)).collect();
    let worse = |it: &Overcommitted| {
        known.get(&it.node).is_none_or(|was| it.short.iter().any(|(name, short)| *short > was.amount(name)))
    };
    (Overcommitted::list(&after).into_iter().filter(worse).collect(), rollout::short_nodes(&before, &mut after))
}

fn drifted(settled: &Consolidation) -> impl Iterator<Item = Drifted> {
    let of_action = |action: &Action| {
        let gone = action.detail.iter().cartesian_product(&action.remove);
        gone.map(|(detail, node)| Drifted {
            node: node.clone(),
            detail: detail.clone(),
            replaced: true,
            blockers: Vec::new(),
        })
        .collect_vec()
    };
    let held = settled.kept.iter().filter_map(|it| {
        Some(Drifted {
            node: it.node.clone(),
            detail: it.drift.clone()?,
            replaced: false,
            blockers: it.blockers.clone(),
        })
    });
    settled.actions.iter().flat_map(of_action).chain(held)
}

/// The pods beyond as many as each owner had before. A rollout renames pods without making their trouble new.
fn added<T>(before: &[T], after: Vec<T>, identify: impl Fn(&T) -> (&Option<Arc<Owner>>, &String)) -> Vec<T> {
    let key = |it: &T| match identify(it) {
        (Some(owner), _) => owner.to_string(),
        (None, pod) => pod.clone(),
    };
    let mut excused = before.iter().map(key).counts();
    let is_added = |it: &T| match excused.get_mut(&key(it)) {
        Some(left) if *left > 0 => {
            *left -= 1;
            false
        }
        _ => true,
    };
    after.into_iter().filter(is_added).collect()
}
