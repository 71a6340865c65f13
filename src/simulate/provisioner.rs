//! Karpenter's provisioning loop. It launches nodes and binds nothing: a plan is only a promise of room.

use itertools::Itertools;

use super::{
    Seconds,
    nodes::{Phase, describe},
    world::World,
};
use crate::{
    HashMap,
    model::{Launch, NodeId, PodId, Shapes, ids_of},
    optimize::{self, launch_of},
    provision::{Engine, Provisioned, static_gap},
    rules::{Needs, Reason, Spot, resources, volumes},
    settings::Planner,
    wording::{count, list},
};

/// A batch closes after this long without a new pod.
const IDLE: Seconds = 1;
/// It closes after this long in any case. Pods that stay pending are tried again as often.
const LONGEST: Seconds = 10;

/// Karpenter's batch window.
#[derive(Debug, Default)]
pub struct Batch {
    /// When it opened, and when the last pod came.
    window: Option<(Seconds, Seconds)>,
    retry: Option<Seconds>,
}

impl Batch {
    /// A pod needs room.
    pub fn trigger(&mut self, now: Seconds) {
        self.window = Some((self.window.map_or(now, |(opened, _)| opened), now));
    }

    /// Something changed that a pod which is still pending may have waited for.
    pub fn retry(&mut self, now: Seconds) {
        self.retry.get_or_insert(now + LONGEST);
    }

    pub fn due(&self) -> Option<Seconds> {
        self.window.map(|(opened, last)| (last + IDLE).min(opened + LONGEST)).or(self.retry)
    }
}

/// The pods that Karpenter must find room for, and the room that it has promised.
#[derive(Debug, Default)]
pub struct Outlook {
    /// Those on nodes that are marked for deletion.
    movers: Vec<PodId>,
    promised: Vec<(PodId, NodeId)>,
    unplanned: Vec<PodId>,
}

impl Outlook {
    /// Runs `plan` on the cluster as it will be if every promise that still fits is kept. It gets the pods left over.
    pub fn foresee<T>(self, engine: &mut Engine, plan: impl FnOnce(&mut Engine, Vec<PodId>) -> T) -> T {
        engine.tentatively(|engine| {
            let Self { movers, promised, mut unplanned } = self;
            engine.edit(|model| movers.iter().for_each(|pod| model.evict(*pod)));
            for (pod, node) in promised {
                let model = &engine.model;
                if model.nodes[node].is_open() && resources::check(model, &model.pods[pod].profile, node).is_ok() {
                    engine.edit(|model| volumes::seat(model, pod, node));
                } else {
                    unplanned.push(pod);
                }
            }
            plan(engine, unplanned)
        })
    }
}

impl World<'_> {
    /// Notes where room is planned for a pod. Such a node is not disrupted.
    pub fn promise(&mut self, pod: PodId, node: Option<NodeId>) {
        let former = std::mem::replace(&mut self.pods[pod].promised, node);
        for (node, by) in [(former, -1), (node, 1)].into_iter().filter(|_| former != node) {
            if let Some(node) = node {
                self.nodes[node].promises = self.nodes[node].promises.wrapping_add_signed(by);
                self.disruption.changed.insert(node);
            }
        }
    }

    pub fn outlook(&self) -> Outlook {
        let (model, mut outlook) = (&self.engine.model, Outlook::default());
        let stays = |pod: PodId| model.is_protected(pod) || self.disruptor.budgets.never_allow(model, pod);
        let leaving = self.leaving.iter().flat_map(|node| &model.nodes[*node].pods).copied();
        outlook.movers = leaving.filter(|pod| model.pods[*pod].is_reschedulable() && !stays(*pod)).sorted().collect();
        let pending = self.queue.waiting.iter().copied().filter(|pod| !model.pods[*pod].belongs_to_node()).sorted();
        for pod in outlook.movers.iter().copied().chain(pending) {
            let state = &self.pods[pod];
            // A pending pod that a running node has not taken will not get there.
            let holds = |node: &NodeId| model.pods[pod].node.is_some() || self.nodes[*node].phase == Phase::Starting;
            match state.promised.filter(holds) {
                _ if state.preempting.is_some() => {}
                Some(node) => outlook.promised.push((pod, node)),
                None => outlook.unplanned.push(pod),
            }
        }
        outlook
    }

    /// kube-scheduler has found no node for a new pod.
    pub fn turned_down(&mut self, pod: PodId) {
        match self.pods[pod].home {
            None => self.batch.trigger(self.now),
            Some(node) => {
                let why = self.why_refused(pod, node);
                self.note_pending(pod, "StuckDaemon", why);
            }
        }
    }

    /// What kube-scheduler holds against a node, if anything.
    fn why_refused(&mut self, pod: PodId, node: NodeId) -> Option<Reason> {
        let model = self.engine.truth_mut();
        let rejection = Needs::of_scheduler(model, pod).check(model, node).err()?;
        Some(rejection.reason(model, &Shapes::default(), pod, Spot::Node(node)))
    }

    /// Keeps why a pod waits, and records it if that is news for its workload.
    fn note_pending(&mut self, pod: PodId, kind: &'static str, why: Option<Reason>) {
        let former = std::mem::replace(&mut self.pods[pod].reason, why.clone());
        let Some(why) = why.filter(|why| former.is_none_or(|former| former.reason != why.reason)) else { return };
        let workload = self.truth().pods[pod].workload();
        let recent = self.meter.decisions.iter().rev().take_while(|it| it.at == self.now).take(20);
        if !recent.into_iter().any(|it| it.kind == kind && it.subject == workload) {
            self.record(kind, workload, why.detail.to_string());
        }
    }

    pub fn provision_if_due(&mut self) {
        if self.batch.due().is_none_or(|due| due > self.now) {
            return;
        }
        self.keep_static_pools();
        self.batch = Batch::default();
        let (tried, (done, launches)) =
            self.outlook().foresee(&mut self.engine, |engine, pods| (pods.clone(), plan(engine, pods)));
        let launched = launches.iter().map(|launch| self.launch(launch)).collect_vec();
        let planned: HashMap<PodId, NodeId> = done.placements.iter().copied().collect();
        self.record_launches(&launched, &done.placements);
        for pod in tried {
            let node = planned.get(&pod).copied();
            self.promise(pod, node);
            if let Some(node) = node.filter(|_| self.truth().pods[pod].is_pending()) {
                // Karpenter takes a running node to have room, and kube-scheduler does not.
                let why = (self.nodes[node].phase == Phase::Running).then(|| self.why_refused(pod, node)).flatten();
                self.note_pending(pod, "Pending", why);
            }
        }
        done.pending.into_iter().for_each(|(pod, why)| self.note_pending(pod, "Pending", Some(why)));
    }

    fn keep_static_pools(&mut self) {
        for pool in ids_of(&self.engine.model.pools) {
            let (surplus, lacking) = static_gap(&self.engine.model, pool);
            surplus.into_iter().for_each(|node| self.expel(node, "Deleted", "its NodePool has too many nodes".into()));
            for _ in 0..lacking {
                let Some(launch) = self.engine.scheduler.static_launch(&self.engine.model, pool) else { break };
                let node = self.launch(&launch);
                let detail = format!("{}, for its NodePool's replicas", describe(self.truth(), node));
                self.record("Launched", self.truth().nodes[node].name().to_string(), detail);
            }
        }
    }

    fn record_launches(&mut self, launched: &[NodeId], placements: &[(PodId, NodeId)]) {
        let pods = placements.iter().map(|(pod, node)| (*node, *pod)).into_group_map();
        for node in launched {
            let (model, pods) = (self.truth(), pods.get(node).map_or(&[][..], Vec::as_slice));
            let owners = pods.iter().map(|pod| model.pods[*pod].workload()).unique().collect_vec();
            let misled =
                |pod: &PodId| self.pods[*pod].promised.is_some_and(|it| self.nodes[it].phase == Phase::Running);
            let again = if pods.iter().any(misled) { "; room planned earlier was not there" } else { "" };
            let purpose = match pods {
                [] => "for no pod that will run there".into(),
                _ => format!("for {} of {}{again}", count(pods.len(), "pod"), list(&owners, 3)),
            };
            self.record(
                "Launched",
                model.nodes[*node].name().to_string(),
                format!("{}, {purpose}", describe(model, *node)),
            );
        }
    }
}

/// Room for some pods, and the nodes that it takes.
fn plan(engine: &mut Engine, pods: Vec<PodId>) -> (Provisioned, Vec<Launch>) {
    let seeks_cheapest = engine.model.settings().planner == Planner::Cheapest;
    let mut done = engine.tentatively(|engine| with_launches(engine.provision_pods(pods), engine));
    // The search is worth its time only where something is bought.
    if seeks_cheapest && !done.1.is_empty() {
        let mut fork = engine.fork();
        done = with_launches(optimize::provision(&mut fork).provisioned, &fork);
    }
    done
}

fn with_launches(done: Provisioned, engine: &Engine) -> (Provisioned, Vec<Launch>) {
    let launches = done.nodes.iter().map(|node| launch_of(&engine.model, *node)).collect();
    (done, launches)
}
