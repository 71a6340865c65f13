//! Hosts in the order in which they are tried, searchable by free room.
//!
//! A treap whose subtrees know their most room and which kinds of pod they have all refused, so that a search skips
//! full hosts, and asks a host that keeps refusing only once.

use super::room::Room;
use crate::HashMap;

/// A host's answer to a pod.
pub enum Verdict<T> {
    Takes(T),
    Refuses,
    /// It will refuse every pod of this kind for the rest of the pass.
    RefusesKind,
}

const NIL: u32 = u32::MAX;
/// How many refusals a kind of pod must collect before they are worth remembering.
const WORTH_REMEMBERING: u32 = 64;

#[derive(Clone, Copy, Debug)]
struct Entry {
    most: Room,
    room: Room,
    order: u64,
    refused: u64,
    all_refused: u64,
    children: [u32; 2],
    listed: bool,
}

#[derive(Clone, Debug)]
pub struct HostIndex {
    entries: Vec<Entry>,
    root: u32,
    /// For each kind of pod, its refusals so far, and its bit once it has one.
    kinds: HashMap<u64, (u32, u64)>,
    bits_given: u32,
}

struct Query<'a, T, Ask> {
    need: &'a Room,
    before: u64,
    bit: u64,
    refusals: u32,
    ask: Ask,
    found: Option<(u64, T)>,
}

impl Default for HostIndex {
    fn default() -> Self {
        Self { entries: Vec::new(), root: NIL, kinds: HashMap::default(), bits_given: 0 }
    }
}

fn priority(id: u32) -> u64 {
    let mixed = (u64::from(id) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

impl HostIndex {
    /// Whether some host may have this much room.
    #[inline]
    pub fn could_hold(&self, need: &Room) -> bool {
        self.entries.get(self.root as usize).is_some_and(|root| root.most.holds(need))
    }

    /// A host's place in the order, if it is listed.
    pub fn order(&self, id: u32) -> Option<u64> {
        self.entries.get(id as usize).filter(|entry| entry.listed).map(|entry| entry.order)
    }

    /// A host's place in the order, if it is listed and has this much room.
    pub fn turn(&self, id: u32, need: &Room) -> Option<u64> {
        self.order(id).filter(|_| self.entries[id as usize].room.holds(need))
    }

    /// Lists a host, or updates it. Orders must be distinct.
    pub fn set(&mut self, id: u32, order: u64, room: Room) {
        if self.order(id) == Some(order) {
            if std::mem::replace(&mut self.entries[id as usize].room, room) != room {
                self.refresh_path(self.root, order);
            }
            return;
        }
        self.remove(id);
        let refused = self.entries.get(id as usize).map_or(0, |entry| entry.refused);
        let entry = Entry { most: room, room, order, refused, all_refused: refused, children: [NIL; 2], listed: true };
        if self.entries.len() <= id as usize {
            self.entries.resize(id as usize + 1, Entry { listed: false, ..entry });
        }
        self.entries[id as usize] = entry;
        self.root = self.insert(self.root, id);
    }

    pub fn remove(&mut self, id: u32) {
        if let Some(order) = self.order(id) {
            self.root = self.delete(self.root, order);
            self.entries[id as usize].listed = false;
        }
    }

    /// The first host with room, ahead of `before` in the order, that takes the pod. Gives its order and its answer.
    /// Pods of one `kind` are refused alike.
    pub fn find<T>(
        &mut self,
        need: &Room,
        before: u64,
        kind: impl Fn() -> u64,
        ask: impl FnMut(u32) -> Verdict<T>,
    ) -> Option<(u64, T)> {
        let bit = (self.bits_given > 0).then(|| self.kinds.get(&kind())).flatten().map_or(0, |known| known.1);
        let mut query = Query { need, before, bit, refusals: 0, ask, found: None };
        self.search(self.root, &mut query);
        if bit == 0 && query.refusals > 4 {
            self.note_refusals(kind(), query.refusals);
        }
        query.found
    }

    /// Forgets who refused whom, as is due whenever a host gains room or loses a pod.
    pub fn forgive(&mut self) {
        self.kinds.clear();
        if std::mem::take(&mut self.bits_given) > 0 {
            self.entries.iter_mut().for_each(|entry| (entry.refused, entry.all_refused) = (0, 0));
        }
    }

    fn note_refusals(&mut self, kind: u64, refusals: u32) {
        let total = self.kinds.get(&kind).map_or(0, |known| known.0) + refusals;
        // Clearing the bits costs a sweep of the hosts, so a kind must first have wasted a fair part of one.
        let earned = total >= WORTH_REMEMBERING.max(self.entries.len() as u32 / 16);
        if earned && self.bits_given == u64::BITS {
            self.forgive();
        }
        self.kinds.insert(kind, (total, u64::from(earned) << (self.bits_given % u64::BITS)));
        self.bits_given += u32::from(earned);
    }

    /// Returns whether the search is over.
    fn search<T>(&mut self, at: u32, query: &mut Query<T, impl FnMut(u32) -> Verdict<T>>) -> bool {
        let worth_entering = |entry: &&Entry| entry.all_refused & query.bit == 0 && entry.most.holds(query.need);
        let Some(&Entry { children: [left, right], .. }) = self.entries.get(at as usize).filter(worth_entering) else {
            return false;
        };
        let over = self.search(left, query) || self.ask(at, query) || self.search(right, query);
        if query.bit != 0 {
            self.refresh(at);
        }
        over
    }

    fn ask<T>(&mut self, at: u32, query: &mut Query<T, impl FnMut(u32) -> Verdict<T>>) -> bool {
        let entry = &mut self.entries[at as usize];
        if entry.order < query.before && entry.refused & query.bit == 0 && entry.room.holds(query.need) {
            match (query.ask)(at) {
                Verdict::Takes(answer) => query.found = Some((entry.order, answer)),
                Verdict::Refuses => {}
                Verdict::RefusesKind => {
                    (entry.refused, query.refusals) = (entry.refused | query.bit, query.refusals + 1)
                }
            }
        }
        query.found.is_some() || entry.order >= query.before
    }

    /// Sums up a subtree from its children. Returns whether that changed anything.
    #[inline]
    fn refresh(&mut self, at: u32) -> bool {
        let entry = &self.entries[at as usize];
        // A full host takes nobody, so it must not stand between hosts that have all refused.
        let (mut most, mut all_refused) = (entry.room, if entry.room.is_none() { u64::MAX } else { entry.refused });
        for child in entry.children {
            if let Some(child) = self.entries.get(child as usize) {
                (most, all_refused) = (most.max(child.most), all_refused & child.all_refused);
            }
        }
        let entry = &mut self.entries[at as usize];
        let same = most.holds(&entry.most) & entry.most.holds(&most) & (all_refused == entry.all_refused);
        (entry.most, entry.all_refused) = (most, all_refused);
        !same
    }

    fn refresh_path(&mut self, at: u32, order: u64) -> bool {
        let entry = &self.entries[at as usize];
        (entry.order == order || self.refresh_path(entry.children[usize::from(order > entry.order)], order))
            && self.refresh(at)
    }

    fn insert(&mut self, at: u32, id: u32) -> u32 {
        if at == NIL {
            return id;
        }
        let side = usize::from(self.entries[id as usize].order > self.entries[at as usize].order);
        let child = self.insert(self.entries[at as usize].children[side], id);
        if child != id || priority(child) < priority(at) {
            return self.attach(at, side, child);
        }
        let lowered = self.attach(at, side, self.entries[child as usize].children[1 - side]);
        self.attach(child, 1 - side, lowered)
    }

    fn delete(&mut self, at: u32, order: u64) -> u32 {
        let Entry { order: here, children, .. } = self.entries[at as usize];
        if here == order {
            return self.join(children[0], children[1]);
        }
        let side = usize::from(order > here);
        let child = self.delete(children[side], order);
        self.attach(at, side, child)
    }

    fn join(&mut self, left: u32, right: u32) -> u32 {
        if left == NIL || right == NIL {
            left.min(right)
        } else if priority(left) > priority(right) {
            let rest = self.join(self.entries[left as usize].children[1], right);
            self.attach(left, 1, rest)
        } else {
            let rest = self.join(left, self.entries[right as usize].children[0]);
            self.attach(right, 0, rest)
        }
    }

    fn attach(&mut self, parent: u32, side: usize, child: u32) -> u32 {
        self.entries[parent as usize].children[side] = child;
        self.refresh(parent);
        parent
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::model::{Amounts, CPU, MEMORY};

    #[test]
    fn finds_what_a_scan_finds() {
        let mut rng = StdRng::seed_from_u64(1);
        let (mut index, mut hosts) = (HostIndex::default(), vec![None::<(u64, Room)>; 300]);
        let room = |rng: &mut StdRng| {
            let mut amounts = Amounts::default();
            amounts.bump(CPU, rng.random_range(0..9) * 1000);
            amounts.bump(MEMORY, rng.random_range(0..9) << 31);
            Room::of(&amounts)
        };
        for _ in 0..5000 {
            let id = rng.random_range(0..hosts.len());
            hosts[id] = rng.random_bool(0.9).then(|| (rng.random_range(0..3) * 1000 + id as u64, room(&mut rng)));
            match hosts[id] {
                Some((order, room)) => index.set(id as u32, order, room),
                None => index.remove(id as u32),
            }
            let (need, kind) = (room(&mut rng), rng.random_range(20..100));
            let takes = |id: u32| u64::from(id) % kind == 0;
            let found = index.find(
                &need,
                u64::MAX,
                || kind,
                |id| if takes(id) { Verdict::Takes(id) } else { Verdict::RefusesKind },
            );
            let listed = (0..).zip(&hosts).filter_map(|(id, host)| Some((id, (*host)?)));
            let scanned = listed.filter(|(id, host)| takes(*id) && host.1.holds(&need)).min_by_key(|(_, host)| host.0);
            assert_eq!(found, scanned.map(|(id, host)| (host.0, id)));
        }
    }
}
