//! The reason that is given for a pending pod.

use std::sync::Arc;

use super::{Failure, Scheduler};
use crate::{
    HashMap,
    model::{Key, Model, NodeId, PodId},
    rules::{Needs, Reason, Rejection, Spot},
};

/// Words each failure. Pods that fail alike share their sentence.
pub fn word(model: &mut Model, scheduler: &Scheduler, failures: &[Failure]) -> Vec<(PodId, Reason)> {
    let mut known = HashMap::default();
    let mut word = |failure: &Failure| {
        let profile = &model.pods[failure.pod].profile;
        let by_size = failure.rejection == Rejection::Resources || tied_to(model, failure).is_some();
        let pod = by_size.then(|| {
            (profile.requests.clone(), profile.claims.clone(), model.topology.membership_id(profile.identity))
        });
        let named = matches!(failure.rejection, Rejection::Unplaceable(_))
            .then(|| Arc::as_ptr(&model.pods[failure.pod].source.pod.spec));
        let likeness = (failure.rejection, failure.spot, profile.class, pod, named);
        (failure.pod, known.entry(likeness).or_insert_with(|| word_one(model, scheduler, failure)).clone())
    };
    failures.iter().map(&mut word).collect()
}

pub fn word_one(model: &mut Model, scheduler: &Scheduler, failure: &Failure) -> Reason {
    let on_node = tied_to(model, failure).and_then(|node| {
        let rejection = Needs::of_scheduler(model, failure.pod).check(model, node).err()?;
        Some(rejection.reason(model, &scheduler.shapes, failure.pod, Spot::Node(node)))
    });
    let anywhere = failure.rejection.reason(model, &scheduler.shapes, failure.pod, failure.spot);
    match on_node {
        Some(on_node) => Reason { detail: format!("{}; on {}", anywhere.detail, on_node.detail).into(), ..anywhere },
        None => anywhere,
    }
}

/// The running node that a pod can only go on, whose refusal then says more than any pool's.
fn tied_to(model: &Model, failure: &Failure) -> Option<NodeId> {
    let term = match failure.rejection {
        Rejection::ClaimHeld(_, holder) if failure.spot != Spot::Anywhere => {
            return (holder.index() < model.nodes.len()).then_some(holder);
        }
        Rejection::Requirement(term, _) => term,
        Rejection::Volume(claim) => *model.reach(claim).first()?,
        _ => return None,
    };
    let mut named =
        [Key::HOSTNAME, Key::NAME].into_iter().filter_map(|key| Some((key, model.terms[term].get(key)?.single()?)));
    named
        .find_map(|(key, value)| model.find_node(model.symbols.text(key, value)))
        .filter(|node| model.nodes[*node].present)
}
