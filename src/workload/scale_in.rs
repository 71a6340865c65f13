//! The order in which interchangeable pods are deleted.

use std::cmp::Reverse;

use super::Member;
use crate::{
    HashMap,
    api::{PodPhase, keys},
};

/// Sorts positions in `members` so that those to delete come first: unscheduled, pending, not ready, cheapest to
/// delete, on the most crowded node, newest. `set_cost` gives the deletion cost of the pods that a WorkloadSpread prices.
pub fn sort(positions: &mut [usize], members: &[Member], set_cost: impl Fn(usize) -> Option<i32>) {
    let mut crowds = HashMap::<&str, u32>::default();
    // Counting as we go ranks the pods of one node apart, so that a crowded node is thinned rather than emptied.
    let mut rank = vec![0; members.len()];
    for &at in positions.iter() {
        let crowd = crowds.entry(&members[at].pod.spec.node_name).or_default();
        *crowd += 1;
        rank[at] = *crowd;
    }
    positions.sort_by_cached_key(|&at| {
        let pod = &members[at].pod;
        let cost = pod.metadata.annotations.text(keys::DELETION_COST).and_then(|cost| cost.parse::<i32>().ok());
        let progress = (!pod.spec.node_name.is_empty(), pod.status.phase != PodPhase::Pending, pod.is_ready());
        (progress, set_cost(at).or(cost).unwrap_or(0), Reverse((rank[at], pod.metadata.creation_timestamp, at)))
    });
}
