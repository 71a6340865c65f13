//! Evicting a node's pods, wave by wave, as far as their budgets allow.

use itertools::Itertools;

use super::{
    Seconds,
    agenda::{Due, ForNode},
    nodes::Phase,
    world::World,
};
use crate::{
    model::{Mobility, NodeId, PodId},
    workload::Role,
};

/// Karpenter drains for at least this long.
const SHORTEST_DRAIN: Seconds = 5;

impl World<'_> {
    pub fn drain(&mut self) {
        while let Some(node) = self.to_drain.pop_first() {
            if let Phase::Draining { since } = self.nodes[node].phase
                && self.truth().nodes[node].present
            {
                self.drain_node(node, since);
            }
        }
    }

    fn drain_node(&mut self, node: NodeId, since: Seconds) {
        let deadline = self.nodes[node].drain_limit.map(|limit| since.saturating_add(limit));
        let model = self.truth();
        let awaited = model.nodes[node].pods.iter().copied().filter(|pod| model.pods[*pod].is_drained());
        let awaited = awaited.sorted().collect_vec();
        let wave = awaited.iter().map(|pod| self.wave(*pod)).min();
        if deadline.is_some_and(|deadline| deadline <= self.now)
            || (wave.is_none() && since + SHORTEST_DRAIN <= self.now)
        {
            return self.remove_node(node);
        }
        let mut again = if wave.is_none() { Some(since + SHORTEST_DRAIN) } else { deadline };
        for pod in awaited {
            if self.truth().pods[pod].terminating {
                continue;
            }
            let forced_at = deadline.map(|deadline| deadline - self.grace(pod));
            if forced_at.is_some_and(|at| at <= self.now) || (Some(self.wave(pod)) == wave && self.may_evict(pod, node))
            {
                let source = &self.truth().pods[pod].source;
                self.meter.totals.evictions += u64::from(matches!(source.role, Role::Replaceable | Role::Stateful));
                self.terminate(pod);
            } else {
                again = again.min(forced_at);
            }
        }
        again.into_iter().for_each(|at| self.agenda.add(at, Due::Node(node, ForNode::Review)));
    }

    /// Ordinary pods go first, then ordinary daemons, critical pods and critical daemons.
    fn wave(&self, pod: PodId) -> (bool, bool) {
        let pod = &self.engine.model.pods[pod];
        let class = pod.source.pod.spec.priority_class_name.as_str();
        (matches!(class, "system-cluster-critical" | "system-node-critical"), pod.mobility == Mobility::Fixed)
    }
}
