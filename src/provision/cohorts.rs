//! The running nodes, indexed in cohorts that have the same taints and the same values of the labels that pods ask about.
//!
//! A pod that one node of a cohort refuses for those skips them all, however much room they have.

use smallvec::SmallVec;

use super::{
    index::{HostIndex, Verdict},
    room::Room,
    want::Want,
};
use crate::{
    IndexMap,
    model::{Binding, Domain, Key, Model, Node, NodeId, TaintsId, TermId, Value},
};

/// A label with more values than this would make cohorts too small to pay.
const MOST_VALUES: usize = 256;

type Traits = (TaintsId, SmallVec<[Option<Value>; 4]>);

#[derive(Debug, Default)]
pub struct Cohorts {
    /// Chosen when the first node comes. Any choice gives the same answers.
    keys: Vec<Key>,
    cohorts: IndexMap<Traits, Cohort>,
    /// Each node's cohort, and its place there.
    seats: Vec<Option<(u32, u32)>>,
}

#[derive(Debug, Default)]
struct Cohort {
    index: HostIndex,
    members: Vec<NodeId>,
}

impl Cohorts {
    /// Takes in every node that the model has touched.
    pub fn sync(&mut self, model: &mut Model) {
        while let Some(id) = model.pop_touched() {
            let node = model.nodes.get(id.index()).filter(|node| node.is_open());
            self.seats.resize(self.seats.len().max(id.index() + 1), None);
            // The id of a launch that was undone goes to the next one.
            let moved = |(cohort, _): (u32, u32), node: &Node| {
                node.planned && self.cohorts.get_index_of(&self.traits(node)) != Some(cohort as usize)
            };
            if let Some(seat) = self.seats[id].filter(|seat| node.is_none_or(|node| moved(*seat, node))) {
                self.cohorts[seat.0 as usize].index.remove(seat.1);
                self.seats[id] = self.seats[id].filter(|_| id.index() < model.given_nodes);
            }
            let Some(node) = node else { continue };
            let (cohort, place) = self.seats[id].unwrap_or_else(|| self.enrol(model, id));
            let index = &mut self.cohorts[cohort as usize].index;
            let order = index
                .order(place)
                .filter(|order| (order >> 63 == 0) == node.initialized)
                .unwrap_or_else(|| order(model, id));
            let room = match node.withheld.is_zero() {
                true => Room::left(&node.allocatable, &node.used),
                false => Room::left(&node.allocatable, &node.used.plus(&node.withheld)),
            };
            index.set(place, order, room);
        }
    }

    fn traits(&self, node: &Node) -> Traits {
        (node.taints, self.keys.iter().map(|key| node.labels.get(*key)).collect())
    }

    fn enrol(&mut self, model: &Model, id: NodeId) -> (u32, u32) {
        if self.keys.is_empty() {
            let asked = model.terms.iter().flat_map(|term| term.iter()).map(|requirement| requirement.key);
            let mut keys: Vec<Key> =
                asked.filter(|key| !key.names_a_node() && model.symbols.values(*key).len() <= MOST_VALUES).collect();
            keys.push(Key::ZONE);
            keys.sort_unstable();
            keys.dedup();
            self.keys = keys;
        }
        let entry = self.cohorts.entry(self.traits(&model.nodes[id]));
        let number = entry.index() as u32;
        let members = &mut entry.or_default().members;
        members.push(id);
        *self.seats[id].insert((number, members.len() as u32 - 1))
    }

    /// Forgets who refused whom.
    pub fn forgive(&mut self) {
        self.cohorts.values_mut().for_each(|cohort| cohort.index.forgive());
    }

    /// A node's place in the order in which nodes are tried, if it has this much room.
    pub fn turn(&self, node: NodeId, need: &Room) -> Option<u64> {
        let (cohort, place) = (*self.seats.get(node.index())?)?;
        self.cohorts[cohort as usize].index.turn(place, need)
    }

    /// The first node with room that takes the pod.
    pub fn find(
        &mut self,
        model: &Model,
        want: &Want,
        mut ask: impl FnMut(NodeId) -> Verdict<NodeId>,
    ) -> Option<NodeId> {
        let mut best: Option<(u64, NodeId)> = None;
        for (traits, Cohort { index, members }) in &mut self.cohorts {
            if index.could_hold(&want.room) && admits(model, &self.keys, traits, want) {
                let before = best.map_or(u64::MAX, |best| best.0);
                best =
                    index.find(&want.room, before, || want.kind(model), |place| ask(members[place as usize])).or(best);
            }
        }
        best.map(|best| best.1)
    }
}

/// Initialized nodes come first, then names decide. The given nodes are sorted by name already.
fn order(model: &Model, id: NodeId) -> u64 {
    let node = &model.nodes[id];
    let rank = match id.index() < model.given_nodes {
        true => 2 * id.index() + 1,
        false => 2 * model.nodes[..model.given_nodes].partition_point(|given| given.name() < node.name()),
    };
    u64::from(!node.initialized) << 63 | (rank as u64) << 32 | u64::from(id.0)
}

/// Whether nothing that a cohort's nodes share rules the pod out.
fn admits(model: &Model, keys: &[Key], (taints, values): &Traits, want: &Want) -> bool {
    let value_of = |key: Key| {
        let value = values[keys.iter().position(|known| *known == key)?];
        // What lingers on a node can stand in for a label that it lacks.
        (value.is_some() || !model.quirks.requirements_linger).then_some(value)
    };
    let meets = |term: &TermId| {
        model.terms[*term].iter().all(|it| value_of(it.key).is_none_or(|value| it.admits(value, &model.symbols)))
    };
    let reaches = |claim: &_| {
        let terms = model.reach(*claim);
        model.storage.claims[*claim].binding == Binding::Unbound || terms.is_empty() || terms.iter().any(meets)
    };
    want.needs.check_taints(model, *taints).is_ok()
        && meets(&want.term)
        && want
            .needs
            .gates
            .iter()
            .all(|gate| value_of(gate.key).is_none_or(|value| gate.check(model, value.map(Domain::Value)).is_ok()))
        && model.pods[want.needs.pod].profile.claims.iter().all(reaches)
}
