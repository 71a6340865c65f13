//! What keeps a node, in words, with the object at fault.

use serde::Serialize;

use super::standing::Hold;
use crate::{
    api::{Resource, keys},
    model::{Budgets, Model, NodeId, PodId},
};

/// One reason that a node stays.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
pub struct Blocker {
    /// A stable code, such as `PodDisruptionBudget`.
    pub kind: &'static str,
    /// The object at fault, as `Kind/namespace/name`.
    pub object: String,
    /// What is the matter, in numbers.
    pub detail: String,
    /// What would lift it, if anything that a user can change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

impl Blocker {
    pub(super) fn new(kind: &'static str, object: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { kind, object: object.into(), detail: detail.into(), remedy: None }
    }

    pub(super) fn lifted_by(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub(super) fn of_hold(model: &Model, budgets: &Budgets, id: NodeId, hold: Hold) -> Self {
        let node = &model.nodes[id];
        let (own, pool) = (node.source.id(), format!("NodePool/{}", node.label(keys::NODE_POOL).unwrap_or_default()));
        let annotation = keys::DO_NOT_DISRUPT;
        match hold {
            Hold::Unmanaged => Self::new("Unmanaged", own, "Karpenter did not launch it, and never removes it"),
            Hold::PoolMissing => Self::new("NodePoolMissing", pool, "its NodePool is not in the input"),
            Hold::NotInitialized => Self::new("NotInitialized", own, "it is still starting"),
            Hold::Deleting => {
                Self::new("Deleting", own, "it is being deleted, and waits for pods that cannot be evicted")
            }
            Hold::Nominated => Self::new("Nominated", own, "a pod is on its way to it"),
            Hold::NodeAnnotation => Self::new("DoNotDisrupt", &own, format!("the node is annotated {annotation}"))
                .lifted_by(format!("remove {annotation} from {own}")),
            Hold::ProtectedPod(pod) => {
                let detail = format!("pod {} is annotated {annotation}", model.pods[pod].metadata().path());
                Self::new("DoNotDisrupt", pod_id(model, pod), detail)
                    .lifted_by(format!("remove {annotation} from {}", model.pods[pod].workload()))
            }
            Hold::Budget(budget, pod) => {
                let (budget, path) = (&budgets.all[budget], model.pods[pod].metadata().path());
                let kind = if budget.native { "PodDisruptionBudget" } else { "PodUnavailableBudget" };
                let id = &budget.id;
                let (detail, remedy) = match (budget.allowed, budget.never) {
                    (1.., _) => (
                        "shares it with another budget, and the Eviction API refuses such a pod",
                        format!("let only one budget select {}", model.pods[pod].workload()),
                    ),
                    (_, true) => ("can never allow an eviction", format!("let {id} allow one pod to be unavailable")),
                    _ => (
                        "allows no eviction now",
                        format!("add a healthy replica, or let {id} allow one more pod to be unavailable"),
                    ),
                };
                Self::new(kind, id, format!("it covers pod {path} and {detail}")).lifted_by(remedy)
            }
            Hold::StaticPool => Self::new("StaticNodePool", &pool, "its NodePool keeps a fixed number of nodes")
                .lifted_by(format!("lower replicas of {pool}")),
            Hold::ConsolidateNever => Self::new("ConsolidateAfter", &pool, "consolidateAfter is Never")
                .lifted_by(format!("give {pool} a consolidateAfter, such as 5m")),
            Hold::Settling(until) => {
                let wait = node
                    .pool
                    .map(|pool| model.pools[pool].source.spec.disruption.consolidate_after)
                    .unwrap_or_default();
                let until = until.map_or(String::new(), |until| format!(", until {until}"));
                let detail = format!("a pod came or went less than consolidateAfter ({wait}) ago{until}");
                Self::new("ConsolidateAfter", &pool, detail)
                    .lifted_by(format!("wait, or shorten consolidateAfter of {pool}"))
            }
            Hold::OnlyWhenEmpty => {
                Self::new("ConsolidationPolicy", &pool, "consolidationPolicy is WhenEmpty, and the node is not")
                    .lifted_by(format!("set consolidationPolicy of {pool} to WhenEmptyOrUnderutilized"))
            }
            Hold::Unpriced => {
                let [what, how, zone] =
                    [keys::INSTANCE_TYPE, keys::CAPACITY_TYPE, keys::ZONE].map(|key| node.label(key).unwrap_or("?"));
                Self::new("Unpriced", own, format!("the catalog has no price for {what} ({how}) in {zone}"))
            }
        }
    }
}

pub(super) fn pod_id(model: &Model, pod: PodId) -> String {
    model.pods[pod].source.pod.id()
}
