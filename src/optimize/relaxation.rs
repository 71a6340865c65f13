//! The packing problem with pods that can be poured: a linear program, solved by column generation.
//!
//! Its answer is a rate for each resource of each seller, such that a full node is worth no more than it costs. A pod's
//! value is the least that any seller would charge for it. No packing can cost less than the values add up to, and that
//! holds for any such rates, so neither grouping pods nor rounding in the solver can make it false.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{
    simplex::{Row, Simplex},
    size::{LANES, Size},
};
use crate::IndexMap;

/// Pods are grouped until the program has no more rows than this.
const MOST_LOTS: usize = 160;
const PIVOTS_PER_ROW: usize = 60;
/// A column must be worth this much more than it costs to be brought in.
pub const WORTHWHILE: f64 = 1e-7;

/// Pods that are alike.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub size: Size,
    pub access: usize,
    pub count: f64,
}

/// Room for sale, in dollars.
#[derive(Clone, Debug)]
pub struct Seller {
    pub cost: f64,
    pub room: Size,
    /// No larger pod fits.
    pub largest: Size,
    /// Set if it can be had only once.
    pub once: bool,
    /// The accesses that may use it.
    pub serves: FixedBitSet,
}

impl Seller {
    pub fn takes(&self, access: usize, size: &Size) -> bool {
        self.serves.contains(access) && size.fits(&self.largest)
    }
}

/// The solution.
#[derive(Clone, Debug)]
pub struct Rates {
    /// For each seller, what a unit of each resource costs.
    per_unit: Vec<Size>,
    /// For each seller, the most value that a dollar buys from it. That is one for the best.
    pub yields: Vec<f64>,
    /// What the sellers that can be had only once are worth beyond their cost.
    pub windfall: f64,
}

impl Rates {
    /// A pod's value, if any seller takes it.
    pub fn value(&self, sellers: &[Seller], kind: &Kind) -> Option<f64> {
        let takers = sellers.iter().zip(&self.per_unit).filter(|(seller, _)| seller.takes(kind.access, &kind.size));
        takers.map(|(_, rate)| rate.dot(&kind.size)).min_by(f64::total_cmp)
    }

    /// The least that any packing costs.
    pub fn total(&self, sellers: &[Seller], kinds: &[Kind]) -> f64 {
        kinds.iter().map(|kind| kind.count * self.value(sellers, kind).unwrap_or(0.0)).sum::<f64>() - self.windfall
    }
}

/// Groups equal pods. Also gives each pod's kind.
pub fn kinds(pods: impl Iterator<Item = (Size, usize)>) -> (Vec<Kind>, Vec<usize>) {
    let mut kinds = IndexMap::<_, Kind>::default();
    let count = |(size, access): (Size, usize)| {
        let entry = kinds.entry((size.bits(), access));
        let index = entry.index();
        entry.or_insert(Kind { size, access, count: 0.0 }).count += 1.0;
        index
    };
    let kind_of = pods.map(count).collect();
    (kinds.into_values().collect(), kind_of)
}

/// Kinds of similar proportions, as one row.
#[derive(Clone, Copy, Debug)]
struct Lot {
    total: Size,
    least: Size,
    access: usize,
}

fn lots(kinds: &[Kind]) -> Vec<Lot> {
    let lot = |kind: &Kind| Lot { total: kind.size.times(kind.count), least: kind.size, access: kind.access };
    let mut lots = kinds.iter().map(lot).collect_vec();
    let demand: Size = lots.iter().map(|lot| lot.total).sum();
    let shares = kinds.iter().map(|kind| kind.size.share_of(&demand)).collect_vec();
    let mut steps = 48.0;
    while lots.len() > MOST_LOTS && steps >= 1.0 {
        let mut grouped = IndexMap::<_, Lot>::default();
        for (kind, share) in kinds.iter().zip(&shares) {
            let direction = share.times(steps / share.0.iter().sum::<f64>()).0.map(|it| it.ceil() as u8);
            let (key, own) = ((kind.access, direction), lot(kind));
            let merge =
                |it: &mut Lot| (it.total, it.least) = (it.total + own.total, it.least.zip(&own.least, f64::min));
            grouped.entry(key).and_modify(merge).or_insert(own);
        }
        (lots, steps) = (grouped.into_values().collect(), (steps * 0.75).floor());
    }
    let bulk = |lot: &Lot| lot.total.share_of(&demand).0.iter().sum::<f64>();
    lots.sort_by(|a, b| bulk(b).total_cmp(&bulk(a)));
    lots.truncate(MOST_LOTS);
    lots
}

/// The most valuable way to fill one node with fractions of lots.
struct Filling {
    column: Vec<(usize, f64)>,
    /// What all of the node's room in each lane is worth.
    worth: Size,
}

/// `shares` has each lot that the seller takes, with its size as a share of the seller's room.
fn fill(shares: &[(usize, Size)], values: &[f64]) -> Filling {
    let (mut simplex, mut worth) = (Simplex::new(vec![Row::AT_MOST_ONE; LANES]), Size::default());
    for _ in 0..4 * LANES {
        let bargain =
            |(lot, share): &(usize, Size)| values[*lot] / (worth.dot(share) + 1e-12 * share.0.iter().sum::<f64>());
        let best = shares.iter().map(|it| (bargain(it), it)).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, (lot, share))) = best.filter(|best| best.0 > 1.0 + 1e-9) else { break };
        if !simplex.enter(&share.0.into_iter().enumerate().collect_vec(), -values[*lot], Some(*lot)) {
            break;
        }
        worth = Size(std::array::from_fn(|lane| (-simplex.duals[lane]).max(0.0)));
    }
    Filling { column: simplex.solution().collect(), worth }
}

pub fn solve(kinds: &[Kind], sellers: &[Seller]) -> Rates {
    let lots = lots(kinds);
    let taken = |seller: &Seller| {
        let taken = lots.iter().enumerate().filter(|(_, lot)| seller.takes(lot.access, &lot.least));
        taken.map(|(index, lot)| (index, lot.total.share_of(&seller.room))).collect_vec()
    };
    let shares = sellers.iter().map(taken).collect_vec();
    let mut alone = vec![None::<f64>; lots.len()];
    for (seller, shares) in sellers.iter().zip(&shares).filter(|(seller, _)| !seller.once) {
        for (lot, share) in shares {
            let cost = seller.cost * share.0.into_iter().fold(0.0, f64::max);
            alone[*lot] = Some(alone[*lot].map_or(cost, |least| least.min(cost)));
        }
    }
    let mut rows = alone.iter().map(|cost| Row::at_least_one(cost.unwrap_or(0.0))).collect_vec();
    let own_row = |seller: &Seller| {
        rows.extend(seller.once.then_some(Row::AT_MOST_ONE));
        seller.once.then(|| rows.len() - 1)
    };
    let own_rows = sellers.iter().map(own_row).collect_vec();
    let mut pivots = PIVOTS_PER_ROW * rows.len();
    let mut master = Simplex::new(rows);
    let mut improves = |seller: &usize| {
        let Filling { mut column, .. } = fill(&shares[*seller], &master.duals);
        column.extend(own_rows[*seller].map(|row| (row, 1.0)));
        let (worth, cost) =
            (column.iter().map(|(row, amount)| master.duals[*row] * amount).sum::<f64>(), sellers[*seller].cost);
        let entered = pivots > 0 && worth > cost * (1.0 + WORTHWHILE) + 1e-9 && master.enter(&column, cost, None);
        pivots -= usize::from(entered);
        entered
    };
    // Few sellers are ever used, so those that just were are asked again before all the others are.
    loop {
        let mut lively = (0..sellers.len()).filter(&mut improves).collect_vec();
        if lively.is_empty() {
            break;
        }
        while !lively.is_empty() {
            lively.retain(&mut improves);
        }
    }
    rates(sellers, shares.iter().map(|shares| fill(shares, &master.duals).worth))
}

fn rates(sellers: &[Seller], worths: impl Iterator<Item = Size>) -> Rates {
    let mut rates = Rates { per_unit: Vec::new(), yields: Vec::new(), windfall: 0.0 };
    for (seller, worth) in sellers.iter().zip(worths) {
        let total: f64 = worth.0.iter().sum();
        let charged = match (seller.once, total > 0.0) {
            (true, _) => worth,
            (_, true) => worth.times(seller.cost / total),
            _ => Size([seller.cost / LANES as f64; LANES]),
        };
        rates.windfall += if seller.once { (total - seller.cost).max(0.0) } else { 0.0 };
        rates.per_unit.push(charged.share_of(&seller.room));
        rates.yields.push(if seller.cost > 0.0 { (total / seller.cost).min(1.0) } else { 1.0 });
    }
    rates
}
