//! Every shape that has been needed so far, and how requirements lead from one to the next.

use std::sync::Arc;

use super::{
    Crew, DaemonId, Interner, Key, Layout, MenuId, Model, OfferingSet, PoolId, ReachId, Requirement, Requirements,
    Shape, ShapeId, TermId, ids_of,
};
use crate::HashMap;

/// Why a shape cannot be narrowed: the requirement on this key leaves nothing.
pub type Narrowed = Result<ShapeId, Key>;

/// A cache beside the model. It empties itself when prices, availability or dimensions change.
#[derive(Debug, Default)]
pub struct Shapes {
    version: u64,
    shapes: Vec<Shape>,
    ids: HashMap<(PoolId, Requirements, OfferingSet), ShapeId>,
    roots: HashMap<PoolId, ShapeId>,
    by_term: HashMap<(ShapeId, TermId), Narrowed>,
    by_requirement: HashMap<(ShapeId, Requirement), Narrowed>,
    meeting: HashMap<(MenuId, Requirement), Arc<OfferingSet>>,
    reaches: Interner<OfferingSet>,
    /// By the terms that each daemon could still be matched by.
    layouts_by_terms: Layouts<TermId>,
    layouts_by_reach: Layouts<ReachId>,
}

type Layouts<OfDaemon> = HashMap<(MenuId, Vec<(DaemonId, OfDaemon)>), Arc<Layout>>;

impl std::ops::Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.shapes[id]
    }
}

impl Shapes {
    /// Forgets everything if the model's supply has changed. Ids from before are then void. Returns whether it did.
    pub fn sync(&mut self, model: &Model) -> bool {
        let stale = self.version != model.supply_version;
        if stale {
            *self = Self { version: model.supply_version, ..Self::default() };
        }
        stale
    }

    /// A claim of this pool before any pod is on it.
    pub fn root(&mut self, model: &Model, id: PoolId) -> ShapeId {
        if let Some(&root) = self.roots.get(&id) {
            return root;
        }
        let (pool, menu) = (&model.pools[id], model.menu_of(id));
        let mut offerings = menu.available.clone();
        for (index, offering) in menu.offerings.iter().enumerate().filter(|_| !model.reservations.is_empty()) {
            if offering.reservation.is_some_and(|it| model.reservations[it.index()].left == 0) {
                offerings.remove(index);
            }
        }
        for requirement in pool.requirements.iter() {
            self.keep_meeting(model, pool.menu, &mut offerings, requirement);
        }
        let mut requirements = pool.requirements.clone();
        for unnamed in model.unnamed_node() {
            requirements.add(&unnamed, &model.symbols, &model.quirks);
        }
        let layout = match model.quirks.coarse_overhead {
            true => self.karpenter_layout(model, id),
            false => self.exact_layout(model, id, &requirements),
        };
        let root = self.intern(id, requirements, offerings, layout);
        self.roots.insert(id, root);
        root
    }

    /// Narrows a shape by a term.
    #[inline]
    pub fn meet(&mut self, model: &Model, shape: ShapeId, term: TermId) -> Narrowed {
        if term == TermId::ANY {
            return Ok(shape);
        }
        // A plain clash is as quick to find again as to look up, and there can be one for each claim and class.
        let (own, wanted) = (&self.shapes[shape].requirements, &model.terms[term]);
        if let Some(clash) = wanted.iter().find(|wanted| !own.can_meet(wanted, &model.symbols)) {
            return Err(clash.key);
        }
        self.by_term.get(&(shape, term)).copied().unwrap_or_else(|| {
            let narrowed = self.narrow(model, shape, wanted.iter().as_slice());
            self.by_term.insert((shape, term), narrowed);
            narrowed
        })
    }

    /// Narrows a shape by one requirement.
    pub fn require(&mut self, model: &Model, shape: ShapeId, requirement: Requirement) -> Narrowed {
        if !self.shapes[shape].requirements.can_meet(&requirement, &model.symbols) {
            return Err(requirement.key);
        }
        let step = (shape, requirement);
        self.by_requirement.get(&step).copied().unwrap_or_else(|| {
            let narrowed = self.narrow(model, shape, std::slice::from_ref(&step.1));
            self.by_requirement.insert(step, narrowed);
            narrowed
        })
    }

    /// Narrows a shape to some offerings, if it has any of them.
    pub fn restrict(&mut self, shape: ShapeId, to: &OfferingSet) -> Option<ShapeId> {
        let from = &self.shapes[shape];
        if from.offerings.is_subset(to) {
            return Some(shape);
        }
        let (offerings, layout) = (&from.offerings & to, from.layout.clone());
        (!offerings.is_clear())
            .then(|| self.intern(self.shapes[shape].pool, self.shapes[shape].requirements.clone(), offerings, layout))
    }

    /// Narrows a shape to the offerings whose daemons are acceptable, if any are.
    pub fn restrict_crews(&mut self, shape: ShapeId, acceptable: impl Fn(&Crew) -> bool) -> Option<ShapeId> {
        let from = &self.shapes[shape];
        let mut refused = from.layout.crews.iter().filter(|crew| !acceptable(crew)).peekable();
        if refused.peek().is_none() {
            return Some(shape);
        }
        let mut left = from.offerings.clone();
        refused.for_each(|crew| left.difference_with(&crew.offerings));
        self.restrict(shape, &left)
    }

    fn narrow(&mut self, model: &Model, shape: ShapeId, wanted: &[Requirement]) -> Narrowed {
        let from = &self.shapes[shape];
        let (pool, mut layout) = (from.pool, from.layout.clone());
        let (mut requirements, mut offerings) = (from.requirements.clone(), from.offerings.clone());
        let mut relabelled = false;
        for requirement in wanted {
            let key = requirement.key;
            if requirements.get(key).is_some() || model.symbols.is_well_known(key) || model.quirks.requirements_linger {
                requirements.add(requirement, &model.symbols, &model.quirks);
            }
            relabelled |= !self.keep_meeting(model, model.pools[pool].menu, &mut offerings, requirement);
            if offerings.is_clear() {
                return Err(key);
            }
        }
        if relabelled && !model.quirks.coarse_overhead {
            layout = self.exact_layout(model, pool, &requirements);
        }
        Ok(self.intern(pool, requirements, offerings, layout))
    }

    /// Drops the offerings that fail a requirement. Returns whether offerings decide its key at all.
    fn keep_meeting(
        &mut self,
        model: &Model,
        id: MenuId,
        offerings: &mut OfferingSet,
        requirement: &Requirement,
    ) -> bool {
        let menu = &model.menus[id];
        let carried = menu.carries(requirement.key);
        if carried {
            offerings.intersect_with(self.meeting.entry((id, requirement.clone())).or_insert_with(|| {
                let mut meeting = menu.everything();
                menu.filter(&mut meeting, requirement, &model.symbols);
                Arc::new(meeting)
            }));
        }
        carried
    }

    /// The offerings of a menu that can meet one of some terms, as far as offerings decide it.
    fn meeting_any(&mut self, model: &Model, menu: MenuId, terms: impl IntoIterator<Item = TermId>) -> OfferingSet {
        let mut any = OfferingSet::with_capacity(model.menus[menu].offerings.len());
        for term in terms {
            let mut all = model.menus[menu].everything();
            for requirement in model.terms[term].iter() {
                self.keep_meeting(model, menu, &mut all, requirement);
            }
            any.union_with(&all);
        }
        any
    }

    fn intern(
        &mut self,
        pool: PoolId,
        requirements: Requirements,
        offerings: OfferingSet,
        layout: Arc<Layout>,
    ) -> ShapeId {
        *self.ids.entry((pool, requirements, offerings)).or_insert_with_key(|(_, requirements, offerings)| {
            self.shapes.push(Shape::new(pool, requirements.clone(), offerings.clone(), layout));
            (self.shapes.len() - 1).into()
        })
    }

    /// Charges each daemon on just the offerings that it would run on. Where a custom label is still open, it counts.
    pub fn exact_layout(&mut self, model: &Model, pool: PoolId, requirements: &Requirements) -> Arc<Layout> {
        let (menu, taints) = (model.pools[pool].menu, model.pools[pool].taints);
        let open = |wanted: &Requirement| {
            model.menus[menu].carries(wanted.key) || requirements.can_meet(wanted, &model.symbols)
        };
        let mut terms = Vec::new();
        for id in ids_of::<DaemonId, _>(&model.daemons) {
            let (daemon, class) = (&model.daemons[id].source, &model.classes[model.daemons[id].profile.class]);
            if daemon.runs
                && daemon.pod.spec.node_name.is_empty()
                && model.untolerated(taints, class.tolerations, false).is_none()
            {
                terms.extend(
                    class.terms.iter().filter(|term| model.terms[**term].iter().all(open)).map(|term| (id, *term)),
                );
            }
        }
        let key = (menu, terms);
        if let Some(layout) = self.layouts_by_terms.get(&key) {
            return layout.clone();
        }
        let by_daemon = key.1.chunk_by(|a, b| a.0 == b.0);
        let reaches: Vec<_> =
            by_daemon.map(|it| (it[0].0, self.meeting_any(model, menu, it.iter().map(|it| it.1)))).collect();
        let mut layout = Layout::new(
            &model.menus[menu],
            reaches.iter().map(|(id, reach)| (*id, &model.daemons[*id].footprint, reach)),
        );
        for (daemon, reach) in &reaches {
            for terms in &model.daemons[*daemon].storage_terms {
                let served = self.meeting_any(model, menu, terms.iter().copied());
                layout.troubled.extend(reach.difference(&served));
            }
        }
        self.layouts_by_terms.entry(key).or_insert(Arc::new(layout)).clone()
    }

    /// Charges daemons as Karpenter does.
    pub fn karpenter_layout(&mut self, model: &Model, pool: PoolId) -> Arc<Layout> {
        let charged = |daemon| Some((daemon, self.reaches.intern(model.charged_by_karpenter(pool, daemon)?)));
        let key = (model.pools[pool].menu, ids_of(&model.daemons).filter_map(charged).collect());
        let layout = self.layouts_by_reach.entry(key).or_insert_with_key(|(menu, reaches)| {
            let seen = |(id, reach): &(DaemonId, ReachId)| {
                Some((*id, &model.daemons[*id].seen.as_ref()?.requests, &self.reaches[*reach]))
            };
            Arc::new(Layout::new(&model.menus[*menu], reaches.iter().filter_map(seen)))
        });
        layout.clone()
    }
}
