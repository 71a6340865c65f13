//! The nodes that one pool launches with one choice of custom labels, and which of them a pod may use.

use std::sync::Arc;

use itertools::Itertools;

use super::access::Access;
use crate::{
    api::Labels,
    model::{
        Key, Layout, Model, NodeLabels, OfferingSet, PoolId, Requirement, Requirements, ShapeId, Shapes, TermId, ids_of,
    },
    rules::ports,
};

#[derive(Clone, Debug)]
pub struct Line {
    pub pool: PoolId,
    /// What each launch is given.
    pub labels: Labels,
    /// The same, interned. `None` stands for whichever labels suit each pod best.
    decided: Option<NodeLabels>,
    root: ShapeId,
    pub layout: Arc<Layout>,
    pub offerings: OfferingSet,
}

/// The pools that launch nodes for pending pods.
pub fn active_pools(model: &Model) -> Vec<PoolId> {
    ids_of::<PoolId, _>(&model.pools).filter(|pool| model.pools[*pool].idle.is_none()).collect()
}

/// The labels that launches would get for pods with these accesses.
pub fn wanted_labels(model: &Model, shapes: &mut Shapes, accesses: &[Access]) -> Vec<(PoolId, Labels)> {
    let asked = accesses.iter().flat_map(|access| access.terms.iter().flatten().copied());
    let terms = std::iter::once(TermId::ANY).chain(asked).unique().collect_vec();
    let mut wanted = Vec::new();
    for pool in active_pools(model) {
        let root = shapes.root(model, pool);
        let met = terms.iter().filter_map(|term| shapes.meet(model, root, *term).ok()).collect_vec();
        wanted.extend(met.into_iter().map(|shape| shapes[shape].launch(model, 0).labels).unique().map(|it| (pool, it)));
    }
    wanted
}

impl Line {
    pub fn decided(model: &mut Model, shapes: &mut Shapes, pool: PoolId, labels: Labels) -> Self {
        let decided = model.symbols.labels(&[], &labels);
        let mut line = Self::new(model, shapes, pool, |key, _| Requirement::exactly(key, decided.get(key)));
        line.offerings.difference_with(&line.layout.troubled);
        Self { labels, decided: Some(decided), ..line }
    }

    /// Better than every line of the pool: it suits each pod that any does, and runs only the daemons that all do.
    pub fn ideal(model: &Model, shapes: &mut Shapes, pool: PoolId) -> Self {
        Self::new(model, shapes, pool, |key, own| match own.get(key) {
            Some(own) if own.single().is_some() && !own.absent => own.clone(),
            None if !model.symbols.is_well_known(key) => Requirement::exactly(key, None),
            _ => Requirement::one_of(key, []),
        })
    }

    /// `label` says what daemons find under a key that offerings do not decide.
    fn new(
        model: &Model,
        shapes: &mut Shapes,
        pool: PoolId,
        label: impl Fn(Key, &Requirements) -> Requirement,
    ) -> Self {
        let (root, menu) = (shapes.root(model, pool), model.menu_of(pool));
        let own = &shapes[root].requirements;
        let terms = model.daemons.iter().flat_map(|daemon| &model.classes[daemon.profile.class].terms);
        let keys = terms.flat_map(|term| model.terms[*term].iter()).map(|requirement| requirement.key).unique();
        let mut seen = Requirements::default();
        for key in keys.filter(|key| !menu.carries(*key)) {
            seen.add(&label(key, own), &model.symbols, &model.quirks);
        }
        let layout = shapes.exact_layout(model, pool, &seen);
        let offerings = &shapes[root].offerings & &layout.viable;
        Self { pool, labels: Labels::default(), decided: None, root, layout, offerings }
    }

    /// The offerings that a pod may use, whatever its size.
    pub fn open_to(&self, model: &Model, shapes: &mut Shapes, access: &Access) -> OfferingSet {
        let pool = &model.pools[self.pool];
        if pool.weight() < access.lightest || !access.tolerates(model, pool.taints) {
            return OfferingSet::new();
        }
        let mut open = self.meeting(model, shapes, access.pins.iter());
        access.terms.iter().for_each(|terms| open &= self.meeting_any(model, shapes, terms));
        for &(filter, wanted) in &access.filters {
            let filter = &model.topology.filters[filter];
            let passing = match filter.tolerations.and_then(|it| model.untolerated(pool.taints, it, false)) {
                Some(_) => OfferingSet::new(),
                None if filter.terms.is_empty() => self.offerings.clone(),
                None => self.meeting_any(model, shapes, &filter.terms),
            };
            if wanted { open.intersect_with(&passing) } else { open.difference_with(&passing) }
        }
        for crew in &self.layout.crews {
            let suits = access.daemons.iter().all(|(daemon, wanted)| crew.daemons.contains(daemon) == *wanted);
            if !suits || ports::check_daemons(model, &access.ports, &crew.daemons).is_err() {
                open.difference_with(&crew.offerings);
            }
        }
        open
    }

    fn meeting_any(&self, model: &Model, shapes: &mut Shapes, terms: &[TermId]) -> OfferingSet {
        let mut any = OfferingSet::new();
        terms.iter().for_each(|term| any |= self.meeting(model, shapes, model.terms[*term].iter()));
        any
    }

    fn meeting(&self, model: &Model, shapes: &mut Shapes, wanted: std::slice::Iter<Requirement>) -> OfferingSet {
        let mut meeting = self.offerings.clone();
        for requirement in wanted {
            let key = requirement.key;
            let met = match &self.decided {
                _ if model.menu_of(self.pool).carries(key) => shapes
                    .require(model, self.root, requirement.clone())
                    .map(|it| meeting &= &shapes[it].offerings)
                    .is_ok(),
                Some(labels) if !key.names_a_node() => requirement.admits(labels.get(key), &model.symbols),
                _ => shapes[self.root].requirements.can_meet(requirement, &model.symbols),
            };
            if !met {
                return OfferingSet::new();
            }
        }
        meeting
    }
}
