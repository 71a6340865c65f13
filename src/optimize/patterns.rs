//! A tighter bound for few kinds of pod: the linear program over whole fillings of a node (Gilmore and Gomory).
//!
//! It sees what pouring cannot, such as that a node of four cores holds only one pod of three.

use itertools::Itertools;

use super::{
    relaxation::{Kind, Seller, WORTHWHILE},
    simplex::{Row, Simplex},
    size::{LANES, Size},
};

const MOST_KINDS: usize = 48;
/// How many partial fillings are looked at in all, for each unit of effort.
const BRANCHES: u64 = 300_000;

/// The least that any packing costs, or zero if that could not be shown within the effort.
pub fn bound(kinds: &[Kind], sellers: &[Seller], effort: u32) -> f64 {
    if kinds.len() > MOST_KINDS {
        return 0.0;
    }
    // Pods that a running node could take might cost nothing.
    let is_free =
        |kind: &Kind| sellers.iter().any(|it| (it.once || it.cost <= 0.0) && it.takes(kind.access, &kind.size));
    let alone = |kind: &Kind| {
        let costs = sellers.iter().filter(|it| it.takes(kind.access, &kind.size)).map(|it| it.cost);
        Some((*kind, Row::at_least_one(kind.count * costs.min_by(f64::total_cmp)?)))
    };
    let (kinds, rows): (Vec<_>, Vec<_>) = kinds.iter().filter(|kind| !is_free(kind)).filter_map(alone).unzip();
    let (mut master, mut branches, mut proven) = (Simplex::new(rows), BRANCHES * u64::from(effort), 0.0f64);
    loop {
        let values = kinds.iter().zip(&master.duals).map(|(kind, dual)| dual.max(0.0) / kind.count).collect_vec();
        let (mut best_yield, mut columns) = (1.0 + WORTHWHILE, Vec::new());
        for seller in sellers.iter().filter(|seller| !seller.once && seller.cost > 0.0) {
            let mut knapsack = Knapsack::new(&kinds, &values, seller, seller.cost * best_yield);
            if knapsack.extend(0, seller.room, 0.0, &mut branches).is_none() {
                return proven;
            }
            if !knapsack.best.is_empty() {
                best_yield = knapsack.to_beat / seller.cost;
                columns.push((knapsack.best, seller.cost));
            }
        }
        // Scaled down until no node is worth more than it costs, any values are a bound (Farley).
        proven =
            proven.max(kinds.iter().zip(&values).map(|(kind, value)| kind.count * value).sum::<f64>() / best_yield);
        if columns.iter().rev().filter(|(column, cost)| master.enter(column, *cost, None)).count() == 0 {
            return proven;
        }
    }
}

/// The most valuable filling of one node, by branch and bound.
struct Knapsack<'a> {
    /// Each kind that fits, with its row and value, the most valuable first.
    goods: Vec<(usize, &'a Kind, f64)>,
    /// For the goods from each onwards: their whole value, and the most that a unit of each lane yields.
    outlook: Vec<(f64, Size)>,
    taken: Vec<(usize, f64)>,
    best: Vec<(usize, f64)>,
    to_beat: f64,
}

impl<'a> Knapsack<'a> {
    fn new(kinds: &'a [Kind], values: &[f64], seller: &Seller, to_beat: f64) -> Self {
        let goods = kinds.iter().zip(values).enumerate().map(|(row, (kind, value))| (row, kind, *value));
        let goods = goods.filter(|(_, kind, value)| *value > 0.0 && seller.takes(kind.access, &kind.size));
        let goods = goods.sorted_by(|a, b| b.2.total_cmp(&a.2)).collect_vec();
        let mut outlook = vec![(0.0, Size::default()); goods.len() + 1];
        for (index, (_, kind, value)) in goods.iter().enumerate().rev() {
            let (rest, yields) = outlook[index + 1];
            outlook[index] = (rest + value * kind.count, yields.zip(&kind.size, |most, size| most.max(value / size)));
        }
        Self { goods, outlook, taken: Vec::new(), best: Vec::new(), to_beat }
    }

    /// Tries every way to add the goods from `next` onwards. Gives `None` if the branches run out.
    fn extend(&mut self, next: usize, room: Size, value: f64, branches: &mut u64) -> Option<()> {
        *branches = branches.checked_sub(1)?;
        if value > self.to_beat {
            (self.to_beat, self.best) = (value, self.taken.clone());
        }
        let (rest, yields) = self.outlook[next];
        // A lane that some good does not use limits nothing: its product is infinite or no number, which `min` skips.
        let hope = (0..LANES).map(|lane| room.0[lane] * yields.0[lane]).fold(rest, f64::min);
        let Some(&(row, kind, each)) = self.goods.get(next).filter(|_| value + hope > self.to_beat) else {
            return Some(());
        };
        let most = room.zip(&kind.size, |room, size| (room / size).floor()).0.into_iter().fold(kind.count, f64::min);
        for count in (0..=most as u32).rev().map(f64::from) {
            self.taken.push((row, count / kind.count));
            self.extend(next + 1, room - kind.size.times(count), value + each * count, branches)?;
            self.taken.pop();
        }
        Some(())
    }
}
