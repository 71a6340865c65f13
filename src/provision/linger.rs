//! Karpenter keeps a placed pod's requirements on a running node for the rest of the pass.
//!
//! That matters only for keys that the node lacks: after `team NotIn [a]`, it takes a pod that selects `team=b`.

use crate::{
    HashMap,
    model::{Model, NodeId, Requirements, TermId},
};

#[derive(Debug, Default)]
pub struct Lingering(HashMap<NodeId, Requirements>);

impl Lingering {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, model: &Model, node: NodeId, term: TermId) {
        for requirement in model.terms[term].iter().filter(|it| model.nodes[node].labels.get(it.key).is_none()) {
            self.0.entry(node).or_default().add(requirement, &model.symbols, &model.quirks);
        }
    }

    /// Whether the node meets a term, if anything lingers on it.
    pub fn meets(&self, model: &Model, node: NodeId, term: TermId) -> Option<bool> {
        let lingering = self.0.get(&node)?;
        Some(model.terms[term].iter().all(|wanted| match lingering.get(wanted.key) {
            Some(left) => left.overlaps(wanted, &model.symbols),
            None => wanted.admits(model.nodes[node].labels.get(wanted.key), &model.symbols),
        }))
    }
}
