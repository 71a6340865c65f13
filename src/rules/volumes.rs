//! A node must reach each of a pod's volumes, or be able to get one.

use smallvec::SmallVec;

use super::Rejection;
use crate::model::{Binding, Key, Model, NodeId, PodId, PvcId, Sharing, VolumeId};

/// For each unbound claim, the spare volume that it gets, or `None` for a new one.
pub type Bindings = SmallVec<[(PvcId, Option<VolumeId>); 2]>;

/// What does not depend on the node. Gives the one host that the pod can go on, if a claim in use there decides that.
pub fn check_claims(model: &Model, pod: PodId) -> Result<Option<(PvcId, NodeId)>, Rejection> {
    let mut only = None;
    for &id in &model.pods[pod].profile.claims {
        let claim = &model.storage.claims[id];
        if let Binding::Broken(fault) = claim.binding {
            return Err(Rejection::Claim(id, fault));
        }
        let Some(&holder) = model.storage.disks[claim.disk].holders.first() else { continue };
        if claim.sharing == Sharing::OnePod || only.is_some_and(|(_, other)| other != holder) {
            return Err(Rejection::ClaimHeld(id, holder));
        }
        only = Some((id, holder));
    }
    Ok(only)
}

/// How the pod's claims would be served on a node that exists, or is decided.
pub fn bindings(model: &Model, pod: PodId, node: NodeId) -> Result<Bindings, Rejection> {
    if let Some((claim, holder)) = check_claims(model, pod)?.filter(|(_, holder)| *holder != node) {
        return Err(Rejection::ClaimHeld(claim, holder));
    }
    let mut bindings = Bindings::new();
    for claim in smallest_first(model, pod) {
        if model.storage.claims[claim].binding != Binding::Unbound {
            reaches(model, node, model.reach(claim)).then_some(()).ok_or(Rejection::Volume(claim))?;
        } else if let Some(volume) = spare_on(model, claim, node, &bindings) {
            bindings.push((claim, Some(volume)));
        } else {
            can_provision(model, claim, node).then_some(()).ok_or(Rejection::Volume(claim))?;
            bindings.push((claim, None));
        }
    }
    Ok(bindings)
}

/// A pod's claims in the order in which spare volumes are matched to them.
pub fn smallest_first(model: &Model, pod: PodId) -> SmallVec<[PvcId; 2]> {
    let mut claims = SmallVec::from_slice(&model.pods[pod].profile.claims);
    claims.sort_by_key(|claim: &PvcId| model.storage.claims[*claim].size());
    claims
}

fn reaches(model: &Model, node: NodeId, terms: &[crate::model::TermId]) -> bool {
    terms.is_empty() || model.meets_any(&model.nodes[node], terms)
}

fn spare_on(model: &Model, claim: PvcId, node: NodeId, given: &Bindings) -> Option<VolumeId> {
    let spare = model.storage.spare_for(claim, model.nodes[node].labels.get(Key::HOSTNAME));
    let usable = spare.filter(|volume| {
        given.iter().all(|(_, other)| *other != Some(*volume))
            && reaches(model, node, &model.storage.volumes[*volume].reach)
    });
    usable.min_by_key(|volume| model.storage.volumes[*volume].size())
}

fn can_provision(model: &Model, claim: PvcId, node: NodeId) -> bool {
    let (claim, host) = (&model.storage.claims[claim], &model.nodes[node]);
    let Some(class) = claim.class.map(|class| &model.storage.classes[class]) else { return false };
    // A planned node has published nothing yet, so the check would turn every one away.
    let has_capacity =
        class.capacities.as_ref().filter(|_| !host.planned && host.initialized).is_none_or(|(topologies, sizes)| {
            topologies
                .matching("", &host.source.metadata.labels)
                .iter()
                .any(|index| sizes[*index as usize] >= claim.size())
        });
    class.scope.is_some() && has_capacity && reaches(model, node, &class.allowed)
}

/// Binds a pod to a node, and its unbound claims with it. Claims that cannot be served there stay unbound.
pub fn seat(model: &mut Model, pod: PodId, node: NodeId) {
    if !model.pods[pod].profile.claims.is_empty() {
        for (claim, volume) in bindings(model, pod, node).unwrap_or_default() {
            match volume {
                Some(volume) => model.rebind(claim, Binding::Volume(volume)),
                None => model.provision(claim, |model, key| model.nodes[node].labels.get(key)),
            }
        }
    }
    model.bind(pod, node);
}
