//! What a pass knows in advance about its pods: which counts matter, and which domains may get a node.

use smallvec::SmallVec;

use super::{domains::PoolDomains, limits::Allowance};
use crate::{
    HashMap,
    model::{
        Constraint, ConstraintKind, DaemonId, FilterId, GroupId, Key, Model, PodId, PoolId, Requirement, Shapes,
        TallyId, Value, Values, ids_of,
    },
};

#[derive(Debug, Default)]
pub struct Outlook {
    pool_domains: PoolDomains,
    /// Marks hold for a pass if they equal its number, so nothing needs clearing between passes.
    pass: u32,
    watched: Vec<u32>,
    owned: Vec<u32>,
    /// The tallies of groups that only a relaxed pod has.
    late: Vec<u32>,
    classes_seen: Vec<u32>,
    /// The first constraint of each group.
    founders: HashMap<GroupId, Constraint>,
    pods: Vec<PodId>,
    /// Whether a pod of this pass could open a node of a pool in a domain.
    reachable: HashMap<(PoolId, Key, Value), bool>,
    /// Whether this pass has reckoned with a domain that has no node yet.
    pub hoped: bool,
    /// Set once that is known to be in vain. A spread is then measured over the domains that have a node, if any has.
    pub resigned: bool,
    /// The daemons that each watched tally of hosts counts.
    pub daemons_in: HashMap<TallyId, SmallVec<[DaemonId; 2]>>,
}

impl Outlook {
    /// Forgets what depends on the model's supply.
    pub fn forget_supply(&mut self) {
        self.pool_domains = PoolDomains::default();
    }

    pub fn begin(&mut self, model: &mut Model, pods: &[PodId]) {
        self.pass += 1;
        self.watched.resize(model.topology.tallies.len(), 0);
        self.owned.resize(model.topology.tallies.len(), 0);
        self.late.resize(model.topology.tallies.len(), 0);
        self.founders.clear();
        self.hoped = false;
        self.classes_seen.resize(model.classes.len(), 0);
        self.reachable.clear();
        self.daemons_in.clear();
        pods.clone_into(&mut self.pods);
        let mut censuses = SmallVec::<[_; 8]>::new();
        for &pod in pods {
            let (profile, topology) = (&model.pods[pod].profile, &model.topology);
            topology.membership(profile.identity).repelled_by.iter().for_each(|tally| self.watched[*tally] = self.pass);
            if std::mem::replace(&mut self.classes_seen[profile.class], self.pass) != self.pass {
                let class = &model.classes[profile.class];
                class.repels.iter().for_each(|tally| self.owned[*tally] = self.pass);
                class.steps[0].topology.iter().for_each(|constraint| _ = self.in_effect(constraint));
                for constraint in class.steps.iter().flat_map(|step| &step.topology) {
                    let marks = if constraint.group.is_some() { &mut self.late } else { &mut self.watched };
                    marks[constraint.tally] = self.pass;
                    censuses.extend(Some(constraint.census).filter(|it| censuses.last() != Some(it)));
                }
            }
        }
        censuses.into_iter().for_each(|census| model.take_census(census));
        for daemon in ids_of::<DaemonId, _>(&model.daemons).filter(|_| !model.quirks.coarse_overhead) {
            for tally in model.tallies_of(&model.daemons[daemon].profile) {
                if self.is_watched(tally) && model.topology.tallies[tally].key == Key::HOSTNAME {
                    self.daemons_in.entry(tally).or_default().push(daemon);
                }
            }
        }
    }

    /// The constraint that stands in for this one: the first of its group, whose tally is watched from then on.
    pub fn in_effect(&mut self, constraint: &Constraint) -> Constraint {
        let Some(group) = constraint.group else { return *constraint };
        *self.founders.entry(group).or_insert_with(|| {
            self.watched[constraint.tally] = self.pass;
            *constraint
        })
    }

    /// Whether the tally's group may yet appear in this pass, and will then know nothing of what is placed now.
    pub fn is_unborn(&self, tally: TallyId) -> bool {
        self.late[tally] == self.pass && !self.is_watched(tally)
    }

    /// Whether some pod of this pass reads the tally.
    pub fn is_watched(&self, tally: TallyId) -> bool {
        self.watched[tally] == self.pass
    }

    /// Whether the tally belongs to the anti-affinity of a pod of this pass.
    pub fn is_owned(&self, tally: TallyId) -> bool {
        self.owned[tally] == self.pass
    }

    /// The domains that a constraint must reckon with: those that have a node, and those that may get one.
    pub fn domains(&mut self, model: &Model, shapes: &mut Shapes, constraint: &Constraint) -> Values {
        let census = model.topology.census(constraint.census);
        let key = model.topology.tallies[constraint.tally].key;
        let mut domains: Values = census.domains().collect();
        if self.resigned && !domains.is_empty() {
            return domains;
        }
        for (value, pools) in self.pool_domains.offered(model, shapes, constraint).iter().filter(|it| !census.has(it.0))
        {
            let mut reachable = |pool: &PoolId| {
                *self
                    .reachable
                    .entry((*pool, key, *value))
                    .or_insert_with(|| could_open(model, shapes, &self.pods, *pool, key, *value))
            };
            if model.quirks.nominal_domains || pools.iter().any(&mut reachable) {
                self.hoped |= !model.quirks.nominal_domains && census.total > 0;
                domains.push(*value);
            }
        }
        if model.quirks.nominal_domains {
            domains.extend(model.topology.tallies[constraint.tally].occupied());
        }
        domains.sort_unstable();
        domains.dedup();
        domains
    }

    /// The domains that Karpenter knows of for the anti-affinity that a tally stands for.
    pub fn domains_of_key(&mut self, model: &Model, shapes: &mut Shapes, tally: TallyId) -> Values {
        let key = model.topology.tallies[tally].key;
        let Some(census) = model.topology.census_keys.find(&(key, FilterId::ALL_NODES)) else { return Values::new() };
        let tolerations = model.topology.first_repellers.get(&tally).copied();
        let constraint = Constraint { kind: ConstraintKind::AntiAffinity, tally, census, tolerations, group: None };
        self.pool_domains.offered(model, shapes, &constraint).iter().map(|offered| offered.0).collect()
    }
}

/// Whether one of the pods could open a node of a pool in a domain, going by its labels, taints, size and limits.
fn could_open(model: &Model, shapes: &mut Shapes, pods: &[PodId], pool: PoolId, key: Key, value: Value) -> bool {
    let root = shapes.root(model, pool);
    let within = Allowance::of(model, pool).narrow(model, shapes, root).ok();
    let Some(there) = within.and_then(|shape| shapes.require(model, shape, Requirement::one_of(key, [value])).ok())
    else {
        return false;
    };
    pods.iter().rev().any(|pod| {
        let profile = &model.pods[*pod].profile;
        let class = &model.classes[profile.class];
        let mut fits =
            |term: &_| shapes.meet(model, there, *term).is_ok_and(|shape| shapes[shape].fits(&profile.requests));
        model.untolerated(model.pools[pool].taints, class.tolerations, false).is_none()
            && class.terms.iter().any(&mut fits)
    })
}
