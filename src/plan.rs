//! What planners return: a change to the cluster, in terms that every model of it shares.

use crate::{
    model::{Launch, Model, NodeId, PodId},
    rules::volumes,
};

/// Nodes to launch and remove, and pods to move and place.
#[derive(Clone, Debug, Default)]
pub struct Change {
    /// They get the next free node ids, in order.
    pub launches: Vec<Launch>,
    pub evictions: Vec<PodId>,
    /// The pods that are left on them are deleted.
    pub removals: Vec<NodeId>,
    /// In an order that kube-scheduler accepts.
    pub placements: Vec<(PodId, NodeId)>,
}

impl Change {
    /// Drops launches that no pod is placed on. `first_new` is the id of the first launch.
    pub fn keep_launches(&mut self, first_new: usize, kept: &[bool]) {
        self.renumber(first_new, kept);
        let mut kept = kept.iter();
        self.launches.retain(|_| kept.next() == Some(&true));
    }

    /// Closes the gaps that dropped launches leave in the node ids.
    pub fn renumber(&mut self, first_new: usize, kept: &[bool]) {
        let ids: Vec<usize> = kept
            .iter()
            .scan(first_new, |next, kept| Some(std::mem::replace(next, *next + usize::from(*kept))))
            .collect();
        for (_, node) in &mut self.placements {
            *node = node.index().checked_sub(first_new).map_or(*node, |launch| ids[launch].into());
        }
    }

    /// Makes the change, whether or not it holds. `watch` sees each pod, daemons' too, just before it is bound.
    pub fn apply(&self, model: &mut Model, mut watch: impl FnMut(&mut Model, PodId, NodeId)) {
        let launched: Vec<NodeId> = self.launches.iter().map(|launch| model.launch(launch)).collect();
        self.evictions.iter().for_each(|pod| model.evict(*pod));
        for &node in &self.removals {
            model.remove_node(node);
            while let Some(&pod) = model.nodes[node].pods.last() {
                model.delete_pod(pod);
            }
        }
        for node in launched {
            start_daemons(model, node, &mut watch);
        }
        for &(pod, node) in &self.placements {
            watch(model, pod, node);
            volumes::seat(model, pod, node);
        }
    }
}

/// Gives a node the daemon pods that it lacks, whether or not they fit.
pub fn start_daemons(model: &mut Model, node: NodeId, watch: &mut impl FnMut(&mut Model, PodId, NodeId)) {
    for daemon in model.missing_daemons(node) {
        let pod = model.spawn(daemon, node);
        watch(model, pod, node);
        volumes::seat(model, pod, node);
    }
    if model.quirks.coarse_overhead {
        model.withhold_for_daemons(node);
    }
}
