//! What the pages of `plan`, `consolidate` and `diff` have beyond their words.

use itertools::Itertools;

use super::{
    Document,
    consolidate::blocker_line,
    visual::{Chart, Visual},
};
use crate::{
    analyse::{Action, Consolidation, Diff, NodeFacts, NodeFill, Placement, Plan, Unschedulable},
    api::Money,
    wording::{count, dollars, list, monthly, number, resources},
};

fn row(when: impl ToString, kind: &str, subject: impl ToString, detail: impl ToString) -> [String; 4] {
    [when.to_string(), kind.into(), subject.to_string(), detail.to_string()]
}

fn bought(node: &NodeFacts) -> String {
    format!("{} {} in {}, {} an hour", node.instance_type, node.capacity_type, node.zone, dollars(node.hourly_cost))
}

fn launches(nodes: &[NodeFacts], placements: &[Placement]) -> impl Iterator<Item = [String; 4]> {
    let pods = placements.iter().into_group_map_by(|it| &it.node);
    nodes.iter().map(move |node| {
        let pods = pods.get(&node.name).map_or(&[][..], Vec::as_slice);
        let owners =
            pods.iter().map(|it| it.owner.as_ref().map_or(it.pod.clone(), ToString::to_string)).unique().collect_vec();
        let purpose = if pods.is_empty() {
            "its NodePool's replicas".into()
        } else {
            format!("{} of {}", count(pods.len(), "pod"), list(&owners, 3))
        };
        row("", "Launched", &node.name, format!("{}, for {purpose}", bought(node)))
    })
}

fn pending(pods: &[Unschedulable]) -> impl Iterator<Item = [String; 4]> {
    pods.iter().map(|it| row("", "Pending", &it.pod, &it.detail))
}

pub fn plan(plan: &Plan, document: &mut Document, nodes: &[NodeFill]) {
    document.lead_with([Visual::Tiles(vec![
        (number(plan.new_nodes.len()), "new nodes"),
        (monthly(plan.hourly_cost), "a month"),
        (number(plan.placements.len()), "pods placed"),
        (number(plan.unschedulable.len() + plan.violations.len()), "pods pending"),
        (number(plan.overcommitted.len()), "nodes overcommitted"),
    ])]);
    document.lead_with_map("Nodes afterwards", nodes);
    document.log("", launches(&plan.new_nodes, &plan.placements).chain(pending(&plan.unschedulable)));
}

pub fn consolidation(it: &Consolidation, document: &mut Document, nodes: &[NodeFill]) {
    let tiles = Visual::Tiles(vec![
        (monthly(it.hourly_cost_before), "a month before"),
        (monthly(it.hourly_cost_after), "a month after"),
        (format!("{} → {}", number(it.nodes_before), number(it.kept.len())), "nodes"),
        (number(it.evictions()), "evictions"),
        (number(it.unschedulable.len()), "pods pending"),
    ]);
    document.lead_with([tiles].into_iter().chain((!it.actions.is_empty()).then(|| waves(it))));
    document.lead_with_map("Nodes afterwards", nodes);
    let actions = it.actions.iter().map(|action| {
        let by = action.launch.iter().map(|node| format!("{} ({})", node.name, bought(node))).collect_vec();
        let by = (!by.is_empty()).then(|| format!("replaced by {}", list(&by, 3)));
        let effect =
            format!("moves {} and saves {} a month", count(action.moves.len(), "pod"), monthly(action.hourly_saving));
        let detail = action.detail.clone().into_iter().chain(by).chain([effect]).join("; ");
        row(action.wave, &format!("{:?}", action.reason), action.remove.iter().join(", "), detail)
    });
    let kept =
        it.kept.iter().map(|kept| row("", "Kept", &kept.node, kept.blockers.iter().map(blocker_line).join("; ")));
    document.log(
        "Wave",
        launches(&it.new_nodes, &it.placements).chain(actions).chain(kept).chain(pending(&it.unschedulable)),
    );
}

/// The cost and the nodes after each wave, worked back from the end.
fn waves(it: &Consolidation) -> Visual {
    let (mut costs, mut nodes) = (vec![it.hourly_cost_after.dollars()], vec![it.kept.len() as f64]);
    for wave in it.actions.chunk_by(|a, b| a.wave == b.wave).rev() {
        let shrinks = |action: &Action| action.remove.len() as f64 - action.launch.len() as f64;
        costs.push(costs[costs.len() - 1] + wave.iter().map(|action| action.hourly_saving).sum::<Money>().dollars());
        nodes.push(nodes[nodes.len() - 1] + wave.iter().map(shrinks).sum::<f64>());
    }
    let steps =
        (0..costs.len()).map(|wave| if wave == 0 { "before".into() } else { format!("wave {wave}") }).collect_vec();
    let chart = |title, unit, line: Vec<f64>| {
        Chart::new(
            title,
            unit,
            &steps,
            vec![steps[0].clone(), steps[steps.len() - 1].clone()],
            &[line.into_iter().rev().collect()],
        )
    };
    Visual::Charts(vec![chart("Cost an hour", "$", costs), chart("Nodes", "", nodes)], Vec::new())
}

pub fn diff(diff: &Diff, document: &mut Document, nodes: &[NodeFill]) {
    document.lead_with([Visual::Tiles(vec![
        (monthly(diff.hourly_cost_before), "a month without"),
        (monthly(diff.hourly_cost_after), "a month with"),
        (number(diff.nodes_replaced), "nodes replaced"),
        (number(diff.evictions), "evictions"),
        (number(diff.newly_unschedulable.len()), "pods newly pending"),
    ])]);
    document.lead_with_map("Nodes with the change, once settled", nodes);
    let drifted =
        diff.drifted.iter().map(|it| row("", if it.replaced { "Drifted" } else { "Kept" }, &it.node, &it.detail));
    let short = diff
        .newly_overcommitted
        .iter()
        .map(|it| row("", "Overcommitted", &it.node, format!("short of {}", resources(&it.short))));
    document.log("", drifted.chain(short).chain(pending(&diff.newly_unschedulable)));
}
