//! Compiling a new model, to which pods and nodes carry over.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    agenda::{Due, ForPod},
    budgets::Coverage,
    disruption::DisruptionLoop,
    nodes::{NodeState, Phase},
    pods::{PodState, Registry, name_of},
    scheduler::Queue,
    world::World,
};
use crate::{
    Cluster, HashMap, HashSet,
    analyse::facts,
    api::PodPhase,
    disrupt::Disruptor,
    input::Objects,
    model::{NodeId, PodId, ids_of},
    provision::Engine,
    workload::{Demand, Quotas, Replica},
};

/// A pod for the next model.
pub struct Carried {
    pub replica: Replica,
    pub state: PodState,
    /// Its id in the last model, if it was there.
    pub former: Option<PodId>,
}

impl World<'_> {
    /// Replaces the model, and everything that holds its ids.
    pub fn compile(&mut self, objects: Objects, pods: Vec<Carried>) {
        let cluster = self.cluster_of(objects, &pods);
        let mut engine = Engine::as_it_stands(&cluster, self.setup.planner());
        let (clock, earlier) = (self.clock(), self.engine.truth());
        engine.edit(|model| {
            model.now = clock;
            model.name_nodes_after(earlier);
            for (id, reservation) in &mut model.reservations {
                reservation.left = earlier.reservations.get(id).map_or(reservation.left, |it| it.left);
            }
        });
        let earlier = std::mem::replace(&mut self.engine, engine);
        let (earlier, model) = (earlier.truth(), self.engine.truth());
        let node_ids = earlier.nodes.iter().map(|it| model.find_node(it.name()).filter(|_| it.present)).collect_vec();
        let mut pod_ids = vec![None; earlier.pods.len()];
        (0..).zip(&pods).for_each(|(id, pod)| pod.former.into_iter().for_each(|it| pod_ids[it] = Some(PodId(id))));
        self.agenda.renumber(&node_ids, &pod_ids);
        // What other commands assume of CronJobs does not hold here, where they follow their schedules.
        self.meter.warnings.extend(
            facts::warnings(model).into_iter().filter(|it| !it.contains(" run, all at") && !it.contains("no new run")),
        );
        self.market.open(model);
        self.forget_ids(&cluster.objects);
        let phases = self.carry_nodes(&node_ids);
        for (id, Carried { state, former, .. }) in ids_of(&pods).zip(pods) {
            let seat = former.map(|it| &earlier.pods[it]).and_then(|it| Some((node_ids[it.node?]?, it.terminating)));
            let home = state.home.and_then(|home| node_ids[home]);
            self.pods.push(PodState { home, ..state });
            self.carry_pod(id, seat, former.is_none());
        }
        phases.into_iter().enumerate().for_each(|(node, phase)| self.set_phase(node.into(), phase));
        self.retire_daemons();
        self.update_offerings();
        self.batch.trigger(self.now);
    }

    fn cluster_of(&self, objects: Objects, pods: &[Carried]) -> Arc<Cluster> {
        let (declared, model) = (&self.declared.demand, self.truth());
        let names: HashSet<_> =
            pods.iter()
                .filter(|it| it.former.is_none())
                .flat_map(|it| {
                    let pod = &it.replica.pod;
                    pod.spec.volumes.iter().filter_map(|volume| {
                        Some((pod.metadata.namespace.clone(), volume.claim_name(&pod.metadata.name)?))
                    })
                })
                .collect();
        let of_newcomers = declared.claims.iter().filter(|claim| names.contains(&name_of(&claim.metadata)));
        let mounted = pods.iter().filter_map(|it| it.former).flat_map(|pod| &model.pods[pod].profile.claims);
        let unlisted =
            mounted.map(|claim| &model.storage.claims[*claim]).filter(|claim| claim.created).map(|claim| &claim.source);
        let unlisted = unlisted.filter(|it| objects.claims.get(&it.metadata.namespace, &it.metadata.name).is_none());
        let demand = Demand {
            pods: pods.iter().map(|it| it.replica.clone()).collect(),
            claims: of_newcomers.chain(unlisted).cloned().collect(),
            // A rollout is played out here, so the model must not count daemon pods at their size to come.
            daemons: declared
                .daemons
                .iter()
                .map(|it| crate::workload::Daemon { rolls_out: false, ..it.clone() })
                .collect(),
            default_storage_class: declared.default_storage_class.clone(),
            warnings: declared.warnings.clone(),
            ..Demand::default()
        };
        self.declared.later(objects, demand)
    }

    fn forget_ids(&mut self, objects: &Objects) {
        let model = self.engine.truth();
        let claims =
            objects.claims.iter().chain(&model.cluster.demand.claims).map(|it| name_of(&it.metadata)).collect();
        self.registry = Registry { pods: HashMap::default(), claims, quotas: Quotas::new(objects) };
        self.coverage = Coverage::new(model);
        self.disruptor = Disruptor::new(&self.engine.model);
        self.disruption = DisruptionLoop::default();
        self.queue = Queue::new(rand::SeedableRng::from_rng(&mut self.queue.ties));
        self.meter.pending = 0;
        self.pods.clear();
        self.leaving.clear();
        self.to_drain.clear();
        self.workloads.stirred = (0..self.workloads.all.len()).collect();
        for workload in &mut self.workloads.all {
            (workload.members, workload.by_node, workload.by_zone) = Default::default();
        }
    }

    /// Returns the phase that each node is to be put in, once its pods are back.
    fn carry_nodes(&mut self, ids: &[Option<NodeId>]) -> Vec<Phase> {
        let former = ids.iter().zip(std::mem::take(&mut self.nodes));
        let mut former: HashMap<NodeId, NodeState> = former.filter_map(|(id, state)| Some(((*id)?, state))).collect();
        for id in ids_of::<NodeId, _>(&self.engine.model.nodes) {
            let mut state = former.remove(&id).unwrap_or_else(|| self.welcome(id));
            match &mut state.phase {
                Phase::Replaced(by) => *by = by.iter().filter_map(|node| ids[node.index()]).collect(),
                Phase::Running if self.truth().nodes[id].deleting => state.phase = Phase::Draining { since: self.now },
                _ => {}
            }
            self.nodes.push(NodeState { promises: 0, cleared_for: Vec::new(), ..state });
        }
        self.nodes.iter().map(|state| state.phase.clone()).collect()
    }

    /// `seat` is where the pod was bound in the last model, and whether it was terminating.
    fn carry_pod(&mut self, id: PodId, seat: Option<(NodeId, bool)>, is_new: bool) {
        if let Some((node, terminating)) = seat {
            self.engine.edit(|model| {
                if model.pods[id].node.is_none() {
                    model.bind(id, node);
                }
                if terminating {
                    model.terminate(id);
                }
            });
        }
        let model = self.engine.truth();
        let (pod, state) = (&model.pods[id], &mut self.pods[id]);
        if is_new && pod.belongs_to_node() {
            state.home = pod.node.or_else(|| model.awaited_node(id));
        }
        let adrift = pod.node.is_none() && (pod.terminating || (pod.belongs_to_node() && state.home.is_none()));
        if pod.gone || adrift {
            return self.engine.edit(|model| model.delete_pod(id));
        }
        let (node, terminating, starting) =
            (pod.node, pod.terminating, pod.source.pod.status.phase == PodPhase::Pending);
        self.registry.add_pod(pod.metadata());
        self.registry.quotas.charge(&pod.source.pod);
        self.enrol(id);
        match node.filter(|_| is_new) {
            Some(_) if terminating => self.after(self.grace(id), Due::Pod(id, ForPod::Gone)),
            Some(node) => {
                self.start_timers(id, node);
                if starting || !self.truth().pods[id].source.pod.status.conditions.iter().any(|it| it.kind == "Ready") {
                    self.after(if starting { self.setup.pod_startup } else { 0 }, Due::Pod(id, ForPod::Ready));
                }
            }
            None => {}
        }
    }

    /// Deletes the daemon pods on nodes that their daemon no longer selects.
    fn retire_daemons(&mut self) {
        let model = self.truth();
        let is_misplaced = |pod: &PodId| {
            let (Some(daemon), Some(home)) = (model.pods[*pod].daemon(), self.pods[*pod].home) else { return false };
            !model.meets_any(&model.nodes[home], &model.classes[model.daemons[daemon].profile.class].terms)
        };
        self.live_pods().filter(is_misplaced).collect_vec().into_iter().for_each(|pod| self.terminate(pod));
    }
}
