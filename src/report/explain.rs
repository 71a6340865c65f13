//! `explain`, for a reader.

use itertools::Itertools;

use super::{Document, Report, consolidate::blocker_line};
use crate::{
    analyse::{Explanation, Funnel, NodeExplanation, PodExplanation, RunnerUp},
    api::{Money, ResourceList, keys},
    wording::{count, dollars, monthly, number, resources, rounded},
};

impl Report for Explanation {
    fn warnings(&self) -> &[String] {
        match self {
            Self::Pod(pod) => &pod.warnings,
            Self::Node(node) => &node.warnings,
        }
    }

    fn document(&self) -> Document {
        match self {
            Self::Pod(pod) => of_pod(pod),
            Self::Node(node) => of_node(node),
        }
    }
}

fn requests(list: &ResourceList) -> String {
    Some(resources(&list.filtered(|name| name != keys::PODS)))
        .filter(|text| !text.is_empty())
        .unwrap_or("nothing".into())
}

fn of_pod(pod: &PodExplanation) -> Document {
    let mut document = Document::new(&pod.summary);
    if !pod.requests.is_empty() {
        let owner = pod.owner.as_ref().map_or(String::new(), |owner| format!("belongs to {owner} and "));
        document.text(format!("It {owner}requests {}.", requests(&pod.requests)));
    }
    pod.reasons.iter().for_each(|reason| document.text(reason));
    types(&mut document, "Runners-up for that node's pods", &pod.runners_up);
    let own = pod.owner.as_ref().map_or_else(|| format!("Pod/{}", pod.pod), ToString::to_string);
    let funnels = pod.funnels.iter().chain(&pod.running_nodes).map(|funnel| funnel_item(funnel, &own));
    document.list("What can take it", funnels);
    document
}

/// `own` is the pod's workload, which need not be named at every stage.
fn funnel_item(funnel: &Funnel, own: &str) -> (String, Vec<String>) {
    let (lead, noun) = funnel
        .node_pool
        .as_ref()
        .map_or(("Running and planned nodes".into(), "node"), |pool| (format!("NodePool {pool}"), "type"));
    let lines = funnel.stages.iter().enumerate().map(|(index, stage)| {
        let left = if index == 0 { count(stage.left, noun) } else { number(stage.left) };
        let object = if stage.object.is_empty() || stage.object == own || stage.object == lead.replace(' ', "/") {
            String::new()
        } else {
            format!(" ({})", stage.object)
        };
        format!(
            "{left} {}{object}{}",
            stage.after,
            stage.detail.as_ref().map_or(String::new(), |detail| format!(": {detail}"))
        )
    });
    let lines = lines.collect();
    (lead, lines)
}

fn types(document: &mut Document, heading: &str, types: &[RunnerUp]) {
    let rows = types.iter().map(|it| {
        let fit = if it.short.is_empty() { "yes".into() } else { format!("short of {}", resources(&it.short)) };
        vec![
            it.instance_type.to_string(),
            it.capacity_type.as_str().into(),
            dollars(it.hourly_cost),
            monthly(it.hourly_cost),
            fit,
        ]
    });
    document.table(heading, &["Type", "Capacity", ">Hour", ">Month", "Holds them"], rows);
}

fn of_node(it: &NodeExplanation) -> Document {
    let node = &it.node;
    let mut document = Document::new(match &it.karpenter {
        Some(verdict) => format!("Node {}: unmodified Karpenter {}.", node.name, verdict.summary),
        None => format!("Node {} is not running yet: it is one that the plan launches.", node.name),
    });
    let differs = it.aware.as_ref().filter(|ours| it.karpenter.as_ref() != Some(*ours));
    differs.iter().for_each(|ours| document.text(format!("Seeing everything, nodecast {}.", ours.summary)));
    let used = node.requested.iter().filter(|(name, _)| *name != keys::PODS).map(|(name, amount)| {
        format!("{name} {} of {}", rounded(name, *amount), rounded(name, node.allocatable.amount(name)))
    });
    let used = Some(used.format(", ").to_string()).filter(|text| !text.is_empty()).unwrap_or("nothing".into());
    document.text(format!("{}: {} a month. Its pods request {used}.", node.description(), monthly(node.hourly_cost)));
    it.drift.iter().for_each(|drift| document.text(format!("It has drifted: {drift}.")));
    let theirs = it.karpenter.as_ref().map_or(&[][..], |verdict| &verdict.blockers);
    let ours = differs.iter().flat_map(|verdict| &verdict.blockers).filter(|blocker| !theirs.contains(blocker));
    document.list("What holds it", theirs.iter().map(|blocker| (blocker_line(blocker), Vec::new())));
    document.list(
        if theirs.is_empty() { "What holds it, seeing everything" } else { "And, seeing everything" },
        ours.map(|blocker| (blocker_line(blocker), Vec::new())),
    );
    let events = it.events.iter().map(|event| {
        vec![
            event.time.map(|time| time.to_string()).unwrap_or_default(),
            event.reason.to_string(),
            event.message.to_string(),
        ]
    });
    document.table("Karpenter's own events", &["Time", "Reason", "Message"], events);
    let pods = it.pods.iter().map(|pod| vec![pod.pod.clone(), requests(&pod.requests), pod.destination.clone()]);
    document.table(format!("On it ({})", count(it.pods.len(), "pod")), &["Pod", "Requests", "Would go to"], pods);
    types(&mut document, "The cheapest replacement", &it.replacements);
    let saving = if it.hourly_saving > Money::ZERO {
        format!(", to save {} a month", monthly(it.hourly_saving))
    } else {
        String::new()
    };
    document.list(
        format!("The smallest change that frees it{saving}"),
        it.smallest_change.iter().map(|change| (change.clone(), Vec::new())),
    );
    document
}
