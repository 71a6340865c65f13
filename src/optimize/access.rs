//! What a pod asks of a node, apart from room and neighbours.

use smallvec::SmallVec;

use crate::model::{DaemonId, FilterId, HostPort, Model, Node, Requirement, TaintsId, Terms, TolerationsId};

/// Pods of many classes come to the same few of these.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// Each must tolerate the node's taints: with the flag set, `PreferNoSchedule` too.
    pub tolerations: SmallVec<[(TolerationsId, bool); 1]>,
    /// The node must meet one term of each.
    pub terms: Vec<Terms>,
    /// The labels that keep the pod in its topology domains.
    pub pins: Vec<Requirement>,
    /// The spreads' filters that the node must pass, or must not.
    pub filters: Vec<(FilterId, bool)>,
    /// No daemon may hold these.
    pub ports: Vec<HostPort>,
    /// Daemons that a new node must run, or must not.
    pub daemons: Vec<(DaemonId, bool)>,
    /// The least weight of a new node's pool.
    pub lightest: u32,
}

impl Access {
    pub fn tolerates(&self, model: &Model, taints: TaintsId) -> bool {
        self.tolerations.iter().all(|(tolerations, soft)| model.untolerated(taints, *tolerations, *soft).is_none())
    }

    pub fn admits(&self, model: &Model, node: &Node) -> bool {
        self.pins.iter().all(|pin| pin.admits(node.labels.get(pin.key), &model.symbols))
            && self.tolerates(model, node.taints)
            && self.terms.iter().all(|terms| model.meets_any(node, terms))
            && self.filters.iter().all(|(filter, passes)| model.passes(node, *filter) == *passes)
    }
}

/// Adds what a list lacks, so that equal needs give equal lists.
pub fn include<T: PartialEq>(list: &mut Vec<T>, entry: T) {
    if !list.contains(&entry) {
        list.push(entry);
    }
}
