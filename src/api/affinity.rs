//! Where a pod wants to be: affinity, spread, and the taints that it tolerates.

use super::{LabelSelector, NodeSelector, NodeSelectorTerm, Str, names, slim};

names! {
    pub enum Effect { #[serde(rename = "")] Any, NoSchedule, PreferNoSchedule, NoExecute }
    pub enum TolerationOperator { #[serde(alias = "")] Equal, Exists, Gt, Lt }
    pub enum WhenUnsatisfiable { DoNotSchedule, ScheduleAnyway }
    pub enum InclusionPolicy { Honor, Ignore }
}

slim! {
    pub struct Affinity {
        pub node_affinity: NodeAffinity,
        pub pod_affinity: PodAffinity,
        pub pod_anti_affinity: PodAffinity,
    }

    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<PreferredSchedulingTerm>,
    }

    #[serde(remote = "Self")]
    pub struct PreferredSchedulingTerm {
        pub weight: i32,
        pub preference: NodeSelectorTerm,
    }

    /// Pod affinity or anti-affinity.
    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Vec<PodAffinityTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<WeightedPodAffinityTerm>,
    }

    #[serde(remote = "Self")]
    pub struct WeightedPodAffinityTerm {
        pub weight: i32,
        pub pod_affinity_term: PodAffinityTerm,
    }

    #[serde(remote = "Self")]
    pub struct PodAffinityTerm {
        pub topology_key: Str,
        pub label_selector: Option<LabelSelector>,
        pub namespaces: Vec<Str>,
        pub namespace_selector: Option<LabelSelector>,
        pub match_label_keys: Vec<Str>,
        pub mismatch_label_keys: Vec<Str>,
    }

    #[serde(remote = "Self")]
    pub struct TopologySpreadConstraint {
        pub topology_key: Str,
        pub max_skew: i32,
        pub when_unsatisfiable: Option<WhenUnsatisfiable>,
        pub label_selector: Option<LabelSelector>,
        pub min_domains: Option<i32>,
        pub node_affinity_policy: Option<InclusionPolicy>,
        pub node_taints_policy: Option<InclusionPolicy>,
        pub match_label_keys: Vec<Str>,
    }

    #[derive(PartialOrd, Ord)]
    #[serde(remote = "Self")]
    pub struct Taint {
        pub key: Str,
        pub value: Str,
        pub effect: Effect,
    }

    #[serde(remote = "Self")]
    pub struct Toleration {
        pub key: Str,
        pub operator: TolerationOperator,
        pub value: Str,
        pub effect: Effect,
    }
}

impl Toleration {
    pub fn exists(key: &str, effect: Effect) -> Self {
        Self { key: key.into(), operator: TolerationOperator::Exists, value: Str::default(), effect }
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        let order = || Some(taint.value.parse::<i64>().ok()?.cmp(&self.value.parse().ok()?));
        (self.effect == Effect::Any || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && match self.operator {
                TolerationOperator::Equal => self.value == taint.value,
                TolerationOperator::Exists => true,
                TolerationOperator::Gt => order().is_some_and(|order| order.is_gt()),
                TolerationOperator::Lt => order().is_some_and(|order| order.is_lt()),
            }
    }
}

impl Taint {
    pub fn no_schedule(key: &str) -> Self {
        Self { key: key.into(), value: Str::default(), effect: Effect::NoSchedule }
    }
}

impl std::fmt::Display for Taint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{:?}", self.key, self.value, self.effect)
    }
}
