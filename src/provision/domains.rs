//! The topology domains that new nodes could add to those of the running ones.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::{
    HashMap,
    model::{
        CensusId, Constraint, Key, Model, PoolId, Requirement, Requirements, Shapes, TermId, TolerationsId, Value,
        Values, ids_of,
    },
};

/// A domain, and the pools that offer it.
pub type Offered = (Value, SmallVec<[PoolId; 2]>);

/// Remembers the domains that the pools offer to each constraint.
#[derive(Debug, Default)]
pub struct PoolDomains(HashMap<(CensusId, Option<TolerationsId>), Vec<Offered>>);

impl PoolDomains {
    /// Sorted by value.
    pub fn offered(&mut self, model: &Model, shapes: &mut Shapes, constraint: &Constraint) -> &[Offered] {
        self.0.entry((constraint.census, constraint.tolerations)).or_insert_with(|| {
            let (key, filter) = model.topology.census_keys[constraint.census];
            let nominal = model.quirks.nominal_domains;
            let tolerated = |pool: &PoolId| {
                constraint
                    .tolerations
                    .is_none_or(|it| model.untolerated(model.pools[*pool].taints, it, nominal).is_none())
            };
            let mut pairs = Vec::new();
            for pool in ids_of(&model.pools).filter(|pool: &PoolId| model.pools[*pool].idle.is_none()).filter(tolerated)
            {
                let values = match nominal {
                    true => listed(model, pool, key),
                    false => launchable(model, shapes, pool, key, &model.topology.filters[filter].terms),
                };
                pairs.extend(values.into_iter().map(|value| (value, pool)));
            }
            pairs.sort_unstable();
            pairs.dedup();
            pairs
                .chunk_by(|a, b| a.0 == b.0)
                .map(|same| (same[0].0, same.iter().map(|pair| pair.1).collect()))
                .collect()
        })
    }
}

/// The values that a node of this pool can really have, if it is to meet one of `terms`.
fn launchable(model: &Model, shapes: &mut Shapes, pool: PoolId, key: Key, terms: &[TermId]) -> Values {
    let (root, menu) = (shapes.root(model, pool), model.menu_of(pool));
    let mut values = Values::new();
    for &term in if terms.is_empty() { &[TermId::ANY] } else { terms } {
        let Ok(shape) = shapes.meet(model, root, term) else { continue };
        match menu.carries(key) {
            true => values.extend(menu.values_in(&shapes[shape].offerings, key)),
            false => values.extend(finite(shapes[shape].requirements.get(key))),
        }
    }
    values
}

/// Karpenter's view: whatever the pool or any of its types lists for this key, regardless of the other keys.
fn listed(model: &Model, pool: PoolId, key: Key) -> Values {
    let (source, menu) = (&model.pools[pool], model.menu_of(pool));
    let template = &source.source.spec.template;
    let name = model.symbols.name(key);
    let mentioned = template.metadata.labels.contains_key(name)
        || template.spec.requirements.iter().any(|it| model.symbols.find_key(&it.key) == Some(key));
    let own = Requirements::get(&source.requirements, key).filter(|_| mentioned);
    let allowed = |value: &Value| own.is_none_or(|own| own.has(*value, &model.symbols));
    match menu.carries(key) {
        true => menu.values_in(&menu.listed, key).into_iter().filter(allowed).chain(finite(own)).unique().collect(),
        false => own.map(|own| own.values.clone()).unwrap_or_default(),
    }
}

fn finite(requirement: Option<&Requirement>) -> impl Iterator<Item = Value> {
    requirement.filter(|it| !it.complement).into_iter().flat_map(|it| it.values.iter().copied())
}
