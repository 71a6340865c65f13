//! Compiling the cluster at the start, and again when manifests are applied or deleted. Pods and nodes carry over.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    agenda::{Due, ForPod},
    budgets::Coverage,
    disruption::DisruptionLoop,
    nodes::{NodeState, Phase},
    pods::{PodState, Registry, name_of},
    save::replicas_mut,
    scheduler::Queue,
    workloads::Kind,
    world::World,
};
use crate::{
    Cluster, HashMap, HashSet, Result,
    analyse::{amend, facts},
    api::{self, Object, PodPhase, Resource},
    disrupt::Disruptor,
    input::{Objects, Table},
    model::{NodeId, PodId, ids_of},
    provision::Engine,
    workload::{Demand, Quotas, Replica, Role},
};

/// A pod for the next model.
struct Carried {
    replica: Replica,
    state: PodState,
    /// Its id in the last model, if it was there.
    former: Option<PodId>,
}

/// Gives each object the version that it had before a change as its original, which is what nodes drift from.
fn changed_from<T: Resource>(before: &Table<T>, table: &mut Table<T>) {
    for entry in table.entries().cloned().collect_vec() {
        let former = before.get("", &entry.object.metadata().name).unwrap_or(&entry.object);
        table.set(former.clone(), entry.file.clone());
        table.apply(entry.object, entry.file);
    }
}

impl World<'_> {
    /// Fills an empty world with the inputs. The pods that controllers lack are left for them to create.
    pub fn populate(&mut self) {
        let declared = self.declared.clone();
        self.take_up_workloads(&Objects::default());
        let mut members = HashMap::default();
        for controller in &declared.demand.controllers {
            let number = self.workloads.number(&controller.owner, controller.name());
            members.extend(controller.members.iter().map(|it| (name_of(&it.pod.metadata), (number, it))));
        }
        let kept = declared.demand.pods.iter().map(|replica| (replica, false));
        let mut pods = Vec::new();
        for (replica, removed) in kept.chain(declared.demand.removed.iter().map(|replica| (replica, true))) {
            let name = name_of(&replica.pod.metadata);
            let given = declared.objects.pods.get(&name.0, &name.1).is_some_and(|it| !it.is_terminal());
            let (workload, outdated) = match (replica.role, members.get(&name)) {
                (Role::Daemon(Some(daemon)), _) => (Some(self.workloads.of_daemon[daemon as usize]), removed),
                // A stateful pod that a rollout replaces is listed twice, as it is and as it will be.
                (_, Some((number, member))) if Arc::ptr_eq(&member.pod, &replica.pod) => {
                    (Some(*number), member.outdated)
                }
                (role, None) if given || role == Role::Buffer => (None, false),
                _ => continue,
            };
            let Carried { replica, state, former } = self.newcomer(replica);
            let state = PodState { workload, outdated, returns: state.returns && workload.is_none(), ..state };
            pods.push(Carried { replica, state, former });
        }
        self.compile((*declared.objects).clone(), pods);
    }

    fn newcomer(&self, replica: &Replica) -> Carried {
        let (view, stays) = (replica.pod.clone(), matches!(replica.role, Role::Daemon(_) | Role::Mirror));
        let returns = !stays && (replica.role == Role::Stateful || !view.metadata.is_deleting());
        let ready = view.is_ready() && !view.metadata.is_deleting();
        let state = PodState { view, ready, returns, since: self.now, ..PodState::default() };
        Carried { replica: replica.clone(), state, former: None }
    }

    /// Applies some objects and deletes others.
    pub fn amend(&mut self, change: &Objects, deleted: &Objects) -> Result<()> {
        let before = self.declared.clone();
        self.declared = Cluster::new(amend::amend(&before, change, deleted).0, before.settings.clone())?;
        let doomed = self.take_up_workloads(change);
        let declared = self.declared.clone();
        let is_declared = |pod: &api::Pod, in_cluster: &Cluster| {
            in_cluster.objects.pods.get(&pod.metadata.namespace, &pod.metadata.name).is_some()
        };
        let buffers: HashSet<_> = declared
            .demand
            .pods
            .iter()
            .filter(|it| it.role == Role::Buffer)
            .map(|it| name_of(&it.pod.metadata))
            .collect();
        let is_withdrawn = |pod: &PodId| {
            let (source, state) = (&self.truth().pods[*pod].source, &self.pods[*pod]);
            match state.workload {
                _ if source.role == Role::Buffer => !buffers.contains(&name_of(&source.pod.metadata)),
                Some(number) => doomed.contains(&number),
                None => is_declared(&source.pod, &before) && !is_declared(&source.pod, &declared),
            }
        };
        for pod in self.live_pods().filter(is_withdrawn).collect_vec() {
            self.pods[pod].returns = false;
            self.terminate(pod);
        }
        let mut pods = self.live_pods().map(|pod| self.carried(pod)).collect_vec();
        let is_new = |it: &&Replica| {
            (it.role == Role::Buffer || (is_declared(&it.pod, &declared) && !is_declared(&it.pod, &before)))
                && !self.registry.pods.contains_key(&name_of(&it.pod.metadata))
        };
        pods.extend(declared.demand.pods.iter().filter(is_new).map(|replica| self.newcomer(replica)));
        let objects = self.objects_after(&before, change, deleted);
        self.compile(objects, pods);
        let model = self.truth();
        let is_deleted = |node: &NodeId| {
            let pool = model.nodes[*node].label(api::keys::NODE_POOL);
            deleted.nodes.get("", model.nodes[*node].name()).is_some()
                || pool.is_some_and(|it| deleted.node_pools.get("", it).is_some())
        };
        for node in model.present_nodes().filter(is_deleted).collect_vec() {
            self.expel(node, "Deleted", "it or its NodePool was deleted".into());
        }
        Ok(())
    }

    pub fn live_pods(&self) -> impl Iterator<Item = PodId> {
        ids_of::<PodId, _>(&self.pods).filter(|pod| !self.truth().pods[*pod].gone)
    }

    fn carried(&self, id: PodId) -> Carried {
        let (mut replica, state) = (self.truth().pods[id].source.clone(), self.pods[id].clone());
        if let (Role::Daemon(Some(_)), Some(number)) = (replica.role, state.workload) {
            let kind = &self.workloads.all[number].kind;
            replica.role = Role::Daemon(if let Kind::Daemon(daemon) = kind { Some(daemon.0) } else { None });
        }
        let state = PodState { promised: None, preempting: None, tried: false, ..state };
        Carried { replica, state, former: Some(id) }
    }

    /// What is declared, with the nodes and volumes of the moment.
    fn objects_after(&self, before: &Cluster, change: &Objects, deleted: &Objects) -> Objects {
        let Objects { nodes, node_claims, csi_nodes, claims, volumes, .. } = self.objects_now();
        let declared = (*self.declared.objects).clone();
        let mut objects =
            Objects { nodes, node_claims, csi_nodes, claims, volumes, pods: Table::default(), ..declared };
        let is_state = |it: &Object| {
            use Object::*;
            matches!(it, Node(_) | NodeClaim(_) | CsiNode(_) | PersistentVolumeClaim(_) | PersistentVolume(_))
        };
        change.with_files().filter(|(it, _)| is_state(it)).for_each(|(object, file)| objects.apply(object, file));
        deleted.claims.iter().for_each(|it| drop(objects.claims.remove(&it.metadata.namespace, &it.metadata.name)));
        changed_from(&before.objects.node_pools, &mut objects.node_pools);
        changed_from(&before.objects.node_classes, &mut objects.node_classes);
        objects
    }

    /// Gives each workload its controller as now declared. Returns those that have none any more.
    fn take_up_workloads(&mut self, change: &Objects) -> HashSet<usize> {
        let declared = self.declared.clone();
        let mut former =
            self.workloads.all.iter_mut().map(|it| std::mem::replace(&mut it.kind, Kind::Deleted)).collect_vec();
        let rescaled = change.iter().filter_map(|mut it| replicas_mut(&mut it)?.map(|_| it));
        let rescaled: HashSet<_> = rescaled.map(|it| format!("{}/{}", it.kind().name, it.metadata().path())).collect();
        for controller in &declared.demand.controllers {
            let number = self.workloads.number(&controller.owner, controller.name());
            let superseded = matches!(former.get(number), Some(Kind::Replicas(it)) if controller.supersedes(it));
            self.take_up_job(number, controller);
            let workload = &mut self.workloads.all[number];
            workload.scale.take_if(|_| rescaled.contains(&controller.owner.to_string()));
            (workload.owner, workload.kind) = (controller.owner.clone(), Kind::Replicas(controller.clone().into()));
            workload.members.iter().for_each(|pod| self.pods[*pod].outdated |= superseded);
        }
        self.workloads.of_daemon.clear();
        for (index, daemon) in declared.demand.daemons.iter().enumerate() {
            let number = self.workloads.number(&daemon.owner, "");
            let earlier = if let Some(Kind::Daemon(it)) = former.get(number) {
                Some(&self.truth().daemons[*it].source)
            } else {
                None
            };
            let superseded = earlier.is_some_and(|it| daemon.supersedes(it));
            self.workloads.all[number].kind = Kind::Daemon(index.into());
            self.workloads.all[number].members.iter().for_each(|pod| self.pods[*pod].outdated |= superseded);
            self.workloads.of_daemon.push(number);
            self.workloads.rolling.insert(number);
        }
        let doomed = (0..former.len()).filter(|it| matches!(self.workloads.all[*it].kind, Kind::Deleted)).collect_vec();
        for &number in &doomed {
            let workload = &mut self.workloads.all[number];
            (workload.job, workload.scale, workload.refused) = (None, None, 0);
            if let Kind::Replicas(it) = std::mem::replace(&mut former[number], Kind::Deleted)
                && !it.behaviour.retains_claims_when_deleted
            {
                for pod in &workload.members {
                    self.pods[*pod].doomed_claims = it.claims_of(&self.engine.truth().pods[*pod].source.pod).collect();
                }
            }
        }
        doomed.into_iter().collect()
    }

    /// Replaces the model, and everything that holds its ids.
    fn compile(&mut self, objects: Objects, pods: Vec<Carried>) {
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
