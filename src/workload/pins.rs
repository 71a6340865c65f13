//! PersistentPodState: a stateful pod returns to the topology that it last ran in.

use super::{ClusterView, admission::Draft, keys, patch};
use crate::{
    HashMap,
    api::{
        Expression, Labels, NodeSelectorTerm, Operator, PersistentPodState, Pod, PreferredSchedulingTerm,
        PreferredTopology, Str, TopologyKeys,
    },
};

#[derive(Clone, Debug)]
pub struct Pins {
    required: Vec<Str>,
    preferred: Vec<PreferredTopology>,
    /// The labels of the node that each pod last ran on.
    records: HashMap<Str, Labels>,
}

impl Pins {
    pub fn new(PersistentPodState { spec, status, .. }: &PersistentPodState) -> Self {
        let records = status.pod_states.iter().map(|(pod, state)| (pod.clone(), state.node_topology_labels.clone()));
        Self {
            required: spec.required_persistent_topology.keys.clone(),
            preferred: spec.preferred_persistent_topology.clone(),
            records: records.collect(),
        }
    }

    /// The pins that a workload's annotations ask Kruise to generate.
    pub fn generated(annotations: &Labels) -> Option<Self> {
        let list = |key| {
            let keys = annotations.text(key).unwrap_or_default().split(',').map(str::trim);
            keys.filter(|key| !key.is_empty()).map(Str::from).collect()
        };
        (annotations.text(keys::AUTO_PIN) == Some("true")).then(|| Self {
            required: list(keys::REQUIRED_PINS),
            preferred: vec![PreferredTopology {
                weight: 100,
                preference: TopologyKeys { keys: list(keys::PREFERRED_PINS) },
            }],
            records: HashMap::default(),
        })
    }

    /// Records the node of a ready pod, as Kruise does.
    pub fn record(&mut self, pod: &Pod, cluster: &impl ClusterView) {
        if let Some(labels) = cluster.node_labels(&pod.spec.node_name).filter(|_| pod.is_ready()) {
            self.records.insert(pod.metadata.name.clone(), labels.clone());
        }
    }

    /// Pins a pod that has a record.
    pub fn apply(&self, pod: &str, draft: &mut Draft) {
        let Some(record) = self.records.get(pod) else { return };
        let spec = draft.edit();
        patch::overlay(
            &mut spec.node_selector,
            &record.filtered(|key| self.required.iter().any(|required| required == key)),
        );
        for PreferredTopology { weight, preference } in &self.preferred {
            let same = |key: &Str| Some(Expression::new(key.clone(), Operator::In, [record.get(key)?.clone()]));
            let match_expressions: Vec<_> = preference.keys.iter().filter_map(same).collect();
            if !match_expressions.is_empty() {
                let preference = NodeSelectorTerm { match_expressions, ..NodeSelectorTerm::default() };
                let term = PreferredSchedulingTerm { weight: *weight, preference };
                let terms = &mut patch::node_affinity(spec).preferred;
                if !terms.contains(&term) {
                    terms.push(term);
                }
            }
        }
    }
}
