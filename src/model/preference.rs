//! What a pod would like, as kube-scheduler scores it. Karpenter's view of the same is in `steps`.

use super::{Constraint, Model, PodId, Requirements, TallyId, TermId, class::ClassKey, steps::is_soft};

/// The soft rules of one class.
#[derive(Clone, Debug, Default)]
pub struct Preferences {
    /// Preferred node affinity, with weights.
    pub nodes: Vec<(i32, TermId)>,
    /// Preferred pod affinity, with weights that are negative for anti-affinity.
    pub pods: Vec<(i32, TallyId)>,
    /// The `ScheduleAnyway` constraints.
    pub spreads: Vec<Constraint>,
}

impl Model {
    /// Compiles the preferences of a pod's class.
    pub fn preferences(&mut self, pod: PodId) -> Preferences {
        let (source, class) = (self.pods[pod].source.pod.clone(), &self.classes[self.pods[pod].profile.class]);
        let (terms, tolerations) = (class.terms.clone(), class.tolerations);
        let (key, mut wishes) = (ClassKey::of(&source), Preferences::default());
        for spread in source.spec.topology_spread_constraints.iter().filter(|spread| is_soft(spread)) {
            wishes.spreads.push(self.compile_spread(&key, spread, &terms, tolerations));
        }
        if let Some(affinity) = &source.spec.affinity {
            for it in &affinity.node_affinity.preferred {
                let mut all = Requirements::default();
                self.require_all(&mut all, &it.preference.match_expressions);
                wishes.nodes.push((it.weight, self.terms.intern(all)));
            }
            for it in &affinity.pod_affinity.preferred {
                let term = &it.pod_affinity_term;
                let constraint = self.compile_affinity(&key, term, std::slice::from_ref(term), tolerations);
                wishes.pods.push((it.weight, constraint.tally));
            }
            for it in &affinity.pod_anti_affinity.preferred {
                wishes
                    .pods
                    .push((-it.weight, self.compile_anti_affinity(&key, &it.pod_affinity_term, tolerations).tally));
            }
        }
        self.absorb();
        wishes
    }
}
