//! Which topology domains have a node that passes a filter.
//!
//! There can be a census for every workload, so none is touched when a node comes or goes. One that is asked for catches
//! up from a log of the changes, or counts afresh by kinds of node, whichever is less work.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::{CensusId, Key, Model, NodeId, NodeLabels, TaintsId, Value, topology::shift_at};
use crate::IndexMap;

/// A count of the nodes that pass a filter in each domain of a key.
#[derive(Clone, Debug, Default)]
pub struct Census {
    pub total: u32,
    by_value: SmallVec<[u32; 4]>,
    /// How many changes it has taken in, once it has been taken at all.
    version: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Censuses {
    all: Vec<Census>,
    /// How many nodes there are with the same taints and labels, their names aside.
    kinds: IndexMap<(TaintsId, NodeLabels), u32>,
    /// Each node's kind.
    kind_of: Vec<u32>,
    /// The last changes: a kind, and whether a node of it came or went.
    recent: VecDeque<(u32, i32)>,
    version: usize,
}

impl Census {
    pub fn has(&self, value: Value) -> bool {
        self.by_value.get(value.index()).is_some_and(|nodes| *nodes > 0)
    }

    /// The values that some node has.
    pub fn domains(&self) -> impl Iterator<Item = Value> {
        self.by_value.iter().enumerate().filter(|(_, nodes)| **nodes > 0).map(|(index, _)| index.into())
    }
}

impl super::Topology {
    /// A census that [`Model::take_census`] has been called for since nodes last came or went.
    pub fn census(&self, census: CensusId) -> &Census {
        debug_assert_eq!(self.censuses.all[census].version, Some(self.censuses.version));
        &self.censuses.all[census]
    }
}

impl Model {
    /// Files a node that has just been added under its kind.
    pub(super) fn file_node(&mut self, id: NodeId) {
        let (node, censuses) = (&self.nodes[id], &mut self.topology.censuses);
        let entry = censuses.kinds.entry((node.taints, node.labels.unnamed()));
        censuses.kind_of.truncate(id.index());
        censuses.kind_of.push(entry.index() as u32);
        entry.or_default();
    }

    /// Karpenter takes no domain from a node that is being deleted.
    fn is_enrolled(&self, node: &super::Node) -> bool {
        !(node.deleting && self.quirks.nominal_domains)
    }

    pub(super) fn shift_censuses(&mut self, node: NodeId, by: i32) {
        if !self.is_enrolled(&self.nodes[node]) {
            return;
        }
        let Censuses { kinds, kind_of, recent, version, .. } = &mut self.topology.censuses;
        let nodes = &mut kinds[kind_of[node] as usize];
        *nodes = nodes.wrapping_add_signed(by);
        *version += 1;
        recent.push_back((kind_of[node], by));
        if recent.len() > kinds.len() {
            recent.pop_front();
        }
    }

    /// Brings a census up to date.
    pub fn take_census(&mut self, id: CensusId) {
        let censuses = &mut self.topology.censuses;
        censuses.all.resize_with(censuses.all.len().max(id.index() + 1), Census::default);
        if censuses.all[id].version == Some(censuses.version) {
            return;
        }
        let mut census = std::mem::take(&mut censuses.all[id]);
        let (Censuses { kinds, recent, version, .. }, (key, filter)) =
            (&self.topology.censuses, self.topology.census_keys[id]);
        let terms = self.topology.filters[filter].terms.iter().flat_map(|term| self.terms[*term].iter());
        let by_name = terms.into_iter().any(|requirement| requirement.key.names_a_node());
        let unread = census.version.and_then(|known| recent.len().checked_sub(version - known)).filter(|_| !by_name);
        if unread.is_none() {
            census = Census::default();
        }
        let mut enrol = |taints: TaintsId, labels: &NodeLabels, by: i32| {
            let value = labels.get(key);
            if (value.is_some() || key == Key::HOSTNAME) && self.labels_pass(taints, labels, filter) {
                census.total = census.total.wrapping_add_signed(by);
                value
                    .into_iter()
                    .filter(|_| key != Key::HOSTNAME)
                    .for_each(|value| shift_at(&mut census.by_value, value, by));
            }
        };
        match unread {
            Some(first) => recent.range(first..).for_each(|&(kind, by)| {
                let ((taints, labels), _) = kinds.get_index(kind as usize).expect("a kind is never forgotten");
                enrol(*taints, labels, by);
            }),
            None if by_name => self
                .nodes
                .iter()
                .filter(|node| node.present && self.is_enrolled(node))
                .for_each(|node| enrol(node.taints, &node.labels, 1)),
            None => kinds.iter().for_each(|((taints, labels), nodes)| enrol(*taints, labels, *nodes as i32)),
        }
        census.version = Some(*version);
        self.topology.censuses.all[id] = census;
    }
}
