//! How each NodePool answers one pod, for those who ask why.

use super::{
    Brief, Scheduler,
    pass::{Pass, untried},
    want::Want,
};
use crate::{
    model::{Amounts, Model, PodId, PoolId, ShapeId, TermId, ids_of},
    rules::{Needs, Rejection, Spot},
};

/// One pool's answer at the step of relaxation that gets furthest.
#[derive(Clone, Debug)]
pub struct PoolAnswer {
    pub pool: PoolId,
    /// The node requirements of that step.
    pub term: TermId,
    /// What the new claim would be and hold, or why there is none.
    pub verdict: Result<(ShapeId, Amounts), (Rejection, Spot)>,
}

impl Scheduler {
    /// Asks every pool for a new node for an unbound pod, with its preferences given up.
    /// Also gives what the pod then asks of running nodes, once for each of its required terms.
    pub fn ask_pools(&mut self, model: &mut Model, pod: PodId) -> Result<(Vec<PoolAnswer>, Vec<Needs>), Rejection> {
        untried(model, pod).map_or(Ok(()), Err)?;
        self.begin(model, &[pod]);
        let steps = &model.classes[model.pods[pod].profile.class].steps;
        let last_rung = (0..steps.len()).filter(|step| steps[*step].relaxed == steps[steps.len() - 1].relaxed);
        let wants = last_rung
            .map(|step| Want::new(model, &mut self.shapes, &mut self.outlook, pod, step))
            .collect::<Result<Vec<_>, _>>()?;
        let pools = ids_of::<PoolId, _>(&model.pools);
        let mut pass = Pass::new(model, self, &[pod], Brief::default());
        let mut ask = |pool| {
            let answers = wants.iter().rev().map(|want| PoolAnswer {
                pool,
                term: want.term,
                verdict: pass.try_pool(want, pool).map(|fit| (fit.shape, fit.used)),
            });
            answers.max_by_key(PoolAnswer::nearness).expect("every class has a step")
        };
        Ok((pools.map(&mut ask).collect(), wants.iter().map(|want| want.needs.clone()).collect()))
    }
}

impl PoolAnswer {
    /// Higher for a nearer miss, and highest for a fit.
    pub fn nearness(&self) -> u8 {
        self.verdict.as_ref().map_or_else(|(rejection, _)| rejection.nearness(), |_| u8::MAX)
    }
}
