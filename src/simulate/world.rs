//! One run: the cluster, the clock, and who wakes when.

use std::{collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use rand::{SeedableRng, rngs::StdRng};

use super::{
    Failure, Seconds,
    agenda::{Agenda, Due, ForNode, ForPod},
    budgets::Coverage,
    disruption::DisruptionLoop,
    market::Market,
    meter::Meter,
    nodes::NodeState,
    pods::{PodState, Registry},
    provisioner::Batch,
    scheduler::Queue,
    script::Script,
    variant::Setup,
    workloads::Workloads,
};
use crate::{
    Cluster, Result,
    disrupt::Disruptor,
    model::{Model, NodeId},
    provision::Engine,
    settings::Planner,
};

pub struct World<'a> {
    pub script: &'a Script,
    pub setup: &'a Setup,
    /// The inputs with every change so far, and the pods and nodes of the start. Controllers and supply come from here.
    pub declared: Arc<Cluster>,
    /// Every edit goes to both of its models, so they share all ids of pods and nodes.
    pub engine: Engine,
    pub disruptor: Disruptor,
    pub now: Seconds,
    pub agenda: Agenda,
    pub pods: Vec<PodState>,
    pub nodes: Vec<NodeState>,
    /// The nodes that are marked for deletion.
    pub leaving: BTreeSet<NodeId>,
    /// The nodes whose drain may be able to go on.
    pub to_drain: BTreeSet<NodeId>,
    pub registry: Registry,
    pub workloads: Workloads,
    pub coverage: Coverage,
    pub queue: Queue,
    pub batch: Batch,
    pub disruption: DisruptionLoop,
    pub market: Market,
    pub meter: Meter,
    pub failures: Vec<Failure>,
}

impl<'a> World<'a> {
    pub fn new(script: &'a Script, setup: &'a Setup, seed: u64) -> Self {
        let declared = setup.cluster.clone();
        let engine = Engine::as_it_stands(&declared.later(Default::default(), Default::default()), setup.planner());
        // Interruptions draw from a source of their own, so that one more pod does not change them.
        let [ties, chance] = [seed, !seed].map(StdRng::seed_from_u64);
        let mut world = Self {
            disruptor: Disruptor::new(&engine.model),
            meter: Meter::new(script.scenario.duration.0),
            queue: Queue::new(ties),
            market: Market::new(chance),
            script,
            setup,
            declared,
            engine,
            now: 0,
            agenda: Agenda::default(),
            pods: Vec::new(),
            nodes: Vec::new(),
            leaving: BTreeSet::new(),
            to_drain: BTreeSet::new(),
            registry: Registry::default(),
            workloads: Workloads::default(),
            coverage: Coverage::default(),
            batch: Batch::default(),
            disruption: DisruptionLoop::default(),
            failures: Vec::new(),
        };
        if setup.planner() == Planner::Cheapest {
            let limit = "in a run, cheapest chooses the nodes to launch, and Karpenter's loop those to remove";
            world.meter.warnings.insert(limit.into());
        }
        world.plan_events();
        world.populate();
        world
    }

    /// Runs to the end of the scenario.
    pub fn run(&mut self) -> Result<()> {
        let end = self.script.scenario.duration.0;
        loop {
            while let Some(due) = self.agenda.pop_due(self.now) {
                self.handle(due)?;
            }
            self.settle();
            self.provision_if_due();
            self.disrupt_if_due();
            self.settle();
            let next = [self.agenda.next_time(), self.batch.due(), self.disruption.due].into_iter().flatten().min();
            self.advance(next.map_or(end, |next| next.clamp(self.now, end)));
            if next.is_none_or(|next| next > end) {
                return Ok(());
            }
        }
    }

    fn advance(&mut self, to: Seconds) {
        self.measure_until(to);
        self.now = to;
        let clock = self.clock();
        self.engine.edit(|model| model.now = clock);
    }

    fn handle(&mut self, due: Due) -> Result<()> {
        match due {
            Due::Event(index) => return self.happen(index),
            Due::Relief(condition) => self.relieve(condition),
            Due::Cron(workload) => self.fire(workload),
            Due::Minute => self.read_schedules(),
            Due::Node(node, _) if !self.truth().nodes[node].present => {}
            Due::Node(node, ForNode::Started) => self.node_started(node),
            Due::Node(node, ForNode::Review) => self.review(node),
            Due::Node(node, ForNode::Expired) => self.expel(node, "Expired", "it is past expireAfter".into()),
            Due::Node(node, ForNode::Reclaimed) => self.remove_node(node),
            Due::Pod(pod, _) if self.truth().pods[pod].gone => {}
            Due::Pod(pod, ForPod::Gone) => self.remove_pod(pod),
            Due::Pod(pod, _) if self.truth().pods[pod].terminating => {}
            Due::Pod(pod, ForPod::Ready) => self.pod_ready(pod),
            Due::Pod(pod, ForPod::Finished) => self.finish(pod),
        }
        Ok(())
    }

    /// Lets those who react at once do so, until none has anything left to do.
    pub fn settle(&mut self) {
        loop {
            self.reconcile();
            self.schedule();
            self.recount_budgets();
            self.drain();
            if self.workloads.stirred.is_empty() && self.queue.is_quiet() && self.coverage.is_current() {
                return self.tell_disruptor();
            }
        }
    }

    pub fn truth(&self) -> &Model {
        self.engine.truth()
    }

    pub fn clock(&self) -> Timestamp {
        self.declared.settings.now.saturating_add(SignedDuration::from_secs(self.now)).unwrap_or(Timestamp::MAX)
    }

    /// The first second of the run that is not before a time.
    pub fn second_of(&self, time: Timestamp) -> Seconds {
        let since = time.duration_since(self.declared.settings.now);
        since.as_secs() + Seconds::from(since.subsec_nanos() > 0)
    }

    pub fn after(&mut self, wait: Seconds, due: Due) {
        self.agenda.add(self.now.saturating_add(wait.max(0)), due);
    }
}
