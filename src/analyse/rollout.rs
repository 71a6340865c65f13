//! Whether today's nodes have room for the daemons that a change adds or enlarges.

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use crate::{
    api::{ResourceList, Rounding, Str},
    model::{Amounts, DaemonId, Model, NodeId, PodId, ids_of},
    rules::{Needs, Rejection, preemption, resources},
    workload::Owner,
};

/// A running node that lacks room for a daemon's new pod.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ShortNode {
    /// The node.
    pub node: Str,
    /// The daemon.
    pub daemon: Arc<Owner>,
    /// Whether it is short only while a surge runs the old and the new pod side by side.
    pub during_surge: bool,
    /// What it lacks.
    pub short: ResourceList,
    /// Whether the daemon's pod stays pending.
    pub stays_pending: bool,
    /// The pods that it preempts otherwise.
    pub preempts: Vec<String>,
    /// What is in the way, where that is not room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// Checks each daemon that differs between two models of the same nodes, in which the daemons have caught up.
pub(super) fn short_nodes(before: &Model, after: &mut Model) -> Vec<ShortNode> {
    let mut found = Vec::new();
    for daemon in ids_of::<DaemonId, _>(&after.daemons) {
        let source = after.daemons[daemon].source.clone();
        let same = |it: &&crate::model::Daemon| {
            (&it.source.owner.group, it.source.owner.to_string()) == (&source.owner.group, source.owner.to_string())
        };
        let former = before.daemons.iter().find(same);
        if former.is_some_and(|it| {
            it.source.pod.spec == source.pod.spec && it.source.claim_templates == source.claim_templates
        }) {
            continue;
        }
        let surges = source
            .max_surge
            .as_ref()
            .and_then(|surge| surge.scaled(after.nodes.len() as i64, Rounding::Up))
            .is_some_and(|it| it > 0);
        for node in after.present_nodes().filter(|node| after.nodes[*node].is_open()).collect_vec() {
            let Some(pod) =
                after.nodes[node].pods.iter().copied().find(|pod| after.pods[*pod].daemon() == Some(daemon))
            else {
                continue;
            };
            let old =
                former.filter(|_| surges).and_then(|former| old_requests(before, after, node, &former.source.owner));
            found.extend(check(after, pod, node, None).or_else(|| check(after, pod, node, Some(old?))));
        }
    }
    found
}

/// What the daemon's pod on a node requested before, in the later model's dimensions.
fn old_requests(before: &Model, after: &Model, node: NodeId, daemon: &Owner) -> Option<Amounts> {
    let pods = before.nodes[before.find_node(after.nodes[node].name())?].pods.iter().map(|pod| &before.pods[*pod]);
    let requests = before
        .dimensions
        .list(&pods.into_iter().find(|pod| pod.source.owner.as_deref() == Some(daemon))?.profile.requests);
    Some(after.dimensions.known(&requests))
}

/// `beside` is what the old pod holds, if it still runs.
fn check(model: &mut Model, pod: PodId, node: NodeId, beside: Option<Amounts>) -> Option<ShortNode> {
    let surge = beside.clone().unwrap_or_default();
    let clashes = beside.is_some() && !model.classes[model.pods[pod].profile.class].ports.is_empty();
    model.nodes[node].used.add(&surge);
    let short = resources::shortfall(model, node).map(|short| model.dimensions.list(&short)).unwrap_or_default();
    let (rejection, victims) = model.tentatively(|model| {
        model.unbind(pod);
        let rejection = Needs::of_scheduler(model, pod).check(model, node).err();
        let detail =
            rejection.filter(|it| *it != Rejection::Resources).map(|it| it.clause(model, pod, None, Some(node)));
        (rejection.map(|_| detail), rejection.and_then(|_| preemption::victims(model, pod, node)))
    });
    model.nodes[node].used.subtract(&surge);
    let detail = if clashes {
        Some("the old pod still holds its host port, so the surge never completes".into())
    } else {
        rejection?
    };
    let victims = victims.filter(|_| !clashes);
    Some(ShortNode {
        node: model.nodes[node].name().clone(),
        daemon: model.pods[pod].source.owner.clone()?,
        during_surge: beside.is_some(),
        short,
        stays_pending: victims.is_none(),
        preempts: victims.iter().flatten().map(|pod| model.pods[*pod].metadata().path()).collect(),
        detail,
    })
}
