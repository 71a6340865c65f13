//! The pools that a pod's tolerations and node requirements do not rule out.

use super::want::Want;
use crate::{
    IndexMap,
    model::{Model, PoolId, Requirement, TermId, TolerationsId, ids_of},
};

#[derive(Debug, Default)]
pub struct Shortlists(IndexMap<(TolerationsId, bool, TermId), Vec<PoolId>>);

impl Shortlists {
    /// In the order in which they are tried.
    pub fn of(&mut self, model: &Model, want: &Want) -> &[PoolId] {
        let tolerations = model.classes[model.pods[want.needs.pod].profile.class].tolerations;
        self.0.entry((tolerations, want.needs.soft_taints, want.term)).or_insert_with(|| {
            let possible = |id: &PoolId| {
                let pool = &model.pools[*id];
                // A key that the pool does not mention is left to the claim, on which another pod may have set it.
                let open = |wanted: &Requirement| {
                    pool.requirements.get(wanted.key).is_none_or(|own| {
                        // Once another pod has narrowed `Exists` to `NotIn`, Karpenter lets the label be absent.
                        own.overlaps(wanted, &model.symbols)
                            || (model.quirks.empty_means_absent && own.complement && wanted.absent)
                    })
                };
                pool.idle.is_none()
                    && want.needs.check_taints(model, pool.taints).is_ok()
                    && model.terms[want.term].iter().all(open)
            };
            ids_of(&model.pools).filter(possible).collect()
        })
    }
}
