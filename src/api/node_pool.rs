//! Karpenter's NodePool.

use super::{Condition, Duration, Expression, IntOrString, ObjectMeta, ResourceList, Str, Taint, names, slim};

names! {
    pub enum ConsolidationPolicy { WhenEmptyOrUnderutilized, WhenEmpty, Balanced }
    /// Why a node is removed.
    pub enum DisruptionReason { Empty, Drifted, Underutilized }
}

slim! {
    pub struct NodePool {
        pub metadata: ObjectMeta,
        pub spec: NodePoolSpec,
        pub status: NodePoolStatus,
    }

    pub struct NodePoolSpec {
        pub template: NodeClaimTemplate,
        pub disruption: Disruption,
        pub limits: ResourceList,
        pub weight: Option<u32>,
        /// Set on a static pool.
        pub replicas: Option<u32>,
    }

    pub struct NodeClaimTemplate {
        pub metadata: ObjectMeta,
        pub spec: NodeClaimSpec,
    }

    pub struct NodeClaimSpec {
        pub requirements: Vec<Expression>,
        pub taints: Vec<Taint>,
        pub startup_taints: Vec<Taint>,
        pub node_class_ref: NodeClassRef,
        pub expire_after: Option<Duration>,
        pub termination_grace_period: Option<Duration>,
    }

    pub struct NodeClassRef {
        pub group: Str,
        pub kind: Str,
        pub name: Str,
    }

    pub struct Disruption {
        pub consolidation_policy: ConsolidationPolicy,
        pub consolidate_after: Duration,
        /// Absent means one budget of 10%. An empty list means no limit.
        pub budgets: Option<Vec<NodeBudget>>,
    }

    pub struct NodeBudget {
        /// Absent means 10%.
        pub nodes: Option<IntOrString>,
        pub reasons: Vec<DisruptionReason>,
        pub schedule: Option<Str>,
        pub duration: Option<Duration>,
    }

    pub struct NodePoolStatus {
        pub conditions: Vec<Condition>,
    }
}
