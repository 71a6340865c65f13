//! Where each pod is in an arrangement that holds, and which of its preferences it keeps there.

use crate::{
    model::{Model, NodeId, PodId},
    plan::Change,
    rules::{Gate, Needs, topology},
};

#[derive(Clone, Copy, Debug)]
pub struct Seat {
    pub pod: PodId,
    pub node: NodeId,
    /// The first step of its class that the node meets.
    pub step: usize,
    /// How many preferences that step gives up.
    pub relaxed: u32,
    /// The weight of the node's pool, if the node is launched for it.
    pub weight: Option<u32>,
}

impl Seat {
    /// Judges a node for a pod that is not bound yet.
    pub fn of(model: &mut Model, pod: PodId, node: NodeId, weight: Option<u32>) -> Self {
        let class = model.pods[pod].profile.class;
        let last = model.classes[class].steps.len() - 1;
        let step = (0..last).find(|step| meets(model, pod, *step, node)).unwrap_or(last);
        Self { pod, node, step, relaxed: model.classes[class].steps[step].relaxed, weight }
    }

    /// Whether the pod keeps as many preferences as in another seat, in as heavy a pool.
    pub fn is_as_good_as(&self, other: &Self) -> bool {
        self.relaxed <= other.relaxed && self.weight.zip(other.weight).is_none_or(|(own, theirs)| own >= theirs)
    }
}

fn meets(model: &mut Model, pod: PodId, step: usize, node: NodeId) -> bool {
    let step = model.classes[model.pods[pod].profile.class].steps[step].clone();
    step.topology.iter().for_each(|constraint| model.take_census(constraint.census));
    let profile = &model.pods[pod].profile;
    let own = step.topology.iter().map(|constraint| Gate::of_scheduler(model, profile, constraint));
    let gates = own.chain(topology::repulsions(model, profile, |_| false)).collect();
    Needs { pod, terms: [step.term].into_iter().collect(), soft_taints: step.soft_taints, gates }
        .check(model, node)
        .is_ok()
}

/// Makes a change, and gives the seat of each pod that it places.
pub fn apply(model: &mut Model, change: &Change) -> Vec<Seat> {
    let (first_new, mut seats) = (model.nodes.len(), Vec::with_capacity(change.placements.len()));
    change.apply(model, |model, pod, node| {
        if !model.pods[pod].belongs_to_node() {
            let pool = model.nodes[node].pool.filter(|_| node.index() >= first_new);
            seats.push(Seat::of(model, pod, node, pool.map(|pool| model.pools[pool].weight())));
        }
    });
    seats
}
