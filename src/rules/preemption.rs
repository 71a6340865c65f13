//! Which pods kube-scheduler would evict to make room for one of higher priority.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Needs;
use crate::{
    api::PreemptionPolicy,
    model::{Model, NodeId, PodId},
    workload::Role,
};

/// The victims on a node for an unbound pod: none if it fits as it is, `None` if no eviction would help.
///
/// As kube-scheduler does, it takes every pod of lower priority away, then puts back as many as it can, the most
/// important first.
pub fn victims(model: &mut Model, pod: PodId, node: NodeId) -> Option<Vec<PodId>> {
    let (priority, policy) = (model.pods[pod].priority(), model.pods[pod].source.pod.spec.preemption_policy);
    let lower = model.nodes[node].pods.iter().copied().filter(|other| {
        policy != Some(PreemptionPolicy::Never)
            && model.pods[*other].priority() < priority
            && model.pods[*other].source.role != Role::Mirror
    });
    let importance = |other: &PodId| {
        (Reverse(model.pods[*other].priority()), model.pods[*other].source.pod.status.start_time, *other)
    };
    let lower = lower.sorted_by_key(importance).collect_vec();
    model.tentatively(|model| {
        let fits = |model: &mut Model| Needs::of_scheduler(model, pod).check(model, node).is_ok();
        lower.iter().for_each(|other| model.unbind(*other));
        if !fits(model) {
            return None;
        }
        let mut is_victim = |other: &PodId| {
            model.bind(*other, node);
            let in_the_way = !fits(model);
            if in_the_way {
                model.unbind(*other);
            }
            in_the_way
        };
        Some(lower.iter().copied().filter(&mut is_victim).collect())
    })
}
