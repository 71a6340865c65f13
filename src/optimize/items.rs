//! From pods in their seats to items that can be repacked without breaking a rule.
//!
//! A pod that counts in a spread or an affinity stays in its domains, and keeps its turn. Every count above the level of
//! a host then goes as it did, and what is left to watch is who shares a host.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;

use super::{
    access::{Access, include},
    seat::Seat,
};
use crate::{
    HashMap, IndexMap, IndexSet,
    model::{
        Amounts, Binding, ConstraintKind, DaemonId, DiskId, Domain, FilterId, HostPort, Key, Model, NodeId, PodId,
        Profile, PvcId, Requirement, Sharing, Step, TallyId, TermId, Terms, ids_of,
    },
    rules::{Gate, resources, topology},
};

/// A pod, or pods that must share a host.
#[derive(Clone, Debug)]
pub struct Bundle {
    /// Each with its turn.
    pub pods: SmallVec<[(u32, PodId); 1]>,
    /// Where it sits.
    pub node: NodeId,
    pub need: Amounts,
    pub access: usize,
    pub company: Company,
}

/// How a bundle bears on the others on its host.
#[derive(Clone, Debug, Default)]
pub struct Company {
    /// The tallies of hosts that it counts in, and from which turn.
    pub marks: Vec<(TallyId, u32)>,
    pub caps: Vec<Cap>,
    pub ports: Vec<HostPort>,
    pub held: Vec<(HostPort, PodId)>,
}

/// The most pods of a tally that may be on the host before a turn.
#[derive(Clone, Copy, Debug)]
pub struct Cap {
    pub tally: TallyId,
    pub turn: u32,
    pub most: i64,
}

/// What makes pods share a host.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tie {
    Affinity(TallyId),
    Disk(DiskId),
}

/// Reads a model in which every pod is in its seat.
pub struct Bundler<'a> {
    model: &'a Model,
    seats: &'a [Seat],
    /// The claims that had no volume before the pods sat down.
    unbound: &'a FixedBitSet,
    /// Whether the pods will be placed in the order of their seats.
    ordered: bool,
    /// The tallies that some pod reads, and those of them that draw it to a host.
    watched: FixedBitSet,
    attracting: FixedBitSet,
}

pub fn unbound_claims(model: &Model) -> FixedBitSet {
    model.storage.claims.iter().positions(|claim| claim.binding == Binding::Unbound).collect()
}

impl<'a> Bundler<'a> {
    pub fn new(model: &'a Model, seats: &'a [Seat], unbound: &'a FixedBitSet, ordered: bool) -> Self {
        let mut bundler =
            Self { model, seats, unbound, ordered, watched: FixedBitSet::new(), attracting: FixedBitSet::new() };
        for gate in seats.iter().flat_map(|seat| bundler.gates(seat)).collect_vec() {
            bundler.watched.grow_and_insert(gate.tally.index());
            if gate.kind == ConstraintKind::Affinity && gate.key == Key::HOSTNAME {
                bundler.attracting.grow_and_insert(gate.tally.index());
            }
        }
        bundler
    }

    /// `first_new` is the id of the first node that is not running yet.
    pub fn bundles(&self, first_new: usize) -> (Vec<Bundle>, Vec<Access>) {
        let mut accesses = IndexSet::default();
        let bundle = |turns: SmallVec<[u32; 1]>| {
            let node = self.seats[turns[0] as usize].node;
            let pods = turns.iter().map(|turn| (*turn, self.seats[*turn as usize].pod)).collect();
            let mut bundle = Bundle { pods, node, need: Amounts::default(), access: 0, company: Company::default() };
            let mut access = Access::default();
            for turn in turns {
                let seat = &self.seats[turn as usize];
                bundle.need.add(&resources::footprint(self.model, self.profile(seat), None));
                self.ask_of_node(seat, &mut access);
                self.keep_domains(seat, &mut access);
                self.mind_company(seat, turn, &mut bundle.company, &mut access);
            }
            if node.index() < first_new && self.is_anchored(&bundle) {
                access.pins.push(Requirement::exactly(Key::NAME, self.model.nodes[node].labels.get(Key::NAME)));
            }
            Bundle { access: accesses.insert_full(access).0, ..bundle }
        };
        (self.groups().map(bundle).collect(), accesses.into_iter().collect())
    }

    fn profile(&self, seat: &Seat) -> &'a Profile {
        &self.model.pods[seat.pod].profile
    }

    fn step(&self, seat: &Seat) -> &'a Step {
        &self.model.classes[self.profile(seat).class].steps[seat.step]
    }

    fn gates(&self, seat: &Seat) -> impl Iterator<Item = Gate> + use<'a> {
        let (model, profile) = (self.model, self.profile(seat));
        let own = self.step(seat).topology.iter().map(move |constraint| Gate::new(model, profile, constraint, &[]));
        own.chain(topology::repulsions(model, profile, |_| false))
    }

    fn counted_in(&self, pod: PodId) -> impl Iterator<Item = TallyId> {
        self.model.tallies_of(&self.model.pods[pod].profile).filter(|tally| self.watched.contains(tally.index()))
    }

    fn ties(&self, seat: &Seat) -> impl Iterator<Item = Tie> {
        let sought =
            self.step(seat).topology.iter().filter(|it| it.kind == ConstraintKind::Affinity).map(|it| it.tally);
        let affinities =
            sought.chain(self.counted_in(seat.pod)).filter(|tally| self.attracting.contains(tally.index()));
        let claims = self.profile(seat).claims.iter().map(|claim| &self.model.storage.claims[*claim]);
        let disks = claims.filter(|claim| claim.users > 1 && claim.sharing == Sharing::OneNode);
        affinities.map(Tie::Affinity).chain(disks.map(|claim| Tie::Disk(claim.disk)))
    }

    /// The turns of the pods that must stay together.
    fn groups(&self) -> impl Iterator<Item = SmallVec<[u32; 1]>> {
        let (mut together, mut first) = (UnionFind::<u32>::new(self.seats.len()), HashMap::default());
        for (turn, seat) in (0..).zip(self.seats) {
            for tie in self.ties(seat) {
                together.union(turn, *first.entry((seat.node, tie)).or_insert(turn));
            }
        }
        let mut groups = IndexMap::<u32, SmallVec<[u32; 1]>>::default();
        (0..).zip(together.into_labeling()).for_each(|(turn, group)| groups.entry(group).or_default().push(turn));
        groups.into_values()
    }

    /// Whether a bundle may be tied to a pod that is not in it.
    fn is_anchored(&self, bundle: &Bundle) -> bool {
        let ties = bundle.pods.iter().flat_map(|(turn, _)| self.ties(&self.seats[*turn as usize]).unique());
        let inside = |tally| bundle.pods.iter().filter(|(_, pod)| self.counted_in(*pod).contains(&tally)).count();
        ties.counts().into_iter().any(|(tie, pods)| match tie {
            Tie::Affinity(tally) => {
                self.model.topology.tallies[tally].count(Domain::Host(bundle.node)) as usize > inside(tally)
            }
            Tie::Disk(disk) => self.model.storage.disks[disk].pods as usize > pods,
        })
    }

    fn ask_of_node(&self, seat: &Seat, access: &mut Access) {
        let (profile, step) = (self.profile(seat), self.step(seat));
        let class = &self.model.classes[profile.class];
        let rung = class.steps.iter().filter(|other| other.relaxed == step.relaxed).map(|other| other.term).collect();
        for terms in std::iter::once(rung).chain(profile.claims.iter().map(|claim| self.reach(*claim))) {
            if !terms.is_empty() && !terms.contains(&TermId::ANY) {
                include(&mut access.terms, terms);
            }
        }
        if !access.tolerations.contains(&(class.tolerations, step.soft_taints)) {
            access.tolerations.push((class.tolerations, step.soft_taints));
        }
        access.ports.extend(class.ports.iter().cloned());
        access.lightest = access.lightest.max(seat.weight.unwrap_or(0));
    }

    /// A new volume goes wherever its only pod does. Any other stays where it is.
    fn reach(&self, id: PvcId) -> Terms {
        let storage = &self.model.storage;
        let claim = &storage.claims[id];
        let follows =
            self.unbound.contains(id.index()) && claim.users <= 1 && matches!(claim.binding, Binding::Provisioned(_));
        claim
            .class
            .filter(|_| follows)
            .map_or_else(|| self.model.reach(id).into(), |it| storage.classes[it].allowed.clone())
    }

    fn keep_domains(&self, seat: &Seat, access: &mut Access) {
        let (model, node) = (self.model, &self.model.nodes[seat.node]);
        let read = self.gates(seat).map(|gate| (gate.key, FilterId::ALL_NODES));
        let counted =
            self.counted_in(seat.pod).map(|it| (model.topology.tallies[it].key, model.topology.tallies[it].filter));
        for (key, filter) in read.chain(counted).filter(|(key, _)| *key != Key::HOSTNAME) {
            include(&mut access.pins, Requirement::exactly(key, node.labels.get(key)));
            if filter != FilterId::ALL_NODES {
                include(&mut access.filters, (filter, model.passes(node, filter)));
            }
        }
    }

    fn mind_company(&self, seat: &Seat, turn: u32, company: &mut Company, access: &mut Access) {
        let model = self.model;
        let of_hosts = |tally: &TallyId| model.topology.tallies[*tally].key == Key::HOSTNAME;
        let marks: SmallVec<[TallyId; 2]> = self.counted_in(seat.pod).filter(of_hosts).collect();
        company.marks.extend(marks.iter().map(|tally| (*tally, turn)));
        for gate in self.gates(seat).filter(|gate| gate.key == Key::HOSTNAME) {
            let (tally, attracts) = (gate.tally, gate.kind == ConstraintKind::Affinity);
            company.caps.extend((!attracts).then(|| match self.ordered {
                true => Cap { tally, turn, most: gate.most },
                false => Cap { tally, turn: u32::MAX, most: gate.most + i64::from(marks.contains(&tally)) },
            }));
            for daemon in ids_of::<DaemonId, _>(&model.daemons) {
                let counts = model.tallies_of(&model.daemons[daemon].profile).contains(&tally);
                if counts && (!attracts || model.runs_on(daemon, &model.nodes[seat.node])) {
                    include(&mut access.daemons, (daemon, attracts));
                }
            }
        }
        for port in &model.classes[self.profile(seat).class].ports {
            company.ports.push(port.clone());
            company.held.push((port.clone(), seat.pod));
        }
    }
}
