//! What unmodified Karpenter cannot see in a cluster, and what comes of that.

use itertools::Itertools;
use serde::Serialize;

use super::Plan;
use crate::{
    api::Money,
    model::{Amounts, Binding, Budgets, Cluster, Dimension, Key, Model, NodeId, PodId, Sharing, ids_of},
    wording::{count, dollars},
    workload::{Daemon, Owner, Replica, Role},
};

/// With this few pods to place, running Karpenter's planner as well costs next to nothing.
const ALWAYS_COMPARED: usize = 500;

/// Unmodified Karpenter's plan, beside ours.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StockForecast {
    /// What it would get wrong, in one line.
    pub summary: String,
    /// What it cannot see.
    pub unseen: Vec<String>,
    /// How many nodes it would launch.
    pub nodes: usize,
    /// What they would cost.
    pub hourly_cost: Money,
    /// How many nodes could not hold their daemons and their pods.
    pub overcommitted: usize,
    /// How many pods kube-scheduler would refuse where it plans them.
    pub violations: usize,
    /// How many pods it would leave pending.
    pub unschedulable: usize,
}

fn is_misjudged(daemon: &Daemon) -> bool {
    daemon.runs && daemon.seen_by_karpenter.as_ref().is_none_or(|seen| seen.requests() != daemon.pod.requests())
}

/// Whether it is clear before planning that Karpenter's plan is wanted too.
pub(super) fn worth_comparing(cluster: &Cluster) -> bool {
    let pending = cluster.demand.pods.iter().filter(|replica| replica.pod.spec.node_name.is_empty());
    match pending.take(ALWAYS_COMPARED + 1).count() {
        0 => false,
        few => {
            (few <= ALWAYS_COMPARED && cluster.demand.pods.len() <= 10 * ALWAYS_COMPARED)
                || cluster.demand.daemons.iter().any(is_misjudged)
        }
    }
}

/// Whether Karpenter may keep nodes that we remove, or the cluster is so small that finding out costs next to nothing.
pub(super) fn may_keep_more(cluster: &Cluster) -> bool {
    let (demand, native) = (&cluster.demand, |owner: &Owner| owner.group == "apps" && owner.kind == "DaemonSet");
    let misread = |it: &Replica| matches!(it.role, Role::Daemon(_)) && !it.owner.as_deref().is_some_and(native);
    !cluster.objects.nodes.is_empty()
        && (demand.pods.len() <= ALWAYS_COMPARED
            || demand.daemons.iter().any(is_misjudged)
            || demand.pods.iter().any(|it| misread(it) || it.pod.spec.node_name.is_empty()))
}

/// The daemons that Karpenter misses or takes for smaller, with no placeholder to make up for it.
pub(super) fn list_daemons(model: &Model) -> impl Iterator<Item = String> {
    let placeholders = || model.daemons.iter().filter(|it| !it.source.runs).filter_map(|it| it.seen.as_ref());
    let misjudged = model.daemons.iter().filter(move |daemon| {
        is_misjudged(&daemon.source)
            && placeholders().all(|placeholder| placeholder.requests != daemon.profile.requests)
    });
    misjudged.map(|daemon| match (&daemon.seen, daemon.source.owner.group.as_str()) {
        (Some(_), _) => format!("what admission adds to {}", daemon.source.owner),
        (None, "apps.kruise.io") => format!("Kruise {}", daemon.source.owner),
        (None, _) => daemon.source.owner.to_string(),
    })
}

/// The things in a planned cluster that Karpenter does not reckon with.
pub(super) fn list(model: &Model) -> Vec<String> {
    let mut unseen = list_daemons(model).collect_vec();
    for dimension in 0..model.dimensions.count() {
        let Dimension::Attachments(driver) = model.dimensions.get(dimension) else { continue };
        let limits = model.menus.iter().flat_map(|menu| &menu.types).map(|it| it.allocatable.get(dimension));
        let tightest = limits.min().unwrap_or_default();
        // The limit mattered if a node is at it, or if it alone rules out another type for the node's pods.
        let is_bound_by_it = |id: NodeId| {
            let (node, used) = (&model.nodes[id], model.nodes[id].used.get(dimension));
            let holds_all_else = |it: &Amounts| {
                (0..model.dimensions.count())
                    .all(|other| (node.used.get(other) <= it.get(other)) != (other == dimension))
            };
            let types = || node.pool.into_iter().flat_map(|pool| &model.menu_of(pool).types);
            used > 0
                && (used >= node.allocatable.get(dimension)
                    || (used >= tightest && types().any(|it| holds_all_else(&it.allocatable))))
        };
        let mut launched = (model.given_nodes..model.nodes.len()).map(NodeId::from);
        unseen.extend(launched.any(is_bound_by_it).then(|| format!("the attach limit of {driver}")));
    }
    let placed =
        model.pods.iter().filter(|pod| !pod.profile.claims.is_empty() && pod.source.pod.spec.node_name.is_empty());
    for &id in placed.flat_map(|pod| &pod.profile.claims) {
        let claim = &model.storage.claims[id];
        let local = model.reach(id).iter().any(|term| model.terms[*term].get(Key::HOSTNAME).is_some());
        let is_static = claim.class.is_some_and(|class| model.storage.classes[class].scope.is_none());
        let shared =
            claim.users > 1 && claim.sharing != Sharing::Anybody && !matches!(claim.binding, Binding::Broken(_));
        unseen.extend((local || is_static).then(|| "local and static volumes".to_owned()));
        unseen.extend(shared.then(|| "that a ReadWriteOnce claim ties its pods to one node".to_owned()));
    }
    unseen.into_iter().unique().collect()
}

/// The Kruise budgets that allowed no eviction, and whose pods Karpenter evicted all the same.
pub(super) fn stalled_drains(model: &Model, budgets: &Budgets) -> Vec<String> {
    let evicted = ids_of::<PodId, _>(&model.pods).filter(|pod| model.pods[*pod].evicted);
    let refusing = evicted.flat_map(|pod| budgets.blocking(model, pod)).map(|budget| &budgets.all[budget]);
    let ids = refusing.filter(|budget| !budget.native).map(|budget| &budget.id).unique();
    ids.map(|id| format!("Karpenter does not read {id}, which allows no eviction, so a drain would stall")).collect()
}

impl StockForecast {
    /// Compares two plans. There is nothing to say if Karpenter sees everything and does no worse.
    pub(super) fn of(ours: &Plan, theirs: &Plan, unseen: Vec<String>) -> Option<Self> {
        let more = |theirs: usize, ours: usize, noun: &str, fate: &str| {
            (theirs > ours).then(|| format!("{} {fate}", count(theirs - ours, noun)))
        };
        let faults = [
            more(theirs.overcommitted.len(), ours.overcommitted.len(), "node", "would be overcommitted"),
            more(theirs.violations.len(), 0, "pod", "would not run where planned"),
            more(theirs.unschedulable.len(), ours.unschedulable.len(), "pod", "that we place would stay pending"),
        ];
        let faults = faults.into_iter().flatten().join(", ");
        if faults.is_empty() && unseen.is_empty() {
            return None;
        }
        let blind = if unseen.is_empty() {
            String::new()
        } else {
            format!("cannot see {}. It ", crate::wording::list(&unseen, 3))
        };
        let launch = match theirs.new_nodes.len() {
            0 => "would launch nothing".into(),
            nodes => format!("would launch {} for {} an hour", count(nodes, "node"), dollars(theirs.hourly_cost)),
        };
        let outcome = if faults.is_empty() { ", and does no worse here".into() } else { format!(": {faults}") };
        Some(Self {
            summary: format!("Unmodified Karpenter {blind}{launch}{outcome}."),
            unseen,
            nodes: theirs.new_nodes.len(),
            hourly_cost: theirs.hourly_cost,
            overcommitted: theirs.overcommitted.len(),
            violations: theirs.violations.len(),
            unschedulable: theirs.unschedulable.len(),
        })
    }
}
