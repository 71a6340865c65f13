//! What the API server consults when a pod is created.

use super::{Labels, ObjectMeta, Operator, PreemptionPolicy, ResourceList, Str, Toleration, slim};

slim! {
    pub struct LimitRange {
        pub metadata: ObjectMeta,
        pub spec: LimitRangeSpec,
    }

    pub struct LimitRangeSpec {
        pub limits: Vec<LimitRangeItem>,
    }

    pub struct LimitRangeItem {
        #[serde(rename = "type")]
        pub kind: Str,
        pub min: ResourceList,
        pub max: ResourceList,
        pub default: ResourceList,
        pub default_request: ResourceList,
        pub max_limit_request_ratio: ResourceList,
    }

    pub struct ResourceQuota {
        pub metadata: ObjectMeta,
        pub spec: ResourceQuotaSpec,
    }

    pub struct ResourceQuotaSpec {
        pub hard: ResourceList,
        pub scopes: Vec<Str>,
        pub scope_selector: ScopeSelector,
    }

    pub struct ScopeSelector {
        pub match_expressions: Vec<ScopeExpression>,
    }

    pub struct ScopeExpression {
        pub scope_name: Str,
        pub operator: Operator,
        pub values: Vec<Str>,
    }

    pub struct PriorityClass {
        pub metadata: ObjectMeta,
        pub value: i32,
        pub global_default: bool,
        pub preemption_policy: Option<PreemptionPolicy>,
    }

    pub struct RuntimeClass {
        pub metadata: ObjectMeta,
        pub overhead: RuntimeOverhead,
        pub scheduling: RuntimeScheduling,
    }

    pub struct RuntimeOverhead {
        pub pod_fixed: ResourceList,
    }

    pub struct RuntimeScheduling {
        pub node_selector: Labels,
        pub tolerations: Vec<Toleration>,
    }
}
