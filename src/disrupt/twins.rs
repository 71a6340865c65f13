//! Replicas are interchangeable, so each can be given a place in the zone that it is in already.
//!
//! The search hands places out in queue order. Two replicas would then often swap zones, which their spread lets them do
//! only by being down at the same time.

use itertools::Itertools;

use crate::{
    model::{Key, Model, NodeId, PodId},
    plan::Change,
};

/// Exchanges the places of alike pods so that as many as possible keep their zone.
pub fn keep_zones(model: &Model, change: &mut Change) {
    let Change { launches, placements, .. } = change;
    let zone = |node: NodeId| match node.index().checked_sub(model.nodes.len()) {
        Some(new) => model.menu_of(launches[new].pool).site(launches[new].offering).labels.get(Key::ZONE),
        None => model.nodes[node].labels.get(Key::ZONE),
    };
    let alike = |a: &(PodId, NodeId), b: &(PodId, NodeId)| {
        let (a, b) = (&model.pods[a.0], &model.pods[b.0]);
        a.profile == b.profile && a.successor == b.successor && a.node.is_some() && b.node.is_some()
    };
    for twins in placements.chunk_by_mut(alike).filter(|twins| twins.len() > 1) {
        if model.classes[model.pods[twins[0].0].profile.class].hard_topology().is_empty() {
            continue;
        }
        let mut by_zone =
            twins.iter().rev().map(|(pod, _)| *pod).into_group_map_by(|pod| model.pods[*pod].node.and_then(zone));
        let staying = twins.iter().map(|(_, to)| by_zone.get_mut(&zone(*to))?.pop()).collect_vec();
        let mut leaving = by_zone.into_values().flatten().sorted();
        for ((pod, _), stays) in twins.iter_mut().zip(staying) {
            *pod = stays.or_else(|| leaving.next()).expect("as many pods as places");
        }
    }
}
