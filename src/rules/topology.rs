//! Spread, affinity and anti-affinity all come to the same: the count in a node's domain must lie in a range.

use super::Rejection;
use crate::model::{Constraint, ConstraintKind, Domain, Key, Model, Profile, TallyId, Value};

/// A constraint, resolved against the counts of the moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gate {
    pub tally: TallyId,
    pub key: Key,
    pub least: u32,
    /// Negative if no domain will do.
    pub most: i64,
    /// Whether a node without the key passes.
    pub keyless: bool,
    pub kind: ConstraintKind,
}

impl Gate {
    /// `domains` are those that a spread is measured over. An affinity can start afresh if none of them has a match.
    pub fn new(model: &Model, profile: &Profile, constraint: &Constraint, domains: &[Value]) -> Self {
        let tally = &model.topology.tallies[constraint.tally];
        let counts = || domains.iter().map(|value| tally.count(Domain::Value(*value)));
        let selects_itself = || model.topology.membership(profile.identity).counted_in.contains(&constraint.tally);
        let mut gate = Self::repelling(model, constraint.tally);
        match constraint.kind {
            ConstraintKind::AntiAffinity => return gate,
            ConstraintKind::Affinity => {
                let by_domain = model.quirks.nominal_domains && tally.key != Key::HOSTNAME;
                let unmatched = if by_domain { counts().all(|count| count == 0) } else { tally.total == 0 };
                (gate.least, gate.most) = (u32::from(!(unmatched && selects_itself())), i64::MAX);
            }
            ConstraintKind::Spread { max_skew, min_domains } => {
                let floor = counts().min().filter(|_| domains.len() >= min_domains as usize).unwrap_or(0);
                gate.most = i64::from(floor) + i64::from(max_skew) - i64::from(selects_itself());
            }
        }
        Self { keyless: false, kind: constraint.kind, ..gate }
    }

    /// As kube-scheduler resolves it: over the domains of the nodes that exist.
    pub fn of_scheduler(model: &Model, profile: &Profile, constraint: &Constraint) -> Self {
        let census = model.topology.census(constraint.census);
        let mut gate = Self::new(model, profile, constraint, &census.domains().collect::<crate::model::Values>());
        if let (ConstraintKind::Spread { min_domains, .. }, Key::HOSTNAME) = (constraint.kind, gate.key) {
            let hosts = model.topology.tallies[gate.tally].hosts();
            if hosts.len() >= census.total as usize && census.total >= min_domains {
                gate.most += i64::from(hosts.map(|(_, count)| count).min().unwrap_or(0));
            }
        }
        gate
    }

    fn repelling(model: &Model, tally: TallyId) -> Self {
        let (key, keyless) = (model.topology.tallies[tally].key, !model.quirks.keyless_nodes_fail);
        Self { tally, key, least: 0, most: 0, keyless, kind: ConstraintKind::AntiAffinity }
    }

    pub fn admits(&self, count: u32) -> bool {
        self.least <= count && i64::from(count) <= self.most
    }

    #[inline]
    pub fn check(&self, model: &Model, domain: Option<Domain>) -> Result<(), Rejection> {
        let passes =
            domain.map_or(self.keyless, |domain| self.admits(model.topology.tallies[self.tally].count(domain)));
        if passes { Ok(()) } else { Err(Rejection::Topology(*self)) }
    }
}

/// The gates that other pods' anti-affinity sets for this one: those with a pod placed, and any that are `expected`.
pub fn repulsions(model: &Model, profile: &Profile, expected: impl Fn(TallyId) -> bool) -> impl Iterator<Item = Gate> {
    let repelled_by = model.topology.membership(profile.identity).repelled_by.iter().copied();
    let active = repelled_by.filter(move |tally| model.topology.tallies[*tally].total > 0 || expected(*tally));
    active.map(|tally| Gate::repelling(model, tally))
}
