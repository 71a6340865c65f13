//! The nodes worth buying: of those that the same pods may use, the ones that no other beats in price and room.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use smallvec::SmallVec;

use super::{
    access::Access,
    lines::Line,
    relaxation::Seller,
    size::{Lanes, Size},
};
use crate::{
    IndexMap,
    api::Money,
    model::{Amounts, Launch, Model, NodeId, Offering, OfferingSet, PoolId, Shapes},
};

/// What a node uses up: for each limit or reservation, its position among the [`quotas`] and the amount.
pub type Charges = SmallVec<[(usize, i128); 1]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    New { line: usize, offering: usize },
    Running(NodeId),
}

/// A node that pods can go on.
#[derive(Clone, Debug)]
pub struct Offer {
    pub source: Source,
    /// What going without it saves.
    pub cost: Money,
    pub room: Size,
    /// The accesses that may use it.
    pub serves: FixedBitSet,
    /// Its pool's.
    pub weight: u32,
    pub charges: Charges,
}

impl Offer {
    pub fn running(model: &Model, node: NodeId, lanes: &Lanes, accesses: &[Access]) -> Self {
        let host = &model.nodes[node];
        let serves = accesses.iter().positions(|access| access.admits(model, host)).collect();
        let (cost, room, charges) = (Money::ZERO, lanes.size(&host.free()), Charges::new());
        Self { source: Source::Running(node), cost, room, serves, weight: u32::MAX, charges }
    }

    pub fn seller(&self) -> Seller {
        Seller {
            cost: self.cost.dollars(),
            room: self.room,
            largest: self.room,
            once: false,
            serves: self.serves.clone(),
        }
    }

    fn beats(&self, other: &Self) -> bool {
        let thriftier = |(own, theirs): (&(usize, i128), &(usize, i128))| own.0 == theirs.0 && own.1 <= theirs.1;
        self.cost <= other.cost
            && other.room.fits(&self.room)
            && self.charges.len() <= other.charges.len()
            && self.charges.iter().zip(&other.charges).all(thriftier)
    }
}

/// A reservation is paid for whether or not it is used, so a node in one adds next to nothing.
pub fn added_cost(offering: &Offering) -> Money {
    if offering.reservation.is_some() { offering.price.min(offering.cost) } else { offering.cost }
}

/// What is left of each reservation, then of each pool's limits.
pub fn quotas(model: &Model) -> Vec<i128> {
    let limits = model.pools.iter().flat_map(|pool| &pool.limits).map(|limit| limit.left().milli());
    model.reservations.values().map(|reservation| reservation.left.into()).chain(limits).collect()
}

pub fn charges(model: &Model, pool: PoolId, offering: &Offering) -> Charges {
    let first = model.reservations.len() + model.pools[..pool.index()].iter().map(|it| it.limits.len()).sum::<usize>();
    let limits = model.pools[pool].limits.iter().map(|limit| limit.by_type[offering.instance_type as usize].milli());
    (first..).zip(limits).chain(offering.reservation.map(|reservation| (reservation.index(), 1))).collect()
}

/// Everything that can be launched, and who may use it.
#[derive(Debug)]
pub struct Market {
    pub lines: Vec<Line>,
    /// For each line, the offerings that each access may use.
    open: Vec<Vec<OfferingSet>>,
    /// For each line, the room in each cell of its layout. More than all pods need together is of no use.
    rooms: Vec<Vec<Size>>,
}

impl Market {
    pub fn new(
        model: &Model,
        shapes: &mut Shapes,
        lines: Vec<Line>,
        accesses: &[Access],
        room: impl Fn(&Amounts) -> Size,
    ) -> Self {
        let open = |line: &Line| accesses.iter().map(|access| line.open_to(model, shapes, access)).collect();
        let rooms = |line: &Line| line.layout.cells.iter().map(|cell| room(&cell.room)).collect();
        Self { open: lines.iter().map(open).collect(), rooms: lines.iter().map(rooms).collect(), lines }
    }

    fn room(&self, line: usize, offering: usize) -> &Size {
        &self.rooms[line][self.lines[line].layout.cell_of[offering] as usize]
    }

    pub fn launch(&self, line: usize, offering: usize) -> Launch {
        Launch { pool: self.lines[line].pool, offering, labels: self.lines[line].labels.clone() }
    }

    pub fn offer(&self, model: &Model, line: usize, offering: usize) -> Offer {
        let serves = self.open[line].iter().positions(|open| open.contains(offering)).collect();
        Offer { serves, ..self.unserved(model, line, offering) }
    }

    fn unserved(&self, model: &Model, line: usize, index: usize) -> Offer {
        let pool = self.lines[line].pool;
        let offering = &model.menu_of(pool).offerings[index];
        Offer {
            source: Source::New { line, offering: index },
            cost: added_cost(offering),
            room: *self.room(line, index),
            serves: FixedBitSet::new(),
            weight: model.pools[pool].weight(),
            charges: charges(model, pool, offering),
        }
    }

    /// The offers that no other beats once `adjust` has had its say, the cheapest first.
    pub fn best_offers(&self, model: &Model, adjust: impl Fn(&mut Offer)) -> Vec<Offer> {
        let mut best = Vec::new();
        for line in 0..self.lines.len() {
            for rivals in self.rivals(line) {
                let mut offers = rivals.into_iter().map(|it| (self.unserved(model, line, it), it)).collect_vec();
                offers.iter_mut().for_each(|(offer, _)| adjust(offer));
                offers.sort_by(|(a, _), (b, _)| a.cost.cmp(&b.cost).then_with(|| b.room.bits().cmp(&a.room.bits())));
                let first = best.len();
                for (offer, offering) in offers {
                    if !best[first..].iter().rev().any(|kept: &Offer| kept.beats(&offer)) {
                        best.push(Offer { serves: self.offer(model, line, offering).serves, ..offer });
                    }
                }
            }
        }
        best.sort_by_key(|offer| offer.cost);
        best
    }

    /// A line's offerings that some pod may use, grouped by which pods those are.
    fn rivals(&self, line: usize) -> impl Iterator<Item = Vec<usize>> {
        let (mut group_of, mut groups) = (vec![0; self.lines[line].offerings.len()], 1);
        for open in self.open[line].iter().unique() {
            let mut split = vec![0; groups];
            for offering in open.ones() {
                let into = &mut split[group_of[offering]];
                if *into == 0 {
                    (*into, groups) = (groups, groups + 1);
                }
                group_of[offering] = *into;
            }
        }
        let mut rivals = IndexMap::<usize, Vec<usize>>::default();
        let used = group_of.into_iter().enumerate().filter(|(_, group)| *group > 0);
        used.for_each(|(offering, group)| rivals.entry(group).or_default().push(offering));
        rivals.into_values()
    }

    /// Whether a NodeClaim for this load would have as many types to choose from as `minValues` asks.
    pub fn is_flexible(&self, model: &Model, line: usize, load: &Size, accesses: impl Iterator<Item = usize>) -> bool {
        let Line { pool, offerings, .. } = &self.lines[line];
        let min_values = &model.pools[*pool].min_values;
        if min_values.is_empty() {
            return true;
        }
        let mut open = offerings.clone();
        accesses.dedup().for_each(|access| open &= self.open[line].get(access).unwrap_or(&OfferingSet::new()));
        min_values.iter().all(|&(key, least)| {
            let holding = open.ones().filter(|offering| load.fits(self.room(line, *offering)));
            holding.filter_map(model.menu_of(*pool).label(key)).dedup().unique().take(least as usize).count()
                == least as usize
        })
    }

    /// Cuts an offer's room down to what `minValues` lets be used.
    pub fn trim(&self, model: &Model, offer: &mut Offer) {
        let Source::New { line, .. } = offer.source else { return };
        let whole = offer.room;
        let part = |percent: u32| Size(whole.times(f64::from(percent) / 100.0).0.map(f64::floor));
        let is_flexible = |percent: &u32| self.is_flexible(model, line, &part(*percent), std::iter::empty());
        if !is_flexible(&100) {
            offer.room = part((1..100).collect_vec().partition_point(is_flexible) as u32);
        }
    }
}
