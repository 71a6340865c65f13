//! Filling bins from a heap of loose items.

use std::cell::Cell;

use itertools::Itertools;
use rand::{RngExt, rngs::StdRng};
use smallvec::{SmallVec, smallvec};

use super::{
    offers::{Offer, Source},
    problem::{Bin, Problem},
    size::Size,
};
use crate::{IndexMap, api::Money};

/// In a bin with up to this many items, pairs are exchanged too.
const FEW_ITEMS: usize = 9;
/// How many offers are filled to find the best for a new bin.
const OFFERS_TRIED: usize = 3;
const MOST_PASSES: usize = 6;
/// One exchange gives up after this many items, or this many that do not get on with the bin's.
const MOST_LOOKS: u64 = 4_000;
const MOST_REFUSALS: u32 = 32;
/// Finding that an item does not get on with others takes about as long as looking at this many.
const REFUSAL_WORK: u64 = 10;

type Few = SmallVec<[u32; 2]>;

/// Loose items with their values, the most valuable first.
#[derive(Clone, Debug, Default)]
pub struct Heap(Vec<(f64, u32)>);

impl Heap {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, problem: &Problem, item: u32) {
        let value = problem.item(item).value;
        self.0.insert(self.position(value), (value, item));
    }

    fn remove(&mut self, item: u32) {
        self.0.retain(|it| it.1 != item);
    }

    /// Where the items that are worth no more than this begin.
    fn position(&self, value: f64) -> usize {
        self.0.partition_point(|it| it.0 > value)
    }

    /// The position of the first item of the access with the most value here, which is the likeliest to fill a node.
    pub fn leader(&self, problem: &Problem) -> Option<usize> {
        let mut totals = IndexMap::<usize, (f64, usize)>::default();
        for (position, &(value, item)) in self.0.iter().enumerate() {
            totals.entry(problem.item(item).access).or_insert((0.0, position)).0 += value;
        }
        totals.into_values().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, position)| position)
    }

    pub fn items(&self) -> impl Iterator<Item = u32> + Clone {
        self.0.iter().map(|it| it.1)
    }
}

#[derive(Debug)]
pub struct Filler<'a> {
    pub problem: &'a Problem<'a>,
    pub rng: StdRng,
    /// What is left of each quota.
    pub left: Vec<i128>,
    /// A count of the items and offers looked at.
    pub work: u64,
}

impl Filler<'_> {
    /// Takes a bin's share of the quotas, or with -1 gives it back.
    pub fn charge(&mut self, bin: &Bin, times: i128) {
        self.problem.offers[bin.offer].charges.iter().for_each(|(quota, amount)| self.left[*quota] -= times * amount);
    }

    fn affords(&self, offer: &Offer) -> bool {
        offer.charges.iter().all(|(quota, amount)| *amount <= self.left[*quota].max(0))
    }

    /// Raises a bin's value by adding items and exchanging them. Returns whether anything changed.
    pub fn top_up(&mut self, bin: &mut Bin, heap: &mut Heap) -> bool {
        let mut changed = self.add_what_fits(bin, heap);
        for _ in 0..MOST_PASSES {
            let stays = |item: &u32| self.problem.item(*item).home == Some(bin.offer);
            let loose = bin.items.iter().copied().rev().filter(|item| !stays(item)).collect_vec();
            let pairs = loose.iter().take(if loose.len() <= FEW_ITEMS { FEW_ITEMS } else { 0 }).tuple_combinations();
            let mut improved = false;
            for leaving in loose.iter().map(|item| smallvec![*item]).chain(pairs.map(|(a, b)| Few::from([*a, *b]))) {
                if !heap.is_empty() && (!improved || leaving.iter().all(|item| bin.items.contains(item))) {
                    improved |= self.exchange(bin, heap, &leaving);
                }
            }
            if !improved {
                break;
            }
            self.add_what_fits(bin, heap);
            changed = true;
        }
        changed
    }

    fn add_what_fits(&mut self, bin: &mut Bin, heap: &mut Heap) -> bool {
        let (problem, before) = (self.problem, heap.len());
        let offer = &problem.offers[bin.offer];
        let mut free = offer.room - bin.load;
        self.work += before as u64;
        heap.0.retain(|&(_, id)| {
            let item = problem.item(id);
            let fits = item.size.fits(&free) && offer.serves.contains(item.access);
            let joins = fits && problem.is_welcome(id, bin, &[], None);
            self.work += u64::from(fits && !joins) * REFUSAL_WORK;
            if joins {
                bin.put(id, &problem.items);
                free -= item.size;
            }
            !joins
        });
        heap.len() < before
    }

    fn exchange(&mut self, bin: &mut Bin, heap: &mut Heap, leaving: &[u32]) -> bool {
        let problem = self.problem;
        let Some(joining) = self.replacements(bin, heap, leaving) else { return false };
        for &item in leaving {
            bin.take(item, &problem.items);
            heap.add(problem, item);
        }
        for item in joining {
            heap.remove(item);
            bin.put(item, &problem.items);
        }
        self.work += (heap.len() / 4 + bin.items.len()) as u64;
        true
    }

    /// The most valuable item or pair that can take the place of some others, and is worth more.
    fn replacements(&mut self, bin: &Bin, heap: &Heap, leaving: &[u32]) -> Option<Few> {
        let (problem, offer) = (self.problem, &self.problem.offers[bin.offer]);
        let (mut free, mut lost) = (offer.room - bin.load, 0.0);
        for item in leaving.iter().map(|item| problem.item(*item)) {
            (free, lost) = (free + item.size, lost + item.value);
        }
        // A new node is never worth much more than it costs, which narrows the search.
        let is_priced = matches!(offer.source, Source::New { .. }) && offer.cost.dollars() > 1e-5;
        let most = if is_priced { lost + offer.cost.dollars() * 1.003 - bin.value } else { f64::INFINITY };
        // One item for two of the same worth is a gain, since small items are easier to place.
        let mut least = lost * if leaving.len() > 1 { 1.0 - 1e-9 } else { 1.0 + 1e-9 };
        let fits =
            |id: u32, free: &Size| problem.item(id).size.fits(free) && offer.serves.contains(problem.item(id).access);
        let refusals = Cell::new(0);
        let is_welcome = |id: u32, with: Option<u32>| {
            let is_welcome = refusals.get() <= MOST_REFUSALS && problem.is_welcome(id, bin, leaving, with);
            refusals.set(refusals.get() + u32::from(!is_welcome));
            is_welcome
        };
        let (first, mut best, mut work) = (heap.position(most), None, 4);
        let mut richer = heap.0[first..].iter().take_while(|it| it.0 > least).inspect(|_| work += 1);
        if let Some(&(value, id)) = richer.find(|it| fits(it.1, &free) && is_welcome(it.1, None)) {
            (least, best) = (value, Some(smallvec![id]));
        }
        least = least.max(lost) * (1.0 + 1e-9);
        let paired = if bin.items.len() <= FEW_ITEMS { heap.len() } else { first };
        let mut from = heap.len();
        for (index, &(value, id)) in heap.0[..paired].iter().enumerate().skip(first) {
            work += 1;
            if 2.0 * value <= least || work > MOST_LOOKS || refusals.get() > MOST_REFUSALS {
                break;
            }
            if !fits(id, &free) || !is_welcome(id, None) {
                continue;
            }
            while from > 0 && heap.0[from - 1].0 <= most - value {
                from -= 1;
            }
            let rest = free - problem.item(id).size;
            let mut partners =
                heap.0[from.max(index + 1)..].iter().take_while(|it| it.0 > least - value).inspect(|_| work += 1);
            if let Some(&(more, partner)) = partners.find(|it| fits(it.1, &rest) && is_welcome(it.1, Some(id))) {
                (least, best) = ((value + more) * (1.0 + 1e-9), Some(smallvec![id, partner]));
            }
        }
        self.work += work + u64::from(refusals.get()) * REFUSAL_WORK;
        best
    }

    /// The cheapest offer for sale that holds some items, who must get on with each other.
    fn cheapest(&mut self, items: &[u32], load: &Size) -> Option<usize> {
        let problem = self.problem;
        let serves = |offer: &Offer| items.iter().all(|item| offer.serves.contains(problem.item(*item).access));
        let holding = problem.offers[..problem.for_sale]
            .iter()
            .positions(|it| load.fits(&it.room) && serves(it) && self.affords(it));
        let found = holding.take(8).find(|offer| problem.is_launchable(*offer, items, load));
        self.work += found.unwrap_or(problem.for_sale) as u64 / 2;
        found
    }

    /// One bin for the whole heap.
    fn all_in_one(&mut self, heap: &Heap) -> Option<Bin> {
        let (problem, items) = (self.problem, heap.items().collect_vec());
        let mut bin = Bin::new(self.cheapest(&items, &items.iter().map(|item| problem.item(*item).size).sum())?);
        for item in items {
            problem.is_welcome(item, &bin, &[], None).then(|| bin.put(item, &problem.items))?;
        }
        Some(bin)
    }

    /// The offers that look best for an item, give or take some `noise`.
    fn shortlist(&mut self, first: u32, heap: &Heap, noise: f64) -> Vec<usize> {
        let (problem, worth) = (self.problem, heap.0.iter().map(|it| it.0).sum::<f64>());
        let item = problem.item(first);
        let mut scored = Vec::new();
        for (index, offer) in problem.offers[..problem.for_sale].iter().enumerate() {
            if offer.takes(item.access, &item.size) && self.affords(offer) {
                let promise =
                    problem.yields[index].min(worth / offer.cost.dollars()) * (1.0 - noise * self.rng.random::<f64>());
                scored.push((offer.weight >= item.opens, offer.cost.dollars() <= 1e-5, promise, index));
            }
        }
        self.work += (problem.for_sale + 2 * scored.len()) as u64;
        let best =
            scored.into_iter().k_largest_by(OFFERS_TRIED, |a, b| (a.0, a.1).cmp(&(b.0, b.1)).then(a.2.total_cmp(&b.2)));
        best.map(|it| it.3).collect()
    }

    /// The best value for money that a new bin can give with the item at `position` in it. It is charged for.
    pub fn open(&mut self, heap: &mut Heap, position: usize, noise: f64) -> Option<Bin> {
        let (problem, first) = (self.problem, heap.0[position].1);
        let value_for_money = |bin: &Bin| bin.value / problem.offers[bin.offer].cost.dollars().max(1e-9);
        let mut best: Option<(Bin, Heap)> = None;
        for offer in self.shortlist(first, heap, noise) {
            let (mut bin, mut rest) = (Bin::new(offer), heap.clone());
            rest.0.remove(position);
            bin.put(first, &problem.items);
            self.top_up(&mut bin, &mut rest);
            let Some(offer) = self.shrink(&mut bin, &mut rest) else { continue };
            bin.offer = offer;
            if best.as_ref().is_none_or(|(best, _)| value_for_money(&bin) > value_for_money(best)) {
                best = Some((bin, rest));
            }
        }
        let (bin, rest) = best?;
        *heap = rest;
        self.charge(&bin, 1);
        Some(bin)
    }

    /// The cheapest offer for a bin, which gives items back if it cannot be launched with them all.
    fn shrink(&mut self, bin: &mut Bin, heap: &mut Heap) -> Option<usize> {
        loop {
            if let Some(offer) = self.cheapest(&bin.items, &bin.load) {
                return Some(offer);
            }
            for _ in 0..bin.items.len().div_ceil(8) {
                let item = *bin.items.last().filter(|_| bin.items.len() > 1)?;
                bin.take(item, &self.problem.items);
                heap.add(self.problem, item);
            }
        }
    }

    /// New bins for the whole heap that cost no more than `budget`, if it finds any. They are not charged for.
    pub fn pack(&mut self, mut heap: Heap, mut budget: Money, noise: f64) -> Option<Vec<Bin>> {
        let (problem, mut bins, mut spent, mut best) = (self.problem, Vec::new(), Money::ZERO, None);
        while spent <= budget {
            if heap.is_empty() {
                best = Some(bins.clone());
                break;
            }
            if let Some(last) = self.all_in_one(&heap).filter(|last| spent + problem.offers[last.offer].cost <= budget)
            {
                budget = spent + problem.offers[last.offer].cost - Money(1);
                best = Some(bins.iter().cloned().chain([last]).collect());
            }
            // Reservations are cheaper than the values suppose.
            let still_needed = if self.has_bargains() { 0.0 } else { 0.99 * heap.0.iter().map(|it| it.0).sum::<f64>() };
            let position = if self.rng.random_bool(0.7) { 0 } else { self.rng.random_range(0..heap.len()) };
            let hopeful = still_needed <= (budget - spent).dollars();
            let Some(bin) = hopeful.then(|| self.open(&mut heap, position, noise)).flatten() else { break };
            spent += problem.offers[bin.offer].cost;
            bins.push(bin);
        }
        bins.iter().for_each(|bin| self.charge(bin, -1));
        best
    }

    fn has_bargains(&self) -> bool {
        let for_sale = &self.problem.offers[..self.problem.for_sale];
        for_sale.iter().take_while(|offer| offer.cost.dollars() <= 1e-5).any(|offer| self.affords(offer))
    }
}
