//! Node selectors, taints and tolerations, interned.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{Key, Model, Requirement, Requirements, TaintsId, TermId, TolerationsId};
use crate::api::{Effect, Expression, Labels, NodeSelectorTerm, Taint, Toleration};

/// Alternatives, of which a node must meet one.
pub type Terms = SmallVec<[TermId; 2]>;

impl TermId {
    /// The term that every node meets.
    pub const ANY: Self = Self(0);
}

impl TaintsId {
    pub const NONE: Self = Self(0);
}

impl Model {
    pub(super) fn require_labels(&mut self, into: &mut Requirements, labels: &Labels) {
        for (name, text) in labels.iter() {
            let key = self.symbols.key(name);
            let value = self.symbols.value(key, text);
            into.add(&Requirement::one_of(key, [value]), &self.symbols, &self.quirks);
        }
    }

    pub(super) fn require_all(&mut self, into: &mut Requirements, expressions: &[Expression]) {
        for expression in expressions {
            let requirement = Requirement::compile(expression, &mut self.symbols);
            into.add(&requirement, &self.symbols, &self.quirks);
        }
    }

    /// `base` and one term of a required node affinity.
    pub(super) fn required_term(&mut self, base: &Requirements, term: &NodeSelectorTerm) -> TermId {
        let mut all = base.clone();
        self.require_all(&mut all, &term.match_expressions);
        if !self.quirks.node_names_unseen {
            self.require_all(&mut all, &term.match_fields);
            if term.match_expressions.is_empty() && term.match_fields.is_empty() {
                // To kube-scheduler, an empty term matches no node.
                all.add(&Requirement::one_of(Key::NAME, []), &self.symbols, &self.quirks);
            }
        }
        self.terms.intern(all)
    }

    /// The same tolerations, and one for every `PreferNoSchedule` taint.
    pub(super) fn with_soft_taints(&mut self, tolerations: TolerationsId) -> TolerationsId {
        let any = Toleration::exists("", Effect::PreferNoSchedule);
        let all = self.tolerations[tolerations].iter().cloned().chain([any]).unique().collect();
        self.tolerations.intern(all)
    }

    /// The first of `taints` that is not tolerated. `PreferNoSchedule` counts only if `soft` is set.
    pub fn untolerated(&self, taints: TaintsId, tolerations: TolerationsId, soft: bool) -> Option<&Taint> {
        if taints == TaintsId::NONE {
            return None;
        }
        let tolerations = &self.tolerations[tolerations];
        let mut binding = self.taints[taints].iter().filter(|taint| soft || taint.effect != Effect::PreferNoSchedule);
        binding.find(|taint| !tolerations.iter().any(|toleration| toleration.tolerates(taint)))
    }
}
