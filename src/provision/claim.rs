//! A node to be launched, which each pod narrows further.

use smallvec::SmallVec;

use super::room::Room;
use crate::{
    model::{Amounts, CPU, Choice, HostPort, Launch, Model, PodId, PoolId, ReservationId, Shape, ShapeId, Shapes},
    rules::Rejection,
};

/// The `minValues` of each of a pool's flexible keys, as lowered for one claim.
pub type MinValues = SmallVec<[u32; 2]>;

#[derive(Clone, Debug)]
pub struct Claim {
    pub pool: PoolId,
    pub shape: ShapeId,
    /// By its pods, daemons aside.
    pub used: Amounts,
    pub pods: u32,
    pub ports: Vec<(HostPort, PodId)>,
    /// It holds a unit of every reservation that it could launch into.
    pub held: SmallVec<[ReservationId; 2]>,
    pub min_values: MinValues,
}

impl Claim {
    pub fn new(model: &Model, pool: PoolId, shape: ShapeId) -> Self {
        let min_values = model.pools[pool].min_values.iter().map(|(_, least)| *least).collect();
        Self { pool, shape, used: Amounts::default(), pods: 0, ports: Vec::new(), held: SmallVec::new(), min_values }
    }

    /// No pod larger than this can join.
    pub(super) fn room(&self, model: &Model, shape: &Shape) -> Room {
        let mut room = shape.frontier().iter().fold(Room::NONE, |most, total| most.max(Room::left(total, &self.used)));
        for (&(key, _), &least) in model.pools[self.pool].min_values.iter().zip(&self.min_values) {
            // Cells come by falling cpu, so the last one that `minValues` needs is the smallest.
            let mut smallest = i64::MAX;
            let fitting = shape.cells().filter(|cell| self.used.fits(&cell.room));
            let types = fitting.inspect(|cell| smallest = cell.room.get(CPU)).map(|cell| cell.instance_type);
            shape.count_values(model, key, types, least);
            room.cap_cpu(smallest - self.used.get(CPU));
        }
        room
    }

    /// The offerings that it can launch as, the preferred first. One that holds reservations is pinned to them.
    pub fn choices<'a>(&'a self, model: &'a Model, shapes: &'a Shapes) -> impl Iterator<Item = &'a Choice> + Clone {
        let menu = model.menu_of(self.pool);
        shapes[self.shape].choices_for(model, &self.used).filter(|choice| {
            match menu.offerings[choice.offering].reservation {
                Some(reservation) => self.held.contains(&reservation),
                None => self.held.is_empty(),
            }
        })
    }

    /// Whether the API server accepts the NodeClaim, which must list at least `minValues` values.
    pub fn validate(&self, model: &Model, shapes: &Shapes) -> Result<(), Rejection> {
        for (&(key, _), &wanted) in model.pools[self.pool].min_values.iter().zip(&self.min_values) {
            let listed =
                shapes[self.shape].requirements.get(key).filter(|it| !it.complement).map(|it| it.values.len() as u32);
            if let Some(found) = listed.filter(|found| *found < wanted) {
                return Err(Rejection::MinValues { key, found, wanted });
            }
        }
        Ok(())
    }

    /// The node that the provider launches for it.
    pub fn launch(&self, model: &Model, shapes: &Shapes) -> Result<Launch, Rejection> {
        self.validate(model, shapes)?;
        let choice = self.choices(model, shapes).next().ok_or(Rejection::Reservation)?;
        Ok(shapes[self.shape].launch(model, choice.offering))
    }
}

/// Checks a claim's `minValues` against some types, or lowers them to what the types have.
pub fn check_min_values(
    model: &Model,
    shape: &Shape,
    types: impl Iterator<Item = u32> + Clone,
    min_values: &mut MinValues,
    lower: bool,
) -> Result<(), Rejection> {
    for (&(key, _), wanted) in model.pools[shape.pool].min_values.iter().zip(min_values) {
        match shape.count_values(model, key, types.clone(), *wanted) {
            found if found >= *wanted => {}
            found if lower => *wanted = found,
            found => return Err(Rejection::MinValues { key, found, wanted: *wanted }),
        }
    }
    Ok(())
}
