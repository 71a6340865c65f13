//! Karpenter's NodePool.

use serde::{Deserialize, Deserializer};

use super::{
    Condition, Digest, Duration, Expression, IntOrString, Labels, ObjectMeta, ResourceList, Str, Taint,
    is_read_annotation, names, slim,
};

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
        #[serde(deserialize_with = "digest_unread_annotations")]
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

/// Any change to a template's annotations drifts its nodes, so those that are dropped leave a digest behind.
fn digest_unread_annotations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct TemplateMeta {
        labels: Labels,
        annotations: Labels,
    }
    let TemplateMeta { labels, annotations: all } = TemplateMeta::deserialize(deserializer)?;
    let digest = Digest::of(serde_json::json!(all.filtered(|key| !is_read_annotation(key))));
    let mut annotations = all.filtered(is_read_annotation);
    if digest.is_set() {
        annotations.insert("nodecast/other-annotations", compact_str::format_compact!("{digest}"));
    }
    Ok(ObjectMeta { labels, annotations, ..ObjectMeta::default() })
}
