//! Why a node is kept or removed, and what would free it.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;

use super::{Explanation, RunnerUp, not_found, pod::runners_up};
use crate::{
    Result,
    analyse::{Answer, NodeFacts, facts},
    api::{DisruptionReason, Money, Resource, ResourceList, Str},
    disrupt::{Assessment, Blocker, Command, Settled},
    model::{Cluster, Launch, Model, NodeId, PodId},
    provision::Engine,
    settings::Planner,
    wording::{self, count, dollars, list},
    workload::Owner,
};

/// Why a node stays or goes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeExplanation {
    /// The node.
    pub node: NodeFacts,
    /// What unmodified Karpenter does with it now. Absent for a node that only our plan launches.
    pub karpenter: Option<Verdict>,
    /// What a planner that sees everything does with it.
    pub aware: Option<Verdict>,
    /// What Karpenter itself said of it, if that was recorded.
    pub events: Vec<RecordedEvent>,
    /// How it has drifted, if it has.
    pub drift: Option<String>,
    /// What is on it, and where each pod would go.
    pub pods: Vec<PodOnNode>,
    /// The cheapest nodes for the pods that no running node has room for.
    pub replacements: Vec<RunnerUp>,
    /// The smallest change that would free it. Empty if it can go, or nothing would help.
    pub smallest_change: Vec<String>,
    /// What its going would then save.
    pub hourly_saving: Money,
    /// What could not be modelled.
    pub warnings: Vec<String>,
}

/// One planner's answer for a node.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// Whether the node goes.
    pub removes: bool,
    /// What is done, or the main reason that nothing is.
    pub summary: String,
    /// Everything that holds it.
    pub blockers: Vec<Blocker>,
}

/// An event that Karpenter wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RecordedEvent {
    /// `Unconsolidatable` or `DisruptionBlocked`.
    pub reason: Str,
    /// Its words.
    pub message: Str,
    /// When it last said so.
    pub time: Option<Timestamp>,
}

/// A pod, and what becomes of it if its node goes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PodOnNode {
    /// `namespace/name`.
    pub pod: String,
    /// Its workload.
    pub owner: Option<Arc<Owner>>,
    /// What it requests.
    pub requests: ResourceList,
    /// A node's name, or in words what happens instead.
    pub destination: String,
}

/// One planner's look at the node.
struct View {
    engine: Engine,
    settled: Settled,
    found: Option<(NodeId, Assessment, Verdict)>,
}

impl View {
    fn of(cluster: &Arc<Cluster>, planner: Planner, name: &str) -> Self {
        let mut engine = Engine::new(cluster, planner);
        let mut settled = Settled::begin(&mut engine);
        // The two planners give their new nodes the same names, which then mean different nodes.
        let means_this = |node: &NodeId| node.index() < engine.model.given_nodes || planner == cluster.settings.planner;
        let found = engine.model.find_node(name).filter(means_this).map(|node| {
            let alone = settled.disruptor.assess(&mut engine, node);
            let merge = (!alone.blockers.is_empty()).then(|| settled.disruptor.multi_node(&mut engine)).flatten();
            let merge = merge.filter(|command| command.doomed.is_none() && command.change.removals.contains(&node));
            let others =
                merge.iter().flat_map(|it| &it.change.removals).filter(|it| **it != node).copied().collect_vec();
            let assessment = merge.map_or(alone, |Command { reason, change, saving, .. }| Assessment {
                reason,
                saving,
                placements: change.placements,
                replacements: change.launches,
                ..Assessment::default()
            });
            let verdict = judge(&engine.model, node, &others, &assessment);
            (node, assessment, verdict)
        });
        Self { engine, settled, found }
    }
}

/// `others` are the nodes that go in the same command.
fn judge(model: &Model, node: NodeId, others: &[NodeId], found: &Assessment) -> Verdict {
    let removes = |summary| Verdict { removes: true, summary, blockers: Vec::new() };
    if !model.nodes[node].present {
        return removes("lets it go, as it is being deleted already".into());
    }
    if let Some(main) = found.blockers.iter().find(|it| it.kind == "UnseenDaemon").or(found.blockers.first()) {
        let why = if main.object == model.nodes[node].source.id() {
            format!(": {}", main.detail)
        } else {
            format!(", because of {}", main.object)
        };
        let more = Some(found.blockers.len() - 1)
            .filter(|more| *more > 0)
            .map(|more| format!(" (and {})", count(more, "more blocker")));
        let summary = format!("keeps it{why}{}", more.unwrap_or_default());
        return Verdict { removes: false, summary, blockers: found.blockers.clone() };
    }
    let others = others.iter().map(|other| model.nodes[*other].name()).collect_vec();
    let it = if others.is_empty() { "it".into() } else { format!("it, together with {},", list(&others, 4)) };
    let launches = found.replacements.iter().map(|launch| describe(model, launch));
    let launches =
        launches.map(|it| format!("{} at {} an hour", it.instance_type, dollars(it.hourly_cost))).join(" and ");
    removes(match (found.reason, launches.is_empty()) {
        (DisruptionReason::Empty, _) => "removes it as empty".into(),
        (DisruptionReason::Drifted, true) => "removes it as drifted".into(),
        (DisruptionReason::Drifted, false) => format!("replaces it, as drifted, by {launches}"),
        (DisruptionReason::Underutilized, true) => format!("removes {it} as underutilized"),
        (DisruptionReason::Underutilized, false) => format!("replaces {it} by {launches}"),
    })
}

fn describe(model: &Model, launch: &Launch) -> RunnerUp {
    let menu = model.menu_of(launch.pool);
    let offering = &menu.offerings[launch.offering];
    let instance_type = menu.source(offering.instance_type).name.clone();
    RunnerUp {
        instance_type,
        capacity_type: offering.capacity_type,
        hourly_cost: offering.cost,
        short: ResourceList::default(),
    }
}

pub(super) fn explain(cluster: &Arc<Cluster>, name: &str) -> Result<Answer<Explanation>> {
    let (stock, aware) =
        rayon::join(|| View::of(cluster, Planner::Stock, name), || View::of(cluster, Planner::Aware, name));
    let [karpenter, ours] = [&stock, &aware].map(|view| view.found.as_ref().map(|found| found.2.clone()));
    let theirs = stock.found.as_ref().filter(|found| !found.2.removes).map(|found| found.1.clone());
    let View { mut engine, settled, found } = if cluster.settings.planner == Planner::Stock { stock } else { aware };
    let Some((node, assessment, verdict)) = found else {
        return Err(not_found("node", name, engine.model.nodes.iter().map(|node| node.name().to_string())));
    };
    // Where only Karpenter keeps the node, what matters is what would make Karpenter let go.
    let held = if verdict.removes { theirs.as_ref() } else { Some(&assessment) };
    let (smallest_change, saving) = held.and_then(|held| smallest_change(&mut engine, node, held)).unzip();
    let model = &engine.model;
    let result = NodeExplanation {
        node: NodeFacts::of(engine.truth(), node),
        karpenter,
        aware: ours,
        events: events(model, node),
        drift: settled.disruptor.drift_of(node).map(Into::into),
        pods: pods(model, node, &assessment),
        replacements: assessment.replacements.iter().map(|launch| describe(model, launch)).collect(),
        smallest_change: smallest_change.unwrap_or_default(),
        hourly_saving: saving.unwrap_or(assessment.saving),
        warnings: facts::warnings(engine.truth()),
    };
    Ok(Answer::new(Explanation::Node(Box::new(result)), engine))
}

fn smallest_change(engine: &mut Engine, node: NodeId, held: &Assessment) -> Option<(Vec<String>, Money)> {
    let price = engine.model.cost_of(node);
    engine.scheduler.sync_supply(&engine.model);
    let (liftable, facts): (Vec<_>, Vec<_>) = held.blockers.iter().partition(|blocker| blocker.remedy.is_some());
    let mut changes = liftable.into_iter().filter_map(|blocker| blocker.remedy.clone()).unique().collect_vec();
    match facts.as_slice() {
        [] => Some((changes, held.saving)),
        [only] if only.kind == "NoCheaperReplacement" => {
            let smaller = runners_up(&engine.model, &mut engine.scheduler.shapes, node)?
                .into_iter()
                .filter(|it| !it.short.is_empty());
            let nearest = smaller.max_by_key(|it| it.hourly_cost)?;
            let (less, saving) = (wording::resources(&nearest.short), price - nearest.hourly_cost);
            changes.push(format!("request {less} less on it, so that its pods fit type {}", nearest.instance_type));
            Some((changes, saving))
        }
        _ => None,
    }
}

fn pods(model: &Model, node: NodeId, found: &Assessment) -> Vec<PodOnNode> {
    let destination = |pod: PodId| {
        let placed = found.placements.iter().find(|(other, _)| *other == pod).map(|(_, host)| host.index());
        let stuck = found.stuck.iter().find(|(other, _)| *other == pod);
        match (placed, stuck) {
            (Some(host), _) => model.nodes.get(host).map_or("a new node".into(), |host| host.name().to_string()),
            (_, Some((_, why))) => format!("nowhere ({})", why.reason),
            _ if model.pods[pod].is_reschedulable() => "stays".into(),
            _ => "goes with the node".into(),
        }
    };
    let mut pods = model.nodes[node].pods.clone();
    model.sort_queue(&mut pods);
    let describe = |id: PodId| {
        let pod = &model.pods[id];
        let requests = facts::resource_list(model, &pod.profile.requests);
        PodOnNode {
            pod: pod.metadata().path(),
            owner: pod.source.owner.clone(),
            requests,
            destination: destination(id),
        }
    };
    pods.into_iter().map(describe).collect()
}

fn events(model: &Model, node: NodeId) -> Vec<RecordedEvent> {
    let node = &model.nodes[node];
    let is_ours = |kind: &str, name: &str| match kind {
        "Node" => name == node.name(),
        _ => node.claim.as_ref().is_some_and(|claim| claim.metadata.name == name),
    };
    let about = model
        .cluster
        .objects
        .events
        .iter()
        .filter(|event| is_ours(&event.involved_object.kind, &event.involved_object.name));
    let newest = about
        .sorted_by_key(|event| (std::cmp::Reverse(event.last_timestamp), &event.message))
        .unique_by(|event| &event.message);
    newest
        .map(|it| RecordedEvent { reason: it.reason.clone(), message: it.message.clone(), time: it.last_timestamp })
        .collect()
}
