//! Spread, affinity and anti-affinity, compiled to tallies.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{
    CensusId, Counted, FilterId, GroupId, Key, Model, NodeFilter, Requirement, Selector, TallyId, TermId,
    TolerationsId, class::ClassKey, steps::is_soft,
};
use crate::api::{InclusionPolicy, Labels, PodAffinityTerm, Str, TopologySpreadConstraint, keys};

/// A rule about which other pods share a topology domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constraint {
    pub kind: ConstraintKind,
    pub tally: TallyId,
    /// The nodes whose domains it knows of.
    pub census: CensusId,
    /// Set if only the NodePools that these tolerate add domains.
    pub tolerations: Option<TolerationsId>,
    /// Set if the first constraint of this group in a pass stands in for it.
    pub group: Option<GroupId>,
}

/// What Karpenter tells constraints apart by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Group {
    Spread {
        key: Key,
        selector: Selector,
        max_skew: u32,
        /// Whether node affinity and taints are honoured.
        policies: [bool; 2],
        tolerations: TolerationsId,
        /// The keys of each required term.
        node_keys: Vec<Vec<Key>>,
    },
    Term(TallyId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConstraintKind {
    Spread { max_skew: u32, min_domains: u32 },
    Affinity,
    AntiAffinity,
}

impl Model {
    pub(super) fn compile_spread(
        &mut self,
        class: &ClassKey,
        spread: &TopologySpreadConstraint,
        terms: &[TermId],
        tolerations: TolerationsId,
    ) -> Constraint {
        let key = self.symbols.key(&spread.topology_key);
        let mut filter = NodeFilter::default();
        if spread.node_affinity_policy != Some(InclusionPolicy::Ignore) && !terms.contains(&TermId::ANY) {
            filter.terms = terms.into();
        }
        filter.tolerations = (spread.node_taints_policy == Some(InclusionPolicy::Honor)).then_some(tolerations);
        let mut selector = spread.label_selector.as_ref();
        if !self.quirks.nominal_domains {
            self.require_sibling_keys(class, spread, &mut filter);
            // To kube-scheduler, an empty selector counts no pod.
            selector = selector.filter(|selector| !selector.is_empty() || is_soft(spread));
        }
        let selector = Selector::within(&class.namespace, selector);
        let (max_skew, min_domains) = (spread.max_skew.max(1) as u32, spread.min_domains.unwrap_or(0).max(0) as u32);
        let group = self.quirks.shared_topology_groups.then(|| {
            let policies = [spread.node_affinity_policy != Some(InclusionPolicy::Ignore), filter.tolerations.is_some()];
            let keys = |term: &TermId| self.terms[*term].iter().map(|requirement| requirement.key).collect();
            let (selector, node_keys) = (selector.clone(), terms.iter().map(keys).sorted().collect());
            self.topology.groups.intern(Group::Spread { key, selector, max_skew, policies, tolerations, node_keys })
        });
        let (tolerations, filter) = (filter.tolerations, self.topology.filters.intern(filter));
        let tally = self.topology.tally(key, filter, Counted::Selected, selector, group);
        let census = self.topology.census_keys.intern((key, filter));
        Constraint { kind: ConstraintKind::Spread { max_skew, min_domains }, tally, census, tolerations, group }
    }

    /// kube-scheduler counts only on nodes that have the key of every hard constraint of the pod.
    fn require_sibling_keys(&mut self, class: &ClassKey, spread: &TopologySpreadConstraint, filter: &mut NodeFilter) {
        let siblings =
            class.spec.topology_spread_constraints.iter().filter(|other| !is_soft(other) && !is_soft(spread));
        for other in
            siblings.filter(|other| other.topology_key != spread.topology_key && other.topology_key != keys::HOSTNAME)
        {
            let present = Requirement::exists(self.symbols.key(&other.topology_key));
            if filter.terms.is_empty() {
                filter.terms.push(TermId::ANY);
            }
            for term in &mut filter.terms {
                let mut all = self.terms[*term].clone();
                all.add(&present, &self.symbols, &self.quirks);
                *term = self.terms.intern(all);
            }
        }
    }

    pub(super) fn compile_affinity(
        &mut self,
        class: &ClassKey,
        term: &PodAffinityTerm,
        together: &[PodAffinityTerm],
        tolerations: TolerationsId,
    ) -> Constraint {
        let both = |mut a: Selector, b: Selector| {
            a.namespaces = match (a.namespaces, b.namespaces) {
                (Some(a), Some(b)) => Some(a.into_iter().filter(|name| b.contains(name)).collect()),
                (a, b) => a.or(b),
            };
            a.parts.extend(b.parts);
            a
        };
        let selector = together.iter().map(|term| self.selector_of(class, term)).reduce(both);
        self.constraint(ConstraintKind::Affinity, term, selector.expect("a term is among its own"), tolerations)
    }

    pub(super) fn compile_anti_affinity(
        &mut self,
        class: &ClassKey,
        term: &PodAffinityTerm,
        tolerations: TolerationsId,
    ) -> Constraint {
        self.constraint(ConstraintKind::AntiAffinity, term, self.selector_of(class, term), tolerations)
    }

    pub(super) fn compile_repulsion(&mut self, class: &ClassKey, tolerations: TolerationsId) -> SmallVec<[TallyId; 2]> {
        let mut tallies = SmallVec::new();
        for term in class.spec.affinity.iter().flat_map(|affinity| &affinity.pod_anti_affinity.required) {
            let (key, selector) = (self.symbols.key(&term.topology_key), self.selector_of(class, term));
            let tally = self.topology.tally(key, FilterId::ALL_NODES, Counted::Repelling, selector, None);
            self.topology.first_repellers.entry(tally).or_insert(tolerations);
            if !tallies.contains(&tally) {
                tallies.push(tally);
            }
        }
        tallies
    }

    fn constraint(
        &mut self,
        kind: ConstraintKind,
        term: &PodAffinityTerm,
        selector: Selector,
        tolerations: TolerationsId,
    ) -> Constraint {
        let key: Key = self.symbols.key(&term.topology_key);
        let counted = if kind == ConstraintKind::AntiAffinity { Counted::Shunned } else { Counted::Selected };
        let tally = self.topology.tally(key, FilterId::ALL_NODES, counted, selector, None);
        let census = self.topology.census_keys.intern((key, FilterId::ALL_NODES));
        let group = self.quirks.shared_topology_groups.then(|| self.topology.groups.intern(Group::Term(tally)));
        Constraint { kind, tally, census, tolerations: Some(tolerations), group }
    }

    fn selector_of(&self, class: &ClassKey, term: &PodAffinityTerm) -> Selector {
        let mut selector = Selector::within(&class.namespace, term.label_selector.as_ref());
        if term.label_selector.is_none() || (term.namespaces.is_empty() && term.namespace_selector.is_none()) {
            return selector;
        }
        let mut names: SmallVec<[Str; 1]> = term.namespaces.iter().cloned().collect();
        if let Some(wanted) = &term.namespace_selector {
            if wanted.is_empty() {
                return Selector { namespaces: None, ..selector };
            }
            let known = self.cluster.namespaces();
            let matches = |(_, labels): &(&Str, &Labels)| wanted.matches(labels);
            names.extend(known.iter().filter(matches).map(|(name, _)| name.clone()));
        }
        names.sort();
        names.dedup();
        selector.namespaces = Some(names);
        selector
    }
}
