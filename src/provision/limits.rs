//! What a NodePool's limits still allow within a pass.

use smallvec::SmallVec;

use crate::{
    api::Quantity,
    model::{Amounts, Model, NODES, PoolId, Shape, ShapeId, Shapes},
    rules::Rejection,
};

/// What is left of each of a pool's limits.
#[derive(Clone, Debug)]
pub struct Allowance {
    pool: PoolId,
    left: SmallVec<[Quantity; 2]>,
    /// The last shape that was narrowed, and what came of it.
    known: Option<(ShapeId, Result<ShapeId, Rejection>)>,
}

impl Allowance {
    pub fn of(model: &Model, pool: PoolId) -> Self {
        Self { pool, left: model.pools[pool].limits.iter().map(|limit| limit.left()).collect(), known: None }
    }

    /// Narrows a shape to the types that the limits still allow.
    pub fn narrow(&mut self, model: &Model, shapes: &mut Shapes, from: ShapeId) -> Result<ShapeId, Rejection> {
        if let Some((_, answer)) = self.known.filter(|known| known.0 == from) {
            return answer;
        }
        let (limits, menu) = (&model.pools[self.pool].limits, model.menu_of(self.pool));
        let mut binding = limits.iter().zip(&self.left).enumerate().filter(|(_, (limit, left))| limit.largest > **left);
        let answer = binding.try_fold(from, |shape, (index, (limit, left))| {
            let within = (0..).zip(limit.by_type.iter()).filter(|(_, charge)| *charge <= left).map(|(index, _)| index);
            shapes.restrict(shape, &menu.of_types(within)).ok_or(Rejection::Limit(index as u16))
        });
        self.known = Some((from, answer));
        answer
    }

    /// The limit that rules out the most types.
    pub fn tightest(&self, model: &Model) -> Rejection {
        let limits = model.pools[self.pool].limits.iter().zip(&self.left).enumerate();
        let tightest =
            limits.max_by_key(|(_, (limit, left))| limit.by_type.iter().filter(|charge| charge > left).count());
        Rejection::Limit(tightest.map_or(0, |(index, _)| index as u16))
    }

    /// Deducts the largest node that a new claim could become.
    pub fn charge(&mut self, model: &Model, shape: &Shape, used: &Amounts) {
        for (limit, left) in model.pools[self.pool].limits.iter().zip(&mut self.left) {
            if limit.resource != NODES || !model.quirks.node_limit_overshoots {
                let fitting = shape.cells().filter(|cell| used.fits(&cell.room));
                *left =
                    *left - fitting.map(|cell| limit.by_type[cell.instance_type as usize]).max().unwrap_or_default();
                self.known = None;
            }
        }
    }
}
