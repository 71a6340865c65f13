//! The claims of a pass, indexed by pool so that a pod asks only those of pools that could take it.

use super::{
    index::{HostIndex, Verdict},
    room::Room,
    want::Want,
};
use crate::model::{Model, PoolId};

#[derive(Debug, Default)]
pub struct OpenClaims {
    /// Each pool's index, and the claim behind each place in it.
    pools: Vec<(HostIndex, Vec<u32>)>,
    /// Each claim's pool, and its place there.
    seats: Vec<(PoolId, u32)>,
    turn: u32,
}

impl OpenClaims {
    /// Takes in that a claim, which may be the next new one, has got a pod.
    pub fn grow(&mut self, claim: usize, pool: PoolId, pods: u32, room: Room) {
        if claim == self.seats.len() {
            self.pools.resize_with(self.pools.len().max(pool.index() + 1), Default::default);
            self.seats.push((pool, self.pools[pool].1.len() as u32));
            self.pools[pool].1.push(claim as u32);
        }
        // As a stable sort by pod count leaves them: a new claim comes last among its equals, a grown one first.
        self.turn += 1;
        let order = u64::from(pods) << 32 | u64::from(if pods == 1 { self.turn } else { u32::MAX - self.turn });
        self.pools[pool].0.set(self.seats[claim].1, order, room);
    }

    /// A claim's place in the order in which claims are tried, if it has this much room.
    pub fn turn(&self, claim: usize, need: &Room) -> Option<u64> {
        let (pool, place) = *self.seats.get(claim)?;
        self.pools[pool].0.turn(place, need)
    }

    /// The claim with the fewest pods, among those of some pools, that takes the pod.
    pub fn find<T>(
        &mut self,
        model: &Model,
        want: &Want,
        pools: &[PoolId],
        mut ask: impl FnMut(usize) -> Verdict<T>,
    ) -> Option<T> {
        let mut best: Option<(u64, T)> = None;
        for pool in pools {
            let Some((index, claims)) = self.pools.get_mut(pool.index()).filter(|it| it.0.could_hold(&want.room))
            else {
                continue;
            };
            let before = best.as_ref().map_or(u64::MAX, |best| best.0);
            if let Some(found) =
                index.find(&want.room, before, || want.kind(model), |place| ask(claims[place as usize] as usize))
            {
                best = Some(found);
            }
        }
        best.map(|best| best.1)
    }
}
