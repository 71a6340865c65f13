//! The pieces that several results share.

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use crate::{
    HashMap,
    api::{Labels, Money, ResourceList, Str, keys},
    model::{Amounts, Dimension, Key, Model, NodeId, PodId},
    provision::Engine,
    rules::{Reason, resources},
    workload::{Owner, Role},
};

/// A node and what is on it.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeFacts {
    /// Its name.
    pub name: Str,
    /// Its NodePool. Empty for an unmanaged node.
    pub node_pool: Str,
    /// Its instance type.
    pub instance_type: Str,
    /// Its zone.
    pub zone: Str,
    /// `on-demand`, `spot` or `reserved`.
    pub capacity_type: Str,
    /// Its list price.
    pub hourly_cost: Money,
    /// All its labels.
    pub labels: Labels,
    /// Its size before the kubelet's share.
    pub capacity: ResourceList,
    /// What pods can use.
    pub allocatable: ResourceList,
    /// What its pods request, daemons included.
    pub requested: ResourceList,
    /// The daemons' part of that.
    pub daemon_requests: ResourceList,
    /// The part of that for daemons that are not native DaemonSets.
    pub kruise_daemon_requests: ResourceList,
}

/// A pod and its node.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Placement {
    /// `namespace/name`.
    pub pod: String,
    /// Its workload.
    pub owner: Option<Arc<Owner>>,
    /// Its node.
    pub node: Str,
    /// In a consolidation, the wave that it waits for. A new node launches with its first pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after_wave: Option<u32>,
}

/// A pod that cannot run.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Unschedulable {
    /// `namespace/name`.
    pub pod: String,
    /// Its workload.
    pub owner: Option<Arc<Owner>>,
    /// A stable code, such as `InsufficientResources`.
    pub reason: &'static str,
    /// The objects and numbers behind it.
    pub detail: Arc<str>,
}

/// A pod that kube-scheduler would not put where Karpenter plans it.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Violation {
    /// The pod, and why it is refused.
    #[serde(flatten)]
    pub refusal: Unschedulable,
    /// The node that was planned for it.
    pub node: Str,
}

/// A pod that admission or a quota never lets be created.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Refused {
    /// `namespace/name`.
    pub pod: String,
    /// Its workload.
    pub owner: Option<Arc<Owner>>,
    /// Who refuses it, and why.
    pub detail: Arc<str>,
}

/// A PersistentVolumeClaim that a plan creates.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct NewClaim {
    /// `namespace/name`.
    pub claim: String,
    /// The pod that it is for.
    pub pod: String,
    /// The zone of that pod's node.
    pub zone: Str,
}

/// A node that cannot hold its daemons and its pods.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Overcommitted {
    /// Its name.
    pub node: Str,
    /// What it lacks.
    pub short: ResourceList,
    /// The daemons on it that request some of that.
    pub daemons: Vec<Arc<Owner>>,
}

impl Serialize for Owner {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Amounts by name, without the attach slots, which are no Kubernetes resource.
pub(crate) fn resource_list(model: &Model, amounts: &Amounts) -> ResourceList {
    let dimensions = &model.dimensions;
    let listed = amounts.as_slice().iter().enumerate().filter(|(_, amount)| **amount != 0);
    let named = |(index, amount): (usize, &i64)| match dimensions.get(index) {
        Dimension::Resource(name) => Some((name.clone(), dimensions.quantity(index, *amount))),
        Dimension::Attachments(_) => None,
    };
    listed.filter_map(named).collect()
}

impl NodeFacts {
    /// `m6i.large, spot, us-east-1a`, as far as that is known.
    pub fn description(&self) -> String {
        let mut known = [&self.instance_type, &self.capacity_type, &self.zone].into_iter().filter(|it| !it.is_empty());
        Some(known.join(", ")).filter(|text| !text.is_empty()).unwrap_or("of no known type".into())
    }

    pub(crate) fn of(model: &Model, id: NodeId) -> Self {
        let node = &model.nodes[id];
        let label = |key| node.labels.get(key).map(|value| model.symbols.text(key, value).clone()).unwrap_or_default();
        let (mut daemons, mut kruise) = (Amounts::default(), Amounts::default());
        for pod in node.pods.iter().map(|pod| &model.pods[*pod]).filter(|pod| pod.belongs_to_node()) {
            daemons.add(&pod.profile.requests);
            if pod.source.role != Role::Mirror && pod.source.owner.as_ref().is_none_or(|owner| owner.group != "apps") {
                kruise.add(&pod.profile.requests);
            }
        }
        let bought = model.offering_of(id).map(|offering| offering.capacity_type.as_str());
        Self {
            name: node.name().clone(),
            node_pool: label(Key::NODE_POOL),
            instance_type: label(Key::INSTANCE_TYPE),
            zone: label(Key::ZONE),
            capacity_type: node.label(keys::CAPACITY_TYPE).or(bought).unwrap_or_default().into(),
            hourly_cost: model.cost_of(id),
            labels: node.source.metadata.labels.clone(),
            capacity: node.capacity().clone(),
            allocatable: node.allocatable_list().clone(),
            requested: resource_list(model, &node.used),
            daemon_requests: resource_list(model, &daemons),
            kruise_daemon_requests: resource_list(model, &kruise),
        }
    }
}

impl Placement {
    /// The placements of real pods. A CapacityBuffer's only stand for room.
    pub(crate) fn list(model: &Model, placements: &[(PodId, NodeId)], waited: &HashMap<PodId, u32>) -> Vec<Self> {
        let mut list = Vec::with_capacity(placements.len());
        for &(pod, node) in placements.iter().filter(|(pod, _)| model.pods[*pod].source.role != Role::Buffer) {
            let (after_wave, pod, node) =
                (waited.get(&pod).copied(), &model.pods[pod], model.nodes[node].name().clone());
            list.push(Self { pod: pod.metadata().path(), owner: pod.source.owner.clone(), node, after_wave });
        }
        list
    }
}

impl Unschedulable {
    pub(crate) fn of(model: &Model, pod: PodId, why: &Reason) -> Self {
        let pod = &model.pods[pod];
        Self {
            pod: pod.metadata().path(),
            owner: pod.source.owner.clone(),
            reason: why.reason,
            detail: why.detail.clone(),
        }
    }

    /// The pods that provisioning left pending, then the daemon pods that cannot start on their node.
    pub(crate) fn list(engine: &Engine, pending: &[(PodId, Reason)]) -> Vec<Self> {
        let model = engine.truth();
        let stuck =
            engine.violations.iter().filter(|it| model.pods[it.pod].belongs_to_node() && !model.pods[it.pod].gone);
        let all = pending.iter().map(|(pod, why)| (*pod, why)).chain(stuck.map(|it| (it.pod, &it.why)));
        all.map(|(pod, why)| Self::of(model, pod, why)).collect()
    }
}

impl Violation {
    pub(crate) fn list(engine: &Engine) -> Vec<Self> {
        let model = engine.truth();
        let planned = engine.violations.iter().filter(|it| !model.pods[it.pod].belongs_to_node());
        planned
            .map(|it| Self {
                refusal: Unschedulable::of(model, it.pod, &it.why),
                node: model.nodes[it.node].name().clone(),
            })
            .collect()
    }
}

impl Refused {
    pub(crate) fn list(model: &Model) -> Vec<Self> {
        let refused = model.cluster.demand.refused.iter();
        refused.map(|it| Self { pod: it.pod.clone(), owner: it.owner.clone(), detail: it.detail.clone() }).collect()
    }
}

impl NewClaim {
    /// The claims that are not in the input, and whose pod has a node.
    pub(crate) fn list(model: &Model) -> Vec<Self> {
        if model.storage.claims.iter().all(|claim| !claim.created) {
            return Vec::new();
        }
        let bound =
            model.pods.iter().filter(|pod| !pod.profile.claims.is_empty()).filter_map(|pod| Some((pod, pod.node?)));
        let mounts = bound.flat_map(|(pod, node)| pod.profile.claims.iter().map(move |claim| (*claim, pod, node)));
        let created = mounts.filter(|(claim, ..)| model.storage.claims[*claim].created).unique_by(|(claim, ..)| *claim);
        let describe = |(claim, pod, node): (crate::model::PvcId, &crate::model::Pod, NodeId)| Self {
            claim: model.storage.claims[claim].source.metadata.path(),
            pod: pod.metadata().path(),
            zone: model.nodes[node].label(keys::ZONE).unwrap_or_default().into(),
        };
        created.map(describe).sorted_by(|a, b| a.claim.cmp(&b.claim)).collect()
    }
}

impl Overcommitted {
    pub(crate) fn list(model: &Model) -> Vec<Self> {
        model
            .present_nodes()
            .filter(|node| model.nodes[*node].is_open())
            .filter_map(|node| Self::of(model, node))
            .collect()
    }

    pub(crate) fn of(model: &Model, id: NodeId) -> Option<Self> {
        let (short, node) = (resources::shortfall(model, id)?, &model.nodes[id]);
        let daemons = node.pods.iter().map(|pod| &model.pods[*pod]).filter(|pod| pod.belongs_to_node());
        let takes_some = |pod: &&crate::model::Pod| {
            let footprint = resources::footprint(model, &pod.profile, None);
            footprint.as_slice().iter().zip(short.as_slice()).any(|(takes, short)| *takes > 0 && *short > 0)
        };
        let daemons = daemons.filter(takes_some).filter_map(|pod| pod.source.owner.clone()).sorted().dedup().collect();
        Some(Self { node: node.name().clone(), short: model.dimensions.list(&short), daemons })
    }
}

/// Everything that could not be modelled.
pub(crate) fn warnings(model: &Model) -> Vec<String> {
    let mut warnings = model.cluster.warnings();
    warnings.extend(model.warnings.iter().cloned());
    warnings.extend(model.storage_warnings());
    warnings.extend(super::money::unpriced_warning(model));
    warnings
}
