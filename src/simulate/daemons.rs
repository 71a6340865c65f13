//! The controllers that keep one pod on each node.

use itertools::Itertools;

use super::{
    nodes::Phase,
    pods::{PodState, name_of},
    world::World,
};
use crate::{
    model::{DaemonId, NodeId, PodId},
    workload::Trigger,
};

impl World<'_> {
    /// Gives a running node the daemon pods that it lacks.
    pub fn start_daemons(&mut self, node: NodeId) {
        if self.nodes[node].phase != Phase::Running {
            return;
        }
        let model = self.truth();
        let waiting = self.queue.daemons_for(node).filter_map(|pod| model.pods[pod].daemon()).collect_vec();
        for daemon in model.missing_daemons(node).into_iter().filter(|daemon| !waiting.contains(daemon)) {
            self.spawn(daemon, node);
        }
    }

    fn spawn(&mut self, daemon: DaemonId, node: NodeId) {
        let id = PodId::from(self.pods.len());
        self.engine.edit(|model| _ = model.spawn(daemon, node));
        let model = self.engine.truth();
        let view = model.pods[id].source.pod.clone();
        self.registry.add_pod(&view.metadata);
        self.registry.quotas.charge(&view);
        let claims = model.own_claims(id).map(|(claim, _)| &model.storage.claims[claim].source.metadata);
        self.registry.claims.extend(claims.map(name_of));
        let workload = Some(self.workloads.of_daemon[daemon]);
        self.pods.push(PodState { workload, view, since: self.now, home: Some(node), ..PodState::default() });
        self.enrol(id);
    }

    /// Deletes the claims that daemons had on a node, unless they are retained.
    pub fn release_daemon_claims(&mut self, node: NodeId) {
        let model = self.engine.truth();
        for daemon in model.daemons.iter().map(|daemon| &daemon.source).filter(|daemon| !daemon.retains_claims) {
            for template in &daemon.claim_templates {
                let name = daemon.claim_name(template, model.nodes[node].name());
                self.registry.claims.remove(&(daemon.owner.namespace.clone(), name));
            }
        }
    }

    /// Replaces a daemon's outdated pods, on as many nodes at once as its strategy allows.
    pub fn roll_daemon(&mut self, number: usize, daemon: DaemonId) {
        let (model, members) = (self.truth(), &self.workloads.all[number].members);
        let rollout = &model.daemons[daemon].source.rollout;
        let is_old = |pod: &PodId| self.pods[*pod].outdated && !model.pods[*pod].terminating;
        if rollout.trigger != Trigger::Change || !self.workloads.rolling.contains(&number) {
            return;
        }
        let by_node = members.iter().copied().into_group_map_by(|pod| self.pods[*pod].home);
        let nodes = by_node.len() as u32;
        let is_settled = |pods: &&Vec<PodId>| matches!(pods.as_slice(), [only] if self.pods[*only].ready);
        let busy = nodes - by_node.values().filter(is_settled).count() as u32;
        let (surges, mut old) =
            (rollout.surge(nodes) > 0, members.iter().copied().filter(is_old).sorted().collect_vec());
        let mut turns = if surges { rollout.surge(nodes) } else { rollout.unavailable(nodes) }.saturating_sub(busy);
        old.truncate(old.len().saturating_sub(rollout.held_daemons(nodes) as usize));
        if old.is_empty() {
            self.workloads.rolling.remove(&number);
        }
        for pod in old {
            let home = self.pods[pod].home;
            let successor = by_node[&home].iter().find(|other| !self.pods[**other].outdated);
            match (successor, home) {
                (Some(successor), _) if self.pods[*successor].ready => self.terminate(pod),
                (None, _) if !self.pods[pod].ready => self.terminate(pod),
                (None, Some(node)) if turns > 0 && self.nodes[node].phase == Phase::Running => {
                    turns -= 1;
                    if surges { self.spawn(daemon, node) } else { self.terminate(pod) }
                }
                _ => {}
            }
        }
    }
}
