//! A node must have room for a pod's requests, and attach slots for its volumes.

use std::borrow::Cow;

use super::Rejection;
use crate::model::{Amounts, Model, NodeId, Profile};

/// A pod's requests, and a slot for each of its volumes that the host has not attached yet.
pub fn footprint<'a>(model: &Model, profile: &'a Profile, host: Option<NodeId>) -> Cow<'a, Amounts> {
    let mut footprint = Cow::Borrowed(&profile.requests);
    for &claim in &profile.claims {
        let disk = model.storage.claims[claim].disk;
        let attached =
            model.storage.disks[disk].pods > 0 && host.is_some_and(|host| model.storage.is_attached(disk, host));
        if let Some(dimension) = model.storage.disks[disk].dimension.filter(|_| !attached) {
            footprint.to_mut().bump(dimension, 1);
        }
    }
    footprint
}

pub fn check(model: &Model, profile: &Profile, id: NodeId) -> Result<(), Rejection> {
    let node = &model.nodes[id];
    let short = |(dimension, &need): (usize, &i64)| {
        let taken = node.used.get(dimension).saturating_add(node.withheld.get(dimension));
        need > 0 && need > node.allocatable.get(dimension).saturating_sub(taken)
    };
    if footprint(model, profile, Some(id)).as_slice().iter().enumerate().any(short) {
        Err(Rejection::Resources)
    } else {
        Ok(())
    }
}

/// What a node lacks to hold its daemons and its pods, once the terminating ones are gone.
pub fn shortfall(model: &Model, node: NodeId) -> Option<Amounts> {
    let node = &model.nodes[node];
    if node.used.fits(&node.allocatable) {
        return None;
    }
    let leaving = node.pods.iter().map(|pod| &model.pods[*pod]).filter(|pod| pod.terminating);
    let staying = leaving.fold(node.used.clone(), |used, pod| used.minus(&pod.profile.requests));
    Some(staying.beyond(&node.allocatable)).filter(|short| !short.is_zero())
}
