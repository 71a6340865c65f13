//! The cheapest cluster found that a migration can reach.

use itertools::Itertools;

use super::{
    bill::Costs,
    bound,
    migrate::Migration,
    provision::{launch_of, provision},
    target::{Scope, movers, targets},
};
use crate::{
    HashMap, HashSet,
    api::Money,
    disrupt::{Action, Blocker, Settled},
    model::{Model, NodeId, PodId},
    plan::Change,
    provision::{Engine, Provisioned},
    wording::count,
};

/// How often the search starts again without the nodes that its migration could not remove.
const MOST_ROUNDS: usize = 3;

/// What describes actions as they are carried out.
pub type Record<L> = fn(&mut L, &Model, &Action);

/// What `cheapest` did with a cluster.
#[derive(Debug)]
pub struct Consolidated<L> {
    pub settled: Settled,
    pub log: L,
    /// No cluster that keeps the blocked nodes and runs the same pods costs less.
    pub lower_bound: Money,
    /// Evictions, and the list and billed cost that they reach. Each costs less than the one before.
    pub stages: Vec<(usize, Money, Money)>,
    /// The default planner's list and billed cost, and how many pods it leaves pending.
    pub default: (Money, Money, usize),
}

/// A cluster, and what has been done to it.
struct Run<L> {
    engine: Engine,
    settled: Settled,
    diary: Diary<L>,
}

#[derive(Default)]
struct Diary<L> {
    log: L,
    evictions: usize,
    moved: HashSet<PodId>,
}

impl<L> Diary<L> {
    fn watch(&mut self, record: Record<L>) -> impl FnMut(&Model, &Action) {
        move |model, action| {
            record(&mut self.log, model, action);
            self.evictions += action.moves.len();
            self.moved.extend(action.moves.iter().map(|it| it.pod));
        }
    }
}

impl<L: Default> Run<L> {
    fn new(engine: Engine, settled: Settled) -> Self {
        Self { engine, settled, diary: Diary::default() }
    }

    /// Karpenter's loop, run to its end.
    fn by_default(mut self, record: Record<L>) -> Self {
        self.settled.run(&mut self.engine, self.diary.watch(record));
        self
    }

    /// Lets Karpenter's loop find what is left, as far as that moves no pod again and keeps to the cap.
    fn finish(&mut self, record: Record<L>) {
        let cap = self.engine.model.settings().search.max_evictions;
        while let Some(command) = self.settled.disruptor.next(&mut self.engine) {
            let evictions = &command.change.evictions;
            let allowed = cap.is_none_or(|cap| self.diary.evictions + evictions.len() <= cap)
                && !evictions.iter().any(|pod| self.diary.moved.contains(pod));
            if !allowed || command.doomed.is_some() {
                self.settled.disruptor.give_up(&command);
            } else if let Some(action) = self.settled.carry_out(&mut self.engine, &command) {
                self.diary.watch(record)(&self.engine.model, &action);
            }
        }
        self.settled.provision(&mut self.engine);
        self.settled.halt = Some(halt(cap));
    }

    fn costs(&self) -> Costs {
        Costs::of(&self.engine.model)
    }

    /// Running every pod comes first, then replacing what has drifted, then money, then peace.
    fn rank(&self) -> (usize, usize, Costs, usize) {
        let drifted = self.engine.model.present_nodes().filter(|node| self.settled.disruptor.drift_of(*node).is_some());
        (self.settled.provisioned.pending.len(), drifted.count(), self.costs(), self.diary.evictions)
    }
}

/// What holds a node that nothing else does.
fn halt(cap: Option<usize>) -> Blocker {
    let (kind, object, detail, remedy) = match cap {
        Some(cap) => {
            let detail =
                format!("removing it too would pass the cap of {}, or move a pod twice", count(cap, "eviction"));
            ("MaxEvictions", "--max-evictions", detail, "raise --max-evictions")
        }
        None => (
            "MovedAlready",
            "--planner",
            "removing it too would move a pod twice".into(),
            "consolidate again afterwards",
        ),
    };
    Blocker { kind, object: object.into(), detail, remedy: Some(remedy.into()) }
}

/// The cluster once its pending pods have nodes, from which every migration starts.
struct Start<L> {
    engine: Engine,
    cost_before: Money,
    provisioned: Provisioned,
    record: Record<L>,
    stages: Vec<(usize, Costs)>,
}

impl<L: Default> Start<L> {
    fn begin(&self) -> Run<L> {
        let mut engine = self.engine.fork();
        let settled = Settled::after(&mut engine, self.cost_before, self.provisioned.clone());
        Run::new(engine, settled)
    }

    /// The best migration that the search finds from a head start.
    fn search(&mut self, mut scope: Scope, head_start: &Change) -> Run<L> {
        let (origin, mut best) = (self.begin(), self.begin());
        for _ in 0..MOST_ROUNDS {
            let (mut stuck, mut hit_limit) = (Vec::new(), false);
            for target in targets(&origin.engine.model, &origin.settled.disruptor, &scope, head_start) {
                let mut run = self.begin();
                let mut migration = Migration::new(&mut run.engine, &mut run.settled, &target);
                (stuck, hit_limit) = (migration.run(&mut run.diary.watch(self.record)), migration.hit_limit);
                self.stages.push((run.diary.evictions, run.costs()));
                best = if run.rank() < best.rank() { run } else { best };
            }
            match (stuck.is_empty(), hit_limit && scope.reuses_limits) {
                (true, _) => break,
                (_, true) => scope.reuses_limits = false,
                _ => scope.nodes.retain(|node| !stuck.contains(node)),
            }
        }
        best.finish(self.record);
        best
    }
}

/// Provisions for the pending pods, then replaces any nodes by any others.
pub fn consolidate<L: Default + Send>(engine: &mut Engine, record: Record<L>) -> Consolidated<L> {
    let (mut own, mut theirs) = (engine.fork(), engine.fork());
    let (provisioned, settled) = (provision(&mut own).provisioned, Settled::begin(&mut theirs));
    let mut start = Start { engine: own, cost_before: settled.cost_before, provisioned, record, stages: Vec::new() };
    let origin = start.begin();
    let (model, disruptor) = (&origin.engine.model, &origin.settled.disruptor);
    let nodes = model.present_nodes().filter(|node| disruptor.reason_to_remove(model, *node).is_some()).collect();
    let scope = Scope { nodes, reuses_limits: true };
    let (mut best, default) = rayon::join(
        || start.search(scope.clone(), &Change::default()),
        || Run::new(theirs, settled).by_default(record),
    );
    let (default_rank, cap) = (default.rank(), model.settings().search.max_evictions.unwrap_or(usize::MAX));
    let is_beaten = |run: &Run<L>| {
        default_rank < run.rank() || (default_rank.0 == run.rank().0 && !run.costs().is_within(&default_rank.2))
    };
    if is_beaten(&best) && default.diary.evictions <= cap {
        // Karpenter's loop chose better domains. Its end, reached directly, is a head start.
        let end = start.begin().by_default(record).engine.model;
        let second = start.search(scope.clone(), &shortcut(model, &end));
        best = if !is_beaten(&second) && second.diary.evictions <= cap { second } else { default };
    }
    let lower_bound = bound::of_cluster(engine, &best.engine.model, &scope.nodes);
    let stages = frontier(start.stages, (best.diary.evictions, best.costs()));
    *engine = best.engine;
    let default = (default_rank.2.list, default_rank.2.billed, default_rank.0);
    Consolidated { settled: best.settled, log: best.diary.log, lower_bound, stages, default }
}

/// The one change that moves each pod straight to where it ends.
fn shortcut(from: &Model, to: &Model) -> Change {
    let removals = from.present_nodes().filter(|node| !to.nodes[*node].present).collect_vec();
    let (mut change, mut launched) = (Change::default(), HashMap::default());
    for (pod, node) in
        removals.iter().flat_map(|node| movers(from, *node)).filter_map(|pod| Some((pod, to.pods[pod].node?)))
    {
        let launch = || {
            change.launches.push(launch_of(to, node));
            NodeId::from(from.nodes.len() + change.launches.len() - 1)
        };
        let node = if node.index() < from.nodes.len() { node } else { *launched.entry(node).or_insert_with(launch) };
        change.placements.push((pod, node));
    }
    Change { removals, ..change }
}

/// The stages that no other beats in both evictions and cost, up to the last.
fn frontier(stages: Vec<(usize, Costs)>, last: (usize, Costs)) -> Vec<(usize, Money, Money)> {
    let mut frontier: Vec<(usize, Costs)> = Vec::new();
    for stage in stages.into_iter().filter(|stage| stage.0 < last.0 && stage.1 > last.1).sorted() {
        frontier.extend(frontier.last().is_none_or(|before| stage.1 < before.1).then_some(stage));
    }
    frontier.into_iter().chain([last]).map(|(evictions, costs)| (evictions, costs.list, costs.billed)).collect()
}
