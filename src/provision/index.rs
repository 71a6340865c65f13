//! Hosts in the order in which they are tried, searchable by free room.
//!
//! A treap whose subtrees know their most room and which kinds of pod they have all refused, so that a search skips
//! full hosts, and asks a host that keeps refusing only once.

use crate::{
    HashMap,
    model::{Amounts, CPU, MEMORY, PODS},
};

/// Room in cpu, memory and the first two other dimensions. The rest are left to the exact check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room([i64; 4]);

const LANES: [usize; 4] = [CPU, MEMORY, PODS + 1, PODS + 2];

impl Room {
    pub const NONE: Self = Self([-1; 4]);

    pub fn needed_by(requests: &Amounts) -> Self {
        Self(LANES.map(|dimension| requests.get(dimension)))
    }

    /// What is left of `total`, which is none if anything is overdrawn or no pod slot is free.
    pub fn left(total: &Amounts, used: &Amounts) -> Self {
        let usable = used.get(PODS) < total.get(PODS) && used.fits(total);
        if usable { Self(LANES.map(|dimension| total.get(dimension) - used.get(dimension))) } else { Self::NONE }
    }

    pub fn max(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane].max(other.0[lane])))
    }

    pub fn cap_cpu(&mut self, most: i64) {
        self.0[0] = self.0[0].min(most);
    }

    fn holds(&self, need: &Self) -> bool {
        (0..4).fold(true, |holds, lane| holds & (self.0[lane] >= need.0[lane]))
    }
}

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
    pub fn is_empty(&self) -> bool {
        self.root == NIL
    }

    /// Whether there are enough hosts for remembering refusals to pay.
    pub fn is_large(&self) -> bool {
        self.entries.len() > WORTH_REMEMBERING as usize
    }

    /// A host's place in the order, if it is listed.
    pub fn order(&self, id: u32) -> Option<u64> {
        self.entries.get(id as usize).filter(|entry| entry.listed).map(|entry| entry.order)
    }

    /// Whether a listed host is worth asking.
    pub fn has_room(&self, id: u32, need: &Room) -> bool {
        self.entries[id as usize].room.holds(need)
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

    /// The first host with room that takes the pod. Pods of one `kind` are refused alike.
    pub fn find<T>(&mut self, need: &Room, kind: Option<u64>, mut ask: impl FnMut(u32) -> Verdict<T>) -> Option<T> {
        let bit = kind.and_then(|kind| self.kinds.get(&kind)).map_or(0, |known| known.1);
        let mut refusals = 0;
        let found = self.search(self.root, need, bit, &mut refusals, &mut ask);
        if let Some(kind) = kind.filter(|_| bit == 0 && refusals > 4) {
            self.note_refusals(kind, refusals);
        }
        found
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

    fn search<T>(
        &mut self,
        at: u32,
        need: &Room,
        bit: u64,
        refusals: &mut u32,
        ask: &mut impl FnMut(u32) -> Verdict<T>,
    ) -> Option<T> {
        let entry =
            self.entries.get(at as usize).filter(|entry| entry.all_refused & bit == 0 && entry.most.holds(need))?;
        let ([left, right], worth_asking) = (entry.children, entry.refused & bit == 0 && entry.room.holds(need));
        let mut found = self.search(left, need, bit, refusals, ask);
        if found.is_none() && worth_asking {
            match ask(at) {
                Verdict::Takes(answer) => found = Some(answer),
                Verdict::Refuses => {}
                Verdict::RefusesKind => {
                    self.entries[at as usize].refused |= bit;
                    *refusals += 1;
                }
            }
        }
        let found = found.or_else(|| self.search(right, need, bit, refusals, ask));
        if bit != 0 {
            self.refresh(at);
        }
        found
    }

    fn refresh(&mut self, at: u32) {
        let entry = &self.entries[at as usize];
        // A full host takes nobody, so it must not stand between hosts that have all refused.
        let (mut most, mut all_refused) = (entry.room, if entry.room == Room::NONE { u64::MAX } else { entry.refused });
        for child in entry.children.iter().filter_map(|child| self.entries.get(*child as usize)) {
            (most, all_refused) = (most.max(child.most), all_refused & child.all_refused);
        }
        let entry = &mut self.entries[at as usize];
        (entry.most, entry.all_refused) = (most, all_refused);
    }

    fn refresh_path(&mut self, at: u32, order: u64) {
        let entry = &self.entries[at as usize];
        if entry.order != order {
            self.refresh_path(entry.children[usize::from(order > entry.order)], order);
        }
        self.refresh(at);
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

    #[test]
    fn finds_what_a_scan_finds() {
        let mut rng = StdRng::seed_from_u64(1);
        let (mut index, mut hosts) = (HostIndex::default(), vec![None::<(u64, Room)>; 300]);
        let room = |rng: &mut StdRng| Room([rng.random_range(0..9), rng.random_range(0..9), 0, 0]);
        for _ in 0..5000 {
            let id = rng.random_range(0..hosts.len());
            hosts[id] = rng.random_bool(0.9).then(|| (rng.random_range(0..3) * 1000 + id as u64, room(&mut rng)));
            match hosts[id] {
                Some((order, room)) => index.set(id as u32, order, room),
                None => index.remove(id as u32),
            }
            let (need, kind) = (room(&mut rng), rng.random_range(20..100));
            let takes = |id: u32| u64::from(id) % kind == 0;
            let found =
                index.find(&need, Some(kind), |id| if takes(id) { Verdict::Takes(id) } else { Verdict::RefusesKind });
            let listed = (0..).zip(&hosts).filter_map(|(id, host)| Some((id, (*host)?)));
            let scanned = listed.filter(|(id, host)| takes(*id) && host.1.holds(&need)).min_by_key(|(_, host)| host.0);
            assert_eq!(found, scanned.map(|(id, _)| id));
        }
    }
}
