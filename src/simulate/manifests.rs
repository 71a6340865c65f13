//! Taking up what manifests declare: at the start, and when some are applied or deleted.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    pods::{PodState, name_of},
    rebuild::Carried,
    save::replicas_mut,
    workloads::Kind,
    world::World,
};
use crate::{
    Cluster, HashMap, HashSet, Result,
    analyse::amend,
    api::{self, Object, Resource},
    input::{Objects, Table},
    model::{NodeId, PodId, ids_of},
    workload::{Replica, Role},
};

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
}
