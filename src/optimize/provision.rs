//! The cheapest plan found for the pending pods.

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;

use super::{
    bill::Costs,
    bound::lower_bound,
    items::{Bundler, unbound_claims},
    offers::Source,
    problem::{Bin, Problem},
    progress::Progress,
    search::Search,
    seat::{self, Seat},
    steer::Choices,
};
use crate::{
    HashMap,
    api::Money,
    model::{Key, Launch, Model, NodeId, PodId},
    plan::Change,
    provision::{Engine, Provisioned},
};

/// The work of a search at effort 1: this much for each pod up to [`MANY_PODS`], and a tenth of it from there.
const WORK_PER_POD: u64 = 40_000;
const FEW_PODS: usize = 10;
const MANY_PODS: usize = 2_000;
/// At effort 1, other ways of choosing zones are tried for about this many pods in all, and at most this often.
const PODS_RETRIED: usize = 600;
const MOST_WAYS: usize = 12;
/// At effort 1, a search stops once it is this close to a perfect packing.
const CLOSE_ENOUGH: f64 = 0.004;

/// What `cheapest` did for the pending pods.
#[derive(Clone, Debug)]
pub struct Cheapest {
    pub provisioned: Provisioned,
    /// No nodes for the placed pods cost less.
    pub lower_bound: Money,
    /// What the default planner's nodes cost, what the cluster is then billed, and how many pods it places.
    pub default_cost: Money,
    pub default_billed: Money,
    pub default_placed: usize,
}

/// A plan that was carried out.
struct Trial {
    engine: Engine,
    done: Provisioned,
    costs: Costs,
}

impl Trial {
    fn new(engine: Engine, done: Provisioned) -> Self {
        Self { costs: Costs::of(&engine.model), engine, done }
    }

    fn change(&self) -> Change {
        let launches = self.done.nodes.iter().map(|node| launch_of(&self.engine.model, *node)).collect();
        Change { launches, placements: self.done.placements.clone(), ..Change::default() }
    }

    fn seats(&self, before: &Model) -> Vec<Seat> {
        seat::apply(&mut before.clone(), &self.change())
    }

    /// Placing a pod comes before saving money, and saving money never comes before a preference or a weight.
    fn improves_on(&self, default: &Self, seats: &[Seat], before: &Model) -> bool {
        let is_placed = |seat: &Seat| self.engine.model.pods[seat.pod].node.is_some();
        let keeps_preferences = || {
            let own: HashMap<PodId, Seat> = self.seats(before).into_iter().map(|seat| (seat.pod, seat)).collect();
            seats.iter().all(|seat| own[&seat.pod].is_as_good_as(seat))
        };
        seats.iter().all(is_placed)
            && self.engine.violations.len() <= default.engine.violations.len()
            && (self.done.placements.len() > seats.len()
                || (self.costs.is_within(&default.costs) && keeps_preferences()))
    }

    fn rank(&self) -> impl Ord + use<> {
        (Reverse(self.done.placements.len()), self.costs, self.done.nodes.len())
    }
}

/// The work of one search over this many pods.
pub fn work_for(model: &Model, pods: usize) -> u64 {
    let weighted = pods.clamp(FEW_PODS, MANY_PODS) + pods.saturating_sub(MANY_PODS) / 10;
    (WORK_PER_POD * weighted as u64).saturating_mul(model.settings().search.effort.into())
}

/// Finds room for the pending pods and for those on nodes that are being deleted.
pub fn provision(engine: &mut Engine) -> Cheapest {
    let fixed = engine.keep_static_pools();
    let fixed_cost: Money = fixed.iter().map(|node| engine.model.cost_of(*node)).sum();
    let mut pods = engine.evacuate();
    pods.extend(engine.model.pending_pods());
    let (before, mut first) = (&*engine, engine.fork());
    let done = first.provision_pods(pods.clone());
    let default = Trial::new(first, done);
    let bound_for =
        |trial: &Trial| lower_bound(&before.model, &trial.done.placements.iter().map(|it| it.0).collect_vec(), &[]);
    let (better, default_bound) = rayon::join(|| improve(before, &pods, &default), || bound_for(&default));
    let (default_placed, default_billed) = (default.done.placements.len(), default.costs.billed);
    let default_cost = default.costs.list - before.model.hourly_cost() + fixed_cost;
    let mut best = better.unwrap_or(default);
    let lower_bound = if best.done.placements.len() == default_placed { default_bound } else { bound_for(&best) };
    *engine = best.engine;
    best.done.nodes.splice(..0, fixed);
    Cheapest {
        provisioned: best.done,
        lower_bound: lower_bound + fixed_cost,
        default_cost,
        default_billed,
        default_placed,
    }
}

fn improve(before: &Engine, pods: &[PodId], default: &Trial) -> Option<Trial> {
    let (model, seats) = (&before.model, default.seats(&before.model));
    let choices = Choices::new(model, pods, default.done.pending.iter().map(|it| it.0).collect());
    let effort = model.settings().search.effort as usize;
    // Each way copies the model, so running pods count too.
    let affordable = (PODS_RETRIED / (pods.len() + model.pods.len() / 100).max(1)).min(MOST_WAYS) * effort;
    let ways =
        choices.count().min(if default.done.pending.is_empty() { affordable } else { affordable.max(4 * effort) });
    let steered = (0..ways).into_par_iter().filter_map(|way| {
        let mut engine = before.fork();
        let done = choices.provision(&mut engine, pods, way);
        let trial = Trial::new(engine, done);
        (trial.done.placements.len() >= seats.len()).then(|| trial.change())
    });
    let mut starts: Vec<Change> = steered.collect();
    starts.insert(0, default.change());
    let most_placed = starts.iter().map(|start| start.placements.len()).max().unwrap_or(0);
    starts.sort_by_key(|start| start.placements.len() < most_placed);
    starts.truncate(1 + affordable.max(usize::from(most_placed > seats.len())));
    let work = work_for(model, most_placed);
    let progress = Progress::new(model.settings(), work.saturating_mul(starts.len() as u64));
    let trials = starts.par_iter().enumerate().filter_map(|(index, start)| {
        let repacked = repack(model, start, model.settings().seed.wrapping_add(index as u64), work, &progress);
        let acceptable =
            |change: &Change| carry_out(before, change, pods).filter(|it| it.improves_on(default, &seats, model));
        acceptable(&repacked).or_else(|| acceptable(start)).map(|trial| (index, trial))
    });
    trials.min_by_key(|(index, trial)| (trial.rank(), *index)).map(|(_, trial)| trial)
}

/// Commits a change if it holds, then tries the other pods again, since it may have left a limit unspent.
fn carry_out(before: &Engine, change: &Change, pods: &[PodId]) -> Option<Trial> {
    let mut engine = before.fork();
    engine.commit(change).ok()?;
    let rest = pods.iter().copied().filter(|pod| engine.model.pods[*pod].node.is_none()).collect();
    let Provisioned { placements, pending, .. } = engine.provision_pods(rest);
    let nodes = (before.model.nodes.len()..engine.model.nodes.len()).map(NodeId::from).collect();
    Some(Trial::new(engine, Provisioned { nodes, placements: [&change.placements[..], &placements].concat(), pending }))
}

fn repack(before: &Model, start: &Change, seed: u64, work: u64, progress: &Progress) -> Change {
    if start.launches.is_empty() {
        return start.clone();
    }
    let (mut model, unbound) = (before.clone(), unbound_claims(before));
    let bundles = model.tentatively(|model| {
        let seats = seat::apply(model, start);
        Bundler::new(model, &seats, &unbound, true).bundles(before.nodes.len())
    });
    let mut problem = Problem::new(&mut model, bundles, &start.launches);
    for bin in problem.given.iter().filter(|bin| !bin.items.is_empty()) {
        // Whatever kept a pod from a heavier pool when it opened this node still does.
        let opens = &mut problem.items[bin.items[0] as usize].opens;
        *opens = problem.offers[bin.offer].weight.min(*opens);
    }
    let mut search = Search::new(&problem, seed);
    search = search.rebuilt().filter(|rebuilt| rebuilt.cost <= search.cost).unwrap_or(search);
    let perfect: f64 = problem.items.iter().map(|item| item.value).sum();
    let exact = before.nodes.is_empty() && before.reservations.is_empty() && problem.items.len() > PODS_RETRIED;
    let goal = if exact { perfect * (1.0 + CLOSE_ENOUGH / f64::from(before.settings().search.effort)) } else { 0.0 };
    search.improve(work, Money::from_dollars(goal), progress);
    change_of(&problem, &search.bins)
}

/// Pods keep their turns, and nodes are numbered as their first pods come.
pub fn change_of(problem: &Problem, bins: &[Bin]) -> Change {
    let pods_of =
        |bin: &Bin| bin.items.iter().flat_map(|item| problem.bundles[*item as usize].pods.clone()).collect_vec();
    let turns = bins.iter().enumerate().flat_map(|(index, bin)| pods_of(bin).into_iter().map(move |it| (it, index)));
    let (mut change, mut nodes) = (Change::default(), vec![None; bins.len()]);
    for ((_, pod), bin) in turns.sorted_unstable() {
        let node = *nodes[bin].get_or_insert_with(|| match problem.offers[bins[bin].offer].source {
            Source::Running(node) => node,
            Source::New { line, offering } => {
                change.launches.push(problem.market.launch(line, offering));
                (problem.model.nodes.len() + change.launches.len() - 1).into()
            }
        });
        change.placements.push((pod, node));
    }
    change
}

/// The launch that made a planned node.
pub fn launch_of(model: &Model, node: NodeId) -> Launch {
    let node = &model.nodes[node];
    let (pool, offering) = node.pool.zip(node.offering).expect("a planned node has a pool and an offering");
    let is_open = |key| !model.menu_of(pool).carries(key) && !Key::names_a_node(key);
    let labels = node.source.metadata.labels.filtered(|name| model.symbols.find_key(name).is_some_and(is_open));
    Launch { pool, offering, labels }
}
