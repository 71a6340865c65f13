//! One file for each reason that a pod cannot go on a node. Planners, `verify` and `explain` all call these.

pub mod ports;
pub mod preemption;
mod rejection;
pub mod resources;
mod sentence;
pub mod topology;
pub mod volumes;

pub use rejection::{Rejection, Spot};
pub use sentence::Reason;
use smallvec::SmallVec;
pub use topology::Gate;

use crate::model::{Model, NodeId, PodId, TaintsId, TermId, Terms};

/// What one pod asks of a node, prepared once so that each node is quick to check.
#[derive(Clone, Debug)]
pub struct Needs {
    pub pod: PodId,
    /// The node must meet one.
    pub terms: Terms,
    /// Whether `PreferNoSchedule` repels.
    pub soft_taints: bool,
    pub gates: SmallVec<[Gate; 2]>,
}

impl Needs {
    /// What kube-scheduler's filters ask for this pod, as the cluster stands.
    pub fn of_scheduler(model: &mut Model, pod: PodId) -> Self {
        let class = model.pods[pod].profile.class;
        for index in 0..model.classes[class].hard_topology().len() {
            model.take_census(model.classes[class].hard_topology()[index].census);
        }
        let (profile, class) = (&model.pods[pod].profile, &model.classes[class]);
        let own = class.hard_topology().iter().map(|constraint| Gate::of_scheduler(model, profile, constraint));
        let gates = own.chain(topology::repulsions(model, profile, |_| false)).collect();
        Self { pod, terms: Terms::from_slice(&class.terms), soft_taints: false, gates }
    }

    /// Whether a node that exists, or is decided, takes the pod.
    pub fn check(&self, model: &Model, id: NodeId) -> Result<(), Rejection> {
        let (node, profile) = (&model.nodes[id], &model.pods[self.pod].profile);
        if node.sealed {
            return Err(Rejection::Sealed);
        }
        self.check_taints(model, node.taints)?;
        self.check_labels(model, id)?;
        for gate in &self.gates {
            gate.check(model, node.domain(id, gate.key))?;
        }
        ports::check(&model.classes[profile.class].ports, &node.ports)?;
        if !profile.claims.is_empty() {
            volumes::bindings(model, self.pod, id)?;
        }
        resources::check(model, profile, id)
    }

    pub fn check_taints(&self, model: &Model, taints: TaintsId) -> Result<(), Rejection> {
        let tolerations = model.classes[model.pods[self.pod].profile.class].tolerations;
        model.untolerated(taints, tolerations, self.soft_taints).map_or(Ok(()), |_| Err(Rejection::Taint(taints)))
    }

    fn check_labels(&self, model: &Model, node: NodeId) -> Result<(), Rejection> {
        let mut rejection = Ok(());
        for &term in self.terms.iter().rev() {
            if term == TermId::ANY {
                return Ok(());
            }
            let Some(unmet) = model.terms[term].unmet_by(&model.nodes[node].labels, &model.symbols) else {
                return Ok(());
            };
            rejection = Err(Rejection::Requirement(term, unmet.key));
        }
        rejection
    }
}
