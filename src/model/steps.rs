//! The ladder of relaxations: what a class asks for as its preferences are given up, one by one.

use std::cmp::Reverse;

use itertools::Itertools;
use smallvec::SmallVec;

use super::{Constraint, Model, TermId, Terms, TolerationsId, class::ClassKey};
use crate::{
    api::{NodeSelectorTerm, PodAffinity, PodAffinityTerm, TopologySpreadConstraint, WhenUnsatisfiable},
    settings::PreferencePolicy,
};

/// One attempt to place a pod. Everything in it is hard.
#[derive(Clone, Debug)]
pub struct Step {
    /// The nodeSelector, one required term, and the heaviest preference left.
    pub term: TermId,
    /// The same without the preference.
    pub strict: TermId,
    pub topology: SmallVec<[Constraint; 1]>,
    /// Whether `PreferNoSchedule` taints still repel.
    pub soft_taints: bool,
    /// How many preferences were given up to get here.
    pub relaxed: u32,
}

/// The preferences that are left, the next to go last.
#[derive(Default)]
struct Wishes<'a> {
    affinity: Vec<&'a PodAffinityTerm>,
    anti_affinity: Vec<&'a PodAffinityTerm>,
    nodes: Vec<&'a NodeSelectorTerm>,
    /// Hard ones too, in Karpenter's order.
    spreads: Vec<&'a TopologySpreadConstraint>,
    soft_taints: bool,
    given_up: u32,
}

pub(super) fn is_soft(spread: &TopologySpreadConstraint) -> bool {
    spread.when_unsatisfiable == Some(WhenUnsatisfiable::ScheduleAnyway)
}

impl<'a> Wishes<'a> {
    fn of(key: &'a ClassKey, policy: PreferencePolicy) -> Self {
        let respect = policy == PreferencePolicy::Respect;
        let spreads =
            key.spec.topology_spread_constraints.iter().filter(|spread| respect || !is_soft(spread)).collect();
        let mut wishes = Self { spreads, soft_taints: true, ..Self::default() };
        if let Some(affinity) = key.spec.affinity.as_ref().filter(|_| respect) {
            let by_weight = |side: &'a PodAffinity| {
                side.preferred
                    .iter()
                    .sorted_by_key(|it| Reverse(it.weight))
                    .rev()
                    .map(|it| &it.pod_affinity_term)
                    .collect()
            };
            wishes.affinity = by_weight(&affinity.pod_affinity);
            wishes.anti_affinity = by_weight(&affinity.pod_anti_affinity);
            let nodes = affinity.node_affinity.preferred.iter().sorted_by_key(|it| Reverse(it.weight));
            wishes.nodes = nodes.rev().map(|it| &it.preference).collect();
        }
        wishes
    }

    /// Gives up the next preference, if one is left.
    fn relax(&mut self, may_tolerate: bool) -> bool {
        self.given_up += 1;
        self.affinity.pop().is_some()
            || self.anti_affinity.pop().is_some()
            || self.nodes.pop().is_some()
            || self.spreads.iter().position(|spread| is_soft(spread)).map(|at| self.spreads.swap_remove(at)).is_some()
            || (may_tolerate && std::mem::take(&mut self.soft_taints))
    }
}

impl Model {
    pub(super) fn compile_steps(
        &mut self,
        key: &ClassKey,
        terms: &Terms,
        tolerations: TolerationsId,
    ) -> SmallVec<[Step; 1]> {
        let mut wishes = Wishes::of(key, self.settings().preference_policy);
        let (mut steps, mut first) = (SmallVec::new(), 0);
        loop {
            for index in first..terms.len() {
                let counted_on = if self.quirks.terms_before_preferences { &terms[index..] } else { terms };
                steps.push(self.compile_step(key, &wishes, terms[index], counted_on, tolerations));
            }
            if !wishes.relax(self.has_soft_taints) {
                return steps;
            }
            if self.quirks.terms_before_preferences {
                first = terms.len() - 1;
            }
        }
    }

    fn compile_step(
        &mut self,
        key: &ClassKey,
        wishes: &Wishes,
        strict: TermId,
        terms: &[TermId],
        tolerations: TolerationsId,
    ) -> Step {
        let term = wishes.nodes.last().map_or(strict, |preference| {
            let mut all = self.terms[strict].clone();
            self.require_all(&mut all, &preference.match_expressions);
            self.terms.intern(all)
        });
        let mut topology = SmallVec::new();
        let relaxed = !wishes.soft_taints && self.quirks.shared_topology_groups;
        let spread_tolerations = if relaxed { self.with_soft_taints(tolerations) } else { tolerations };
        for spread in &wishes.spreads {
            topology.push(self.compile_spread(key, spread, terms, spread_tolerations));
        }
        if let Some(affinity) = &key.spec.affinity {
            let required = &affinity.pod_affinity.required;
            for term in required {
                // kube-scheduler counts only the pods that match every required term.
                let together = if self.quirks.undecided_domains { std::slice::from_ref(term) } else { required };
                topology.push(self.compile_affinity(key, term, together, tolerations));
            }
            for term in &wishes.affinity {
                topology.push(self.compile_affinity(key, term, std::slice::from_ref(term), tolerations));
            }
            for term in affinity.pod_anti_affinity.required.iter().chain(wishes.anti_affinity.iter().copied()) {
                topology.push(self.compile_anti_affinity(key, term, tolerations));
            }
        }
        Step { term, strict, topology, soft_taints: wishes.soft_taints, relaxed: wishes.given_up }
    }
}
