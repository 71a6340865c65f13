//! Provisioning and disruption, carried out until nothing more changes.

use itertools::Itertools;

use super::{
    Blocker, Command, Disruptor,
    moves::{self, Move},
    waves::Waves,
};
use crate::{
    HashMap,
    api::{DisruptionReason, Money, Resource},
    model::{Model, NodeId, PodId, PvcId, Quirks},
    plan::Change,
    provision::{Engine, Provisioned},
    wording::list,
};

/// A command that was carried out. Its ids are those of the engine's truth.
#[derive(Clone, Debug)]
pub struct Action {
    pub wave: u32,
    pub reason: DisruptionReason,
    /// How its node drifted, if that is the reason.
    pub drift: Option<String>,
    pub removed: Vec<NodeId>,
    pub launched: Vec<NodeId>,
    pub moves: Vec<Move>,
    /// Daemons' claims on the removed nodes, each with whether it is left behind.
    pub claims: Vec<(PvcId, bool)>,
    /// Pods that were deleted with their node although they were not its daemons.
    pub lost: Vec<PodId>,
}

/// A cluster on its way to rest.
#[derive(Debug)]
pub struct Settled {
    pub disruptor: Disruptor,
    pub cost_before: Money,
    /// Everything that was done for pending pods.
    pub provisioned: Provisioned,
    /// For each pending pod that had to wait for room, the wave after which it got it.
    pub waited: HashMap<PodId, u32>,
    /// Nodes that were being deleted already, and are gone.
    pub finished: Vec<NodeId>,
    /// How many pods were evicted from nodes that were being deleted.
    pub drained: usize,
    /// What stopped the run short, if anything did.
    pub halt: Option<Blocker>,
    pub warnings: Vec<String>,
    waves: Waves,
}

impl Settled {
    /// Provisions for the pending pods, and lets the nodes that are being deleted go.
    pub fn begin(engine: &mut Engine) -> Self {
        let cost_before = engine.truth().hourly_cost();
        let provisioned = engine.provision();
        Self::after(engine, cost_before, provisioned)
    }

    /// The same, where provisioning has been done.
    pub fn after(engine: &mut Engine, cost_before: Money, provisioned: Provisioned) -> Self {
        let model = &engine.model;
        let is_drained = |node: &NodeId| model.nodes[*node].pods.iter().all(|pod| !model.pods[*pod].is_reschedulable());
        let finished =
            model.present_nodes().filter(|node| model.nodes[*node].deleting).filter(is_drained).collect_vec();
        let drained = engine.truth().pods.iter().filter(|pod| pod.evicted).count();
        engine.edit(|model| Change { removals: finished.clone(), ..Change::default() }.apply(model, |_, _, _| {}));
        let (disruptor, (waited, halt, warnings, waves)) = (Disruptor::new(&engine.model), Default::default());
        let mut settled =
            Self { disruptor, cost_before, provisioned, waited, finished, drained, halt, warnings, waves };
        if engine.model.quirks.single_pass {
            settled.provision(engine);
        }
        settled
    }

    /// Runs Karpenter's loops to their end. `watch` sees the truth after each action.
    pub fn run(&mut self, engine: &mut Engine, mut watch: impl FnMut(&Model, &Action)) {
        let (mut acted, eager) = (false, engine.model.quirks.pending_pods_in_probes);
        loop {
            let Some(command) = self.disruptor.next(engine) else {
                // Removing nodes can free a limit or a domain that a pending pod was waiting for.
                if std::mem::take(&mut acted) && self.provision(engine) {
                    continue;
                }
                return;
            };
            if let Some(why) = &command.doomed {
                return self.stall(&engine.model, &command, why);
            }
            if let Some(action) = self.carry_out(engine, &command) {
                watch(engine.truth(), &action);
                acted = !eager;
                if eager {
                    self.provision(engine);
                }
            }
        }
    }

    fn stall(&mut self, model: &Model, command: &Command, why: &str) {
        let nodes = command.change.removals.iter().map(|node| &model.nodes[*node]);
        let detail = format!(
            "Karpenter tries for ever to replace {}, but {why}",
            list(&nodes.clone().map(|it| it.name()).collect_vec(), 3)
        );
        self.warnings.push(format!("{detail}; it gets no further"));
        self.halt = nodes.map(|node| Blocker::new("ReplacementFails", node.source.id(), &detail)).next();
    }

    /// Tries the pending pods again, until none is placed. Returns whether any was.
    pub fn provision(&mut self, engine: &mut Engine) -> bool {
        let placed_before = self.provisioned.placements.len();
        while !self.provisioned.pending.is_empty() {
            let pods = self
                .provisioned
                .pending
                .drain(..)
                .map(|(pod, _)| pod)
                .filter(|pod| engine.model.pods[*pod].is_pending())
                .collect();
            let Provisioned { nodes, placements, pending } = engine.provision_pods(pods);
            let progress = !placements.is_empty();
            self.provisioned.pending = pending;
            self.provisioned.nodes.extend(nodes);
            self.provisioned.placements.extend(placements);
            if !progress {
                break;
            }
        }
        if engine.model.quirks.pending_pods_in_probes {
            self.disruptor.bystanders = self.provisioned.pending.iter().map(|(pod, _)| *pod).collect();
        }
        let progress = self.provisioned.placements.len() > placed_before;
        if progress {
            let (placed, wave) = (&self.provisioned.placements[placed_before..], self.waves.close());
            self.waited.extend(placed.iter().filter(|_| wave > 0).map(|(pod, _)| (*pod, wave)));
            let hosts = placed.iter().map(|(_, node)| *node);
            hosts.sorted().dedup().for_each(|node| self.disruptor.refresh(&engine.model, node));
            self.disruptor.recount_budgets(&engine.model);
        }
        progress
    }

    /// Carries out a command, unless some state on the way would not hold.
    pub fn carry_out(&mut self, engine: &mut Engine, command: &Command) -> Option<Action> {
        let (change, first_new) = (&command.change, engine.model.nodes.len());
        let (moves, deadlock) = moves::order(&mut engine.model, &self.disruptor.budgets, change);
        let recovers = moves.iter().any(|it| !engine.model.pods[it.pod].is_healthy());
        let truth = engine.truth();
        let left = change.removals.iter().flat_map(|node| &truth.nodes[*node].pods).copied().collect_vec();
        let claims = left
            .iter()
            .filter(|pod| truth.pods[**pod].belongs_to_node())
            .flat_map(|pod| truth.own_claims(*pod))
            .collect();
        if (deadlock.is_some() && engine.model.quirks == Quirks::NONE) || engine.commit(change).is_err() {
            self.disruptor.give_up(command);
            return None;
        }
        let truth = engine.truth();
        let lost: Vec<_> =
            left.into_iter().filter(|pod| truth.pods[*pod].gone && truth.pods[*pod].is_reschedulable()).collect();
        let wave = self.waves.assign(&engine.model, &self.disruptor, change, command.reason);
        self.disruptor.absorb(&engine.model, change);
        if recovers || !lost.is_empty() {
            // A pod that was unhealthy runs again, which gives its budgets room. One that is lost takes room away.
            self.disruptor.recount_budgets(&engine.model);
        }
        let launched = (first_new..engine.model.nodes.len()).map(NodeId::from).collect();
        let drift = self
            .disruptor
            .drift_of(change.removals[0])
            .filter(|_| command.reason == DisruptionReason::Drifted)
            .map(Into::into);
        Some(Action {
            wave,
            reason: command.reason,
            drift,
            removed: change.removals.clone(),
            launched,
            moves,
            claims,
            lost,
        })
    }
}
