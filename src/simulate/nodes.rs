//! A node's life: launched, started, marked for deletion, drained, gone.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::{
    Seconds,
    agenda::{Due, ForNode},
    world::World,
};
use crate::{
    api::{Duration, NodeClaimSpec, PodSpec, keys},
    model::{Amounts, Launch, Model, NodeId, PodId},
    wording::dollars,
    workload::Role,
};

/// Karpenter's default `expireAfter`.
const THIRTY_DAYS: Seconds = 720 * 3600;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Phase {
    Starting,
    #[default]
    Running,
    /// Marked for deletion, and waiting for these replacements to start.
    Replaced(Vec<NodeId>),
    Draining {
        since: Seconds,
    },
}

/// What the model does not know of a node.
#[derive(Clone, Debug, Default)]
pub struct NodeState {
    pub phase: Phase,
    /// A spec that names this node and nothing else, for controllers' views of its pods.
    pub binding: Arc<PodSpec>,
    pub last_pod_event: Option<Timestamp>,
    /// How many pods Karpenter has planned onto it that have not arrived.
    pub promises: u32,
    /// The pods that its preempted pods make way for.
    pub cleared_for: Vec<PodId>,
    /// Its `terminationGracePeriod`.
    pub drain_limit: Option<Seconds>,
    /// Whether it has had its notice as a spot node.
    pub interrupted: bool,
}

/// `m6i.large spot in a`.
pub fn describe(model: &Model, node: NodeId) -> String {
    let [what, how, zone] =
        [keys::INSTANCE_TYPE, keys::CAPACITY_TYPE, keys::ZONE].map(|key| model.nodes[node].label(key).unwrap_or("?"));
    format!("{what} {how} in {zone}, {} an hour", dollars(model.cost_of(node)))
}

impl World<'_> {
    /// The state of a node that is new to the run. Sets its timers.
    pub fn welcome(&mut self, id: NodeId) -> NodeState {
        let model = self.engine.truth();
        let node = &model.nodes[id];
        let template = node.pool.map(|pool| &model.pools[pool].source.spec.template.spec);
        let spec: Option<&NodeClaimSpec> = node.claim.as_ref().map(|claim| &claim.spec).or(template);
        let seconds = |duration: Duration| duration.finite().map(|it| it.as_secs());
        let state = NodeState {
            phase: if node.initialized { Phase::Running } else { Phase::Starting },
            binding: Arc::new(PodSpec { node_name: node.name().clone(), ..PodSpec::default() }),
            drain_limit: spec.and_then(|spec| seconds(spec.termination_grace_period?)),
            ..NodeState::default()
        };
        if let Some(life) = spec.and_then(|spec| spec.expire_after.map_or(Some(THIRTY_DAYS), seconds)) {
            let born = node.claim.as_ref().map_or(&node.source.metadata, |claim| &claim.metadata).creation_timestamp;
            let end = born.map(|born| self.second_of(born).saturating_add(life.max(1)));
            // A Node without a NodeClaim that should be long gone was written by hand, and its date says nothing.
            let end = end.filter(|end| *end > self.now || node.claim.is_some());
            self.agenda.add(end.unwrap_or(self.now.saturating_add(life.max(1))), Due::Node(id, ForNode::Expired));
        }
        if state.phase == Phase::Starting {
            self.after(self.setup.node_startup, Due::Node(id, ForNode::Started));
        }
        state
    }

    pub fn launch(&mut self, launch: &Launch) -> NodeId {
        let id = NodeId::from(self.nodes.len());
        self.engine.edit(|model| {
            model.launch(launch);
            model.nodes[id].initialized = false;
        });
        let state = self.welcome(id);
        self.nodes.push(state);
        self.withhold(id);
        self.meter.totals.launches += 1;
        self.count_node(id, 1);
        self.disruption.changed.insert(id);
        id
    }

    /// Keeps the room that the planner expects daemons to take.
    pub fn withhold(&mut self, node: NodeId) {
        let model = &mut self.engine.model;
        if model.quirks.coarse_overhead {
            return model.withhold_for_daemons(node);
        }
        let awaited = if model.nodes[node].initialized { Vec::new() } else { model.missing_daemons(node) };
        let footprints = awaited.into_iter().map(|daemon| &model.daemons[daemon].footprint);
        model.nodes[node].withheld = footprints.fold(Amounts::default(), |sum, footprint| sum.plus(footprint));
        model.touch(node);
    }

    pub fn set_phase(&mut self, node: NodeId, phase: Phase) {
        let leaving = matches!(phase, Phase::Replaced(_) | Phase::Draining { .. });
        self.engine.edit(|model| {
            model.nodes[node].initialized = phase != Phase::Starting;
            model.set_deleting(node, leaving);
        });
        self.queue.set_open(node, phase == Phase::Running);
        _ = if leaving { self.leaving.insert(node) } else { self.leaving.remove(&node) };
        self.nodes[node].phase = phase;
        for pod in std::mem::take(&mut self.nodes[node].cleared_for) {
            self.stop_preempting(pod);
            self.batch.trigger(self.now);
        }
        self.withhold(node);
        self.review(node);
        self.start_daemons(node);
    }

    /// Has whoever waits on a node look at it again.
    pub fn review(&mut self, node: NodeId) {
        self.disruption.changed.insert(node);
        if let Phase::Draining { .. } = self.nodes[node].phase {
            self.to_drain.insert(node);
        }
    }

    /// A pod has left a node.
    pub fn vacated(&mut self, node: NodeId) {
        self.review(node);
        self.withhold(node);
        self.queue.note_room(node);
        self.batch.retry(self.now);
    }

    pub fn node_started(&mut self, id: NodeId) {
        self.nodes[id].last_pod_event = Some(self.clock());
        self.set_phase(id, Phase::Running);
        // Pods that were planned here and are turned away need another plan.
        self.batch.trigger(self.now);
        for node in self.waiting_for(id) {
            let Phase::Replaced(replacements) = &mut self.nodes[node].phase else { continue };
            replacements.retain(|it| *it != id);
            if replacements.is_empty() {
                self.set_phase(node, Phase::Draining { since: self.now });
            }
        }
    }

    /// The nodes that a starting node replaces.
    fn waiting_for(&self, id: NodeId) -> Vec<NodeId> {
        let waits = |node: &NodeId| matches!(&self.nodes[*node].phase, Phase::Replaced(by) if by.contains(&id));
        self.leaving.iter().copied().filter(waits).collect()
    }

    /// Drains a node whatever the NodePool's budgets say, and with no replacement started first.
    pub fn expel(&mut self, node: NodeId, kind: &str, why: String) {
        let phase = self.nodes[node].phase.clone();
        if matches!(phase, Phase::Draining { .. }) {
            return;
        }
        self.record(kind, self.truth().nodes[node].name().to_string(), why);
        if phase == Phase::Starting {
            return self.remove_node(node);
        }
        self.set_phase(node, Phase::Draining { since: self.now });
        self.batch.trigger(self.now);
    }

    /// Takes a node away, with whatever is still on it or waits for it.
    pub fn remove_node(&mut self, id: NodeId) {
        if self.nodes[id].phase == Phase::Starting {
            self.waiting_for(id).into_iter().for_each(|node| self.set_phase(node, Phase::Running));
        }
        self.set_phase(id, Phase::Draining { since: self.now });
        let bound = self.truth().nodes[id].pods.iter().copied();
        for pod in bound.chain(self.queue.daemons_for(id)).sorted().collect_vec() {
            let model = self.engine.truth();
            let state = &model.pods[pod];
            let lost = !state.terminating && !state.belongs_to_node() && state.source.role != Role::Buffer;
            self.meter.totals.pods_lost += u64::from(lost);
            self.remove_pod(pod);
        }
        self.release_daemon_claims(id);
        self.count_node(id, -1);
        self.meter.totals.removals += 1;
        let reservation = self.truth().offering_of(id).and_then(|offering| offering.reservation);
        self.engine.edit(|model| {
            model.remove_node(id);
            reservation
                .into_iter()
                .for_each(|it| model.set_reservation(it, model.reservations[it.index()].left.saturating_add(1)));
        });
        self.leaving.remove(&id);
        self.to_drain.remove(&id);
        self.queue.counts_shifted = true;
        self.batch.retry(self.now);
    }
}
