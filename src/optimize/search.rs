//! Ruin and recreate: empty a few wasteful bins, let others take what they can, and repack the rest.

use fixedbitset::FixedBitSet;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

use super::{
    fill::{Filler, Heap},
    offers::Source,
    problem::{Bin, Problem},
    progress::Progress,
};
use crate::{api::Money, model::NodeId};

/// How many items a new bin of the first packing chooses from.
const WINDOW: usize = 500;
/// The most bins that are topped up in one step.
const MOST_HELPERS: usize = 24;
/// How often a bin is drawn again for being unlike the first victim.
const REDRAWS: usize = 8;
const SWEEPS: usize = 4;

/// What evictions may be spent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Churn {
    pub most: usize,
    /// What each must save.
    pub price: Money,
}

#[derive(Debug)]
pub struct Search<'a> {
    problem: &'a Problem<'a>,
    filler: Filler<'a>,
    pub bins: Vec<Bin>,
    pub cost: Money,
    pub evictions: usize,
    pub churn: Churn,
}

impl<'a> Search<'a> {
    /// Starts from the arrangement that the problem was made from.
    pub fn new(problem: &'a Problem<'a>, seed: u64) -> Self {
        let mut filler = Filler { problem, rng: StdRng::seed_from_u64(seed), left: problem.quotas.clone(), work: 0 };
        problem.given.iter().filter(|bin| !problem.is_running(bin)).for_each(|bin| filler.charge(bin, 1));
        let (bins, cost) = (problem.given.clone(), problem.cost(&problem.given));
        Self { problem, filler, bins, cost, evictions: 0, churn: Churn::default() }
    }

    /// Another search, in which the items of all new bins are packed afresh.
    pub fn rebuilt(&mut self) -> Option<Self> {
        let (problem, rng) = (self.problem, StdRng::from_rng(&mut self.filler.rng));
        let mut filler = Filler { problem, rng, left: self.filler.left.clone(), work: 0 };
        let for_sale = &problem.offers[..problem.for_sale];
        let has_offer =
            |item: &u32| for_sale.iter().any(|it| it.takes(problem.item(*item).access, &problem.item(*item).size));
        let (loose, mut bins): (Vec<Bin>, Vec<Bin>) =
            self.bins.iter().cloned().partition(|bin| !problem.is_running(bin) && bin.items.iter().all(has_offer));
        loose.iter().for_each(|bin| filler.charge(bin, -1));
        let (mut queue, mut heap): (Vec<u32>, _) =
            (loose.into_iter().flat_map(|bin| bin.items).collect(), Heap::default());
        queue.shuffle(&mut filler.rng);
        loop {
            let arriving = (WINDOW - heap.len()).min(queue.len());
            queue.drain(queue.len() - arriving..).for_each(|item| heap.add(problem, item));
            let Some(first) = heap.leader(problem) else {
                return Some(Self { cost: problem.cost(&bins), filler, bins, ..*self });
            };
            bins.push(filler.open(&mut heap, first, 0.02)?);
        }
    }

    /// Searches until `work` is done, a quarter of it brings nothing, or the cost is down to `goal`.
    pub fn improve(&mut self, work: u64, goal: Money, progress: &Progress) {
        let (start, mut last_gain, mut shown) = (self.filler.work, self.filler.work, self.filler.work);
        while self.cost > goal && self.filler.work - start < work && self.filler.work - last_gain < work / 4 {
            let before = self.cost;
            let victims = self.victims();
            self.replace(victims, false);
            if self.cost < before {
                last_gain = self.filler.work;
            }
            if self.filler.work - shown > 1 << 20 {
                progress.advance(self.filler.work - std::mem::replace(&mut shown, self.filler.work));
            }
        }
        progress.advance((start + work).saturating_sub(shown));
    }

    fn waste(&self, bin: usize) -> f64 {
        let bin = &self.bins[bin];
        self.problem.offers[bin.offer].cost.dollars() - bin.value
    }

    /// Any bin, but likely one that the same pods may use as the bin that it is to be `like`.
    fn draw(&mut self, like: Option<usize>) -> usize {
        let serves = |bin: usize| &self.problem.offers[self.bins[bin].offer].serves;
        let mut drawn = self.filler.rng.random_range(0..self.bins.len());
        for _ in 0..REDRAWS {
            self.filler.work += 2;
            if like.is_none_or(|like| serves(drawn).is_subset(serves(like)) || serves(like).is_subset(serves(drawn))) {
                break;
            }
            drawn = self.filler.rng.random_range(0..self.bins.len());
        }
        drawn
    }

    /// The most wasteful of a few bins. How many varies, so that every bin gets its turn.
    fn pick(&mut self, most_rivals: u32, like: Option<usize>) -> usize {
        let rivals = 1 << self.filler.rng.random_range(0..=most_rivals.min(self.bins.len() as u32).ilog2());
        let mut best = self.draw(like);
        for _ in 1..rivals {
            let rival = self.draw(like);
            best = if self.waste(rival) > self.waste(best) { rival } else { best };
        }
        best
    }

    fn victims(&mut self) -> Vec<usize> {
        let (mut victims, alike) = (Vec::new(), self.filler.rng.random_bool(0.7));
        for rivals in [64, 8, 8, 2, 2].into_iter().take(self.filler.rng.random_range(1..=5)) {
            let victim = self.pick(rivals, victims.first().copied().filter(|_| alike));
            victims.extend((!victims.contains(&victim)).then_some(victim));
        }
        victims
    }

    /// Removes the empty nodes that may go, and those of some offers whatever that costs.
    pub fn clear_out(&mut self, doomed: &FixedBitSet) {
        // A step disturbs only the bins that it touches and the last few, so a second sweep finds what the first missed.
        for _ in 0..SWEEPS {
            for index in (0..self.bins.len()).rev() {
                let Some(bin) = self.bins.get(index) else { continue };
                if doomed.contains(bin.offer)
                    || (bin.items.is_empty() && self.problem.offers[bin.offer].cost > Money::ZERO)
                {
                    self.replace(vec![index], true);
                }
            }
        }
    }

    /// One step. Unless it is `forced`, it is kept only if it saves enough, or at equal cost is about as tidy.
    fn replace(&mut self, mut touched: Vec<usize>, forced: bool) {
        let problem = self.problem;
        let (mut heap, mut made, mut evictions, left) = (Heap::default(), Vec::new(), 0, self.filler.left.clone());
        for &victim in &touched {
            evictions += self.ruin(victim, forced, &mut heap, &mut made);
        }
        self.filler.work += 50 + 4 * heap.len() as u64;
        let freed =
            touched.iter().map(|bin| problem.offers[self.bins[*bin].offer].cost).sum::<Money>() - problem.cost(&made);
        // At equal cost, nobody is evicted.
        let toll = self.churn.price.scaled(evictions as i64, 1) + Money((evictions > 0).into());
        let budget = if forced { Money(i64::MAX) } else { freed - toll };
        let affordable = self.evictions + evictions <= self.churn.most && budget >= Money::ZERO;
        let fresh = affordable.then(|| self.recreate(heap, budget, &mut touched, &mut made)).flatten();
        let Some(fresh) = fresh else { return self.filler.left = left };
        let saving = freed - problem.cost(&fresh);
        let before: f64 = touched.iter().map(|bin| problem.tidiness(&self.bins[*bin])).sum();
        let after: f64 = made.iter().chain(&fresh).map(|bin| problem.tidiness(bin)).sum();
        if !forced
            && saving == Money::ZERO
            && after < before - 0.002 * freed.dollars() * self.filler.rng.random::<f64>()
        {
            return self.filler.left = left;
        }
        fresh.iter().for_each(|bin| self.filler.charge(bin, 1));
        touched.sort_unstable();
        touched.into_iter().rev().for_each(|bin| drop(self.bins.swap_remove(bin)));
        self.bins.extend(made.into_iter().chain(fresh));
        (self.cost, self.evictions) = (self.cost - saving, self.evictions + evictions);
    }

    /// Puts a bin's items on the heap, and gives the evictions that this takes. What is left of it is `made`.
    fn ruin(&mut self, victim: usize, forced: bool, heap: &mut Heap, made: &mut Vec<Bin>) -> usize {
        let (problem, bin) = (self.problem, &self.bins[victim]);
        let is_home = |item: &u32| problem.item(*item).home == Some(bin.offer);
        let stays = !forced
            && problem.is_running(bin)
            && (problem.offers[bin.offer].cost == Money::ZERO || self.filler.rng.random_bool(0.2));
        let mut rest = Bin::new(bin.offer);
        for item in &bin.items {
            if stays && is_home(item) { rest.put(*item, &problem.items) } else { heap.add(problem, *item) }
        }
        if stays {
            made.push(rest);
            return 0;
        }
        self.filler.charge(bin, -1);
        bin.items.iter().filter(|item| is_home(item)).map(|item| problem.bundles[*item as usize].pods.len()).sum()
    }

    /// Lets some bins take from the heap, and finds new ones for the rest.
    fn recreate(
        &mut self,
        mut heap: Heap,
        budget: Money,
        touched: &mut Vec<usize>,
        made: &mut Vec<Bin>,
    ) -> Option<Vec<Bin>> {
        for _ in 0..self.filler.rng.random_range(0..=MOST_HELPERS.min(2 * self.bins.len())) {
            let like = self.filler.rng.random_bool(0.5).then_some(touched[0]);
            let helper = self.pick(4, like);
            if heap.is_empty() || touched.contains(&helper) {
                continue;
            }
            let (mut bin, mut rest) = (self.bins[helper].clone(), heap.clone());
            self.filler.work += 20 + bin.items.len() as u64;
            if self.filler.top_up(&mut bin, &mut rest) && self.problem.is_launchable(bin.offer, &bin.items, &bin.load) {
                heap = rest;
                touched.push(helper);
                made.push(bin);
            }
        }
        for bin in made.iter_mut().filter(|bin| self.problem.is_running(bin)) {
            self.filler.top_up(bin, &mut heap);
        }
        let noise = [0.01, 0.05, 0.2, 1.0][self.filler.rng.random_range(0..4)];
        self.filler.pack(heap, budget, noise)
    }
}

impl Problem<'_> {
    pub fn node_of(&self, bin: &Bin) -> Option<NodeId> {
        if let Source::Running(node) = self.offers[bin.offer].source { Some(node) } else { None }
    }

    fn is_running(&self, bin: &Bin) -> bool {
        self.node_of(bin).is_some()
    }

    /// Grows as value gathers in full bins, which leaves the spare room where it can be given up.
    fn tidiness(&self, bin: &Bin) -> f64 {
        let cost = self.offers[bin.offer].cost.dollars();
        if bin.value < cost { bin.value * bin.value / cost } else { 2.0 * bin.value - cost }
    }
}
