//! A pod's life: created, bound, ready, terminating, gone.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    Seconds,
    agenda::{Due, ForNode, ForPod},
    world::World,
};
use crate::{
    HashMap, HashSet,
    api::{self, Condition, Duration, Labels, ObjectMeta, PersistentVolumeClaim, PodPhase, PodStatus, Str, keys},
    model::{Mobility, Model, NodeId, PodId},
    rules::{Reason, volumes},
    workload::{ClusterView, NewPod, Quotas, Replica, Role, clone_of},
};

const DEFAULT_GRACE: u32 = 30;

/// What the model does not know of a pod.
#[derive(Clone, Debug, Default)]
pub struct PodState {
    pub workload: Option<usize>,
    /// As its controller sees it: metadata, node and readiness.
    pub view: Arc<api::Pod>,
    pub outdated: bool,
    pub ready: bool,
    /// When it was created.
    pub since: Seconds,
    /// The node that a daemon's pod is for.
    pub home: Option<NodeId>,
    /// Where Karpenter has planned room for it, or for its successor.
    pub promised: Option<NodeId>,
    /// Where it waits for its victims to go.
    pub preempting: Option<NodeId>,
    /// Whether kube-scheduler has turned it down everywhere.
    pub tried: bool,
    /// Why Karpenter launches nothing for it.
    pub reason: Option<Reason>,
    /// Whether it is recreated although no controller in the input does that.
    pub returns: bool,
    /// The claims that are deleted once it is gone.
    pub doomed_claims: Vec<Str>,
}

/// A namespace and a name.
pub type Name = (Str, Str);

pub fn name_of(metadata: &ObjectMeta) -> Name {
    (metadata.namespace.clone(), metadata.name.clone())
}

/// What the API server knows.
#[derive(Debug, Default)]
pub struct Registry {
    /// How many pods have each name. A daemon's surge pod shares its name with the one that it replaces.
    pub pods: HashMap<Name, u32>,
    pub claims: HashSet<Name>,
    pub quotas: Quotas,
}

impl Registry {
    pub fn add_pod(&mut self, metadata: &ObjectMeta) {
        *self.pods.entry(name_of(metadata)).or_default() += 1;
    }

    fn remove_pod(&mut self, metadata: &ObjectMeta) {
        let name = name_of(metadata);
        if let Some(others @ 1..) = self.pods.remove(&name).map(|count| count - 1) {
            self.pods.insert(name, others);
        }
    }
}

/// The cluster, for a controller.
pub struct View<'a>(pub &'a Registry, pub &'a Model);

impl ClusterView for View<'_> {
    fn has_pod(&self, namespace: &str, name: &str) -> bool {
        self.0.pods.contains_key(&(namespace.into(), name.into()))
    }

    fn has_claim(&self, namespace: &str, name: &str) -> bool {
        self.0.claims.contains(&(namespace.into(), name.into()))
    }

    fn node_labels(&self, name: &str) -> Option<&Labels> {
        self.1.find_node(name).map(|node| &self.1.nodes[node].source.metadata.labels)
    }

    fn claim_ids(&self, namespace: &str, clone_set: &str) -> Vec<Str> {
        let all = self.1.cluster.objects.claims.iter().chain(self.1.storage.claims.iter().map(|claim| &claim.source));
        let own = all.map(|claim| &claim.metadata).filter(|it| it.namespace == namespace).filter_map(|claim| {
            clone_of(claim).filter(|(owner, _)| *owner == clone_set && self.has_claim(namespace, &claim.name))
        });
        own.map(|(_, id)| id).sorted().dedup().cloned().collect()
    }
}

impl World<'_> {
    /// Adds pods that are registered already, each with its workload.
    pub fn create(&mut self, pods: Vec<(Option<usize>, NewPod)>) {
        let (first, born) = (self.pods.len(), Some(self.clock()));
        let (mut replicas, mut claims) = (Vec::with_capacity(pods.len()), Vec::new());
        for (workload, NewPod { mut replica, claims: own }) in pods {
            let pod = Arc::make_mut(&mut replica.pod);
            pod.metadata.creation_timestamp = born;
            // A template's nodeName comes as affinity, so that every pod goes through the scheduler.
            replica.successor.take().into_iter().for_each(|spec| pod.spec = spec);
            let view = replica.pod.clone();
            self.pods.push(PodState {
                workload,
                view,
                since: self.now,
                returns: workload.is_none(),
                ..Default::default()
            });
            replicas.push(replica);
            claims.extend(own);
        }
        self.engine.edit(|model| drop(model.add_pods(replicas.iter().cloned(), claims.iter().cloned())));
        (first..self.pods.len()).for_each(|pod| self.enrol(pod.into()));
    }

    /// Tells everybody of a pod that is in the model.
    pub fn enrol(&mut self, id: PodId) {
        let pod = &self.engine.truth().pods[id];
        let (node, pending) = (pod.node, pod.is_pending());
        self.queue.lowest_priority = self.queue.lowest_priority.min(pod.priority());
        if let Some(workload) = self.pods[id].workload {
            self.workloads.all[workload].members.insert(id);
        }
        self.cover(id);
        match node {
            Some(node) if !self.truth().pods[id].terminating => self.count_sibling(id, node, 1),
            None if pending => self.enqueue(id),
            _ => {}
        }
    }

    pub fn bind(&mut self, id: PodId, node: NodeId) {
        self.dequeue(id);
        self.engine.edit(|model| volumes::seat(model, id, node));
        self.count_sibling(id, node, 1);
        self.pod_event(id, node);
        self.show(id, node, PodStatus { phase: PodPhase::Pending, ..PodStatus::default() });
        self.after(self.setup.pod_startup, Due::Pod(id, ForPod::Ready));
        if self.pods[id].view.metadata.annotations.contains_key(keys::DO_NOT_DISRUPT) {
            let started = Some(self.clock());
            self.engine.edit(|model| Arc::make_mut(&mut model.pods[id].source.pod).status.start_time = started);
        }
        self.start_timers(id, node);
    }

    /// Notes when a bound pod finishes, and when its protection runs out.
    pub fn start_timers(&mut self, id: PodId, node: NodeId) {
        let source = self.truth().pods[id].source.pod.clone();
        let started = source.status.start_time.map_or(self.now, |start| self.second_of(start));
        let protected = source.metadata.annotations.text(keys::DO_NOT_DISRUPT).and_then(|text| text.parse().ok());
        if let Some(time) = protected.and_then(Duration::finite) {
            self.agenda.add(started.saturating_add(time.as_secs()), Due::Node(node, ForNode::Review));
        }
        if let Some(runs) = self.running_time(id) {
            self.agenda.add(started + runs, Due::Pod(id, ForPod::Finished));
        }
    }

    fn show(&mut self, id: PodId, node: NodeId, status: PodStatus) {
        let (metadata, spec) = (self.pods[id].view.metadata.clone(), self.nodes[node].binding.clone());
        self.pods[id].view = Arc::new(api::Pod { metadata, spec, status });
    }

    pub fn pod_ready(&mut self, id: PodId) {
        let Some(node) = self.truth().pods[id].node else { return };
        let conditions = [Condition::met("Ready")].into();
        self.show(id, node, PodStatus { phase: PodPhase::Running, conditions, ..PodStatus::default() });
        self.pods[id].ready = true;
        self.remember_seat(id);
        self.stir(id);
    }

    /// Wakes the pod's controller and its budgets.
    fn stir(&mut self, id: PodId) {
        self.workloads.stirred.extend(self.pods[id].workload);
        self.stir_budgets(id);
    }

    /// A pod came or started to go, which restarts `consolidateAfter` unless Karpenter knows it for a daemon's.
    fn pod_event(&mut self, id: PodId, node: NodeId) {
        if self.engine.model.pods[id].mobility != Mobility::Fixed {
            self.nodes[node].last_pod_event = Some(self.clock());
        }
        self.queue.counts_shifted = true;
        self.disruption.changed.insert(node);
        if self.truth().pods[id].belongs_to_node() {
            self.withhold(node);
        }
    }

    pub fn grace(&self, id: PodId) -> Seconds {
        let source = &self.truth().pods[id].source;
        let grace = source.pod.spec.termination_grace_period_seconds.unwrap_or(DEFAULT_GRACE);
        if source.role == Role::Buffer { 0 } else { grace.into() }
    }

    /// Deletes a pod. One that is bound holds its room for its grace period.
    pub fn terminate(&mut self, id: PodId) {
        match self.truth().pods[id].node {
            None => self.remove_pod(id),
            Some(_) if self.truth().pods[id].terminating => {}
            Some(node) => {
                self.begin_termination(id, node);
                self.after(self.grace(id), Due::Pod(id, ForPod::Gone));
            }
        }
    }

    fn begin_termination(&mut self, id: PodId, node: NodeId) {
        self.engine.edit(|model| model.terminate(id));
        self.count_sibling(id, node, -1);
        self.pod_event(id, node);
        self.pods[id].ready = false;
        self.stir(id);
        let pod = &self.truth().pods[id];
        if pod.source.role != Role::Stateful {
            let at_once = pod.profile.claims.is_empty();
            self.promise(id, None);
            if at_once {
                self.recreate(id);
            }
        }
    }

    /// Takes a pod away at once.
    pub fn remove_pod(&mut self, id: PodId) {
        let pod = &self.truth().pods[id];
        match pod.node {
            Some(node) if !pod.terminating => self.begin_termination(id, node),
            None if pod.is_pending() => self.dequeue(id),
            _ => {}
        }
        let (node, source) = (self.truth().pods[id].node, self.truth().pods[id].source.pod.clone());
        self.engine.edit(|model| model.delete_pod(id));
        self.promise(id, None);
        self.stir(id);
        self.registry.remove_pod(&source.metadata);
        let claims = self.delete_claims(id);
        if !self.registry.quotas.is_empty() {
            self.registry.quotas.release(&source, &claims);
            self.workloads.stirred.extend(&self.workloads.refused);
        }
        if let Some(workload) = self.pods[id].workload {
            self.workloads.all[workload].members.swap_remove(&id);
        }
        self.recreate(id);
        if let Some(node) = node {
            self.vacated(node);
        }
        if let Some(home) = self.pods[id].home {
            self.start_daemons(home);
        }
    }

    /// Deletes the claims that go with a pod.
    fn delete_claims(&mut self, id: PodId) -> Vec<Arc<PersistentVolumeClaim>> {
        let (model, doomed) = (self.engine.truth(), &self.pods[id].doomed_claims);
        let claims = model.pods[id].profile.claims.iter().map(|claim| &model.storage.claims[*claim]);
        let listed = |name| doomed.contains(name) || model.pods[id].source.disposable_claims.contains(name);
        let deleted = claims.filter(|claim| claim.disposable || listed(&claim.source.metadata.name));
        deleted
            .map(|claim| claim.source.clone())
            .filter(|it| self.registry.claims.remove(&name_of(&it.metadata)))
            .collect()
    }

    /// Stands in for the controller of a pod that has none in the input.
    fn recreate(&mut self, id: PodId) {
        if !std::mem::take(&mut self.pods[id].returns) {
            return;
        }
        let (model, former) = (self.engine.truth(), &self.engine.truth().pods[id]);
        let spec = former.source.successor.as_ref().unwrap_or(&former.source.pod.spec);
        let spec = Arc::new(api::PodSpec { node_name: Str::default(), ..(**spec).clone() });
        let metadata = ObjectMeta { deletion_timestamp: None, ..former.metadata().clone() };
        let afresh = |claim: &PersistentVolumeClaim| {
            let spec = api::ClaimSpec { volume_name: Str::default(), ..claim.spec.clone() };
            let metadata = ObjectMeta { annotations: Labels::default(), ..claim.metadata.clone() };
            Arc::new(PersistentVolumeClaim { metadata, spec, ..Default::default() })
        };
        let claims = former.profile.claims.iter().map(|claim| &model.storage.claims[*claim]);
        let claims: Vec<_> = claims.filter(|claim| claim.disposable).map(|claim| afresh(&claim.source)).collect();
        let pod = Arc::new(api::Pod { metadata, spec, status: PodStatus::default() });
        self.registry.claims.extend(claims.iter().map(|claim| name_of(&claim.metadata)));
        self.registry.add_pod(&pod.metadata);
        self.registry.quotas.charge(&pod);
        let replica = Replica { pod, successor: None, ..former.source.clone() };
        self.create(vec![(None, NewPod { replica, claims })]);
    }
}
