//! Checks a plan one pod at a time, on concrete nodes, in a model that sees everything.

use crate::{
    model::{Model, NodeId, PodId, Quirks, Shapes, ids_of},
    plan::{Change, start_daemons},
    rules::{Needs, Reason, Rejection, Spot, volumes},
};

/// A pod that would not run where a plan has it.
#[derive(Clone, Debug)]
pub struct Violation {
    pub pod: PodId,
    pub node: NodeId,
    pub why: Reason,
}

/// Makes a change, and lists the pods that kube-scheduler would refuse. They are bound all the same.
pub fn apply(model: &mut Model, change: &Change) -> Vec<Violation> {
    debug_assert_eq!(model.quirks, Quirks::NONE);
    let mut violations = Vec::new();
    change.apply(model, |model, pod, node| violations.extend(check(model, pod, node)));
    violations
}

/// Lets the daemons' controllers catch up on the running nodes, and lists their pods that cannot start.
pub fn catch_up(model: &mut Model) -> Vec<Violation> {
    let mut violations = Vec::new();
    let mut watch = |model: &mut Model, pod, node| violations.extend(check(model, pod, node));
    for pod in ids_of::<PodId, _>(&model.pods) {
        let waits = model.pods[pod].belongs_to_node() && model.pods[pod].is_pending();
        if let Some(node) = waits.then(|| model.awaited_node(pod)).flatten().filter(|node| model.nodes[*node].is_open())
        {
            watch(model, pod, node);
            volumes::seat(model, pod, node);
        }
    }
    for node in ids_of::<NodeId, _>(&model.nodes) {
        if model.nodes[node].is_open() {
            start_daemons(model, node, &mut watch);
        }
    }
    violations
}

/// Whether kube-scheduler would bind an unbound pod to a node.
pub fn admits(model: &mut Model, pod: PodId, node: NodeId) -> Result<(), Rejection> {
    Needs::of_scheduler(model, pod).check(model, node)
}

fn check(model: &mut Model, pod: PodId, node: NodeId) -> Option<Violation> {
    let rejection = admits(model, pod, node).err()?;
    // A daemon that lacks room shows as an overcommitted node.
    let reported_apart = rejection == Rejection::Resources && model.pods[pod].belongs_to_node();
    let why = || rejection.reason(model, &Shapes::default(), pod, Spot::Node(node));
    (!reported_apart).then(|| Violation { pod, node, why: why() })
}
