//! Limits on evictions: Kubernetes' PodDisruptionBudget and Kruise's PodUnavailableBudget.

use super::{IntOrString, LabelSelector, ObjectMeta, Str, names, slim};

names! {
    pub enum UnhealthyPodEvictionPolicy { IfHealthyBudget, AlwaysAllow }
}

slim! {
    pub struct PodDisruptionBudget {
        pub metadata: ObjectMeta,
        pub spec: PodDisruptionBudgetSpec,
        pub status: PodDisruptionBudgetStatus,
    }

    pub struct PodDisruptionBudgetSpec {
        pub selector: Option<LabelSelector>,
        pub min_available: Option<IntOrString>,
        pub max_unavailable: Option<IntOrString>,
        pub unhealthy_pod_eviction_policy: UnhealthyPodEvictionPolicy,
    }

    pub struct PodDisruptionBudgetStatus {
        pub disruptions_allowed: Option<i64>,
        pub expected_pods: Option<i64>,
        pub current_healthy: Option<i64>,
        pub desired_healthy: Option<i64>,
    }

    pub struct PodUnavailableBudget {
        pub metadata: ObjectMeta,
        pub spec: PodUnavailableBudgetSpec,
        pub status: PodUnavailableBudgetStatus,
    }

    pub struct PodUnavailableBudgetSpec {
        pub selector: Option<LabelSelector>,
        pub target_ref: Option<TargetRef>,
        pub min_available: Option<IntOrString>,
        pub max_unavailable: Option<IntOrString>,
        pub protect_operations: Vec<Str>,
        pub protect_total_replicas: Option<i64>,
        pub ignored_pod_selector: Option<LabelSelector>,
    }

    pub struct PodUnavailableBudgetStatus {
        pub unavailable_allowed: Option<i64>,
        pub current_available: Option<i64>,
        pub desired_available: Option<i64>,
        pub total_replicas: Option<i64>,
    }

    /// A workload in the same namespace.
    pub struct TargetRef {
        pub api_version: Str,
        pub kind: Str,
        pub name: Str,
    }
}
