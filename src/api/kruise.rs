//! OpenKruise's workloads and what steers their pods, in both v1alpha1 and v1beta1.

use super::{
    CronJobStatus, IntOrString, JobTemplate, LabelSelector, Labels, Map, MapValue, NodeSelectorTerm, ObjectMeta,
    PodTemplateSpec, PreferredSchedulingTerm, Str, TargetRef, Toleration, WorkloadSpec, slim,
};

slim! {
    pub struct AdvancedDaemonSet {
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpec,
    }

    pub struct AdvancedStatefulSet {
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpec,
    }

    pub struct CloneSet {
        /// The versions differ in whether claims are reused by default.
        pub api_version: Str,
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpec,
    }

    pub struct UnitedDeployment {
        /// A CloneSet template means what a CloneSet of this version does.
        pub api_version: Str,
        pub metadata: ObjectMeta,
        pub spec: UnitedDeploymentSpec,
    }

    pub struct UnitedDeploymentSpec {
        pub replicas: Option<u32>,
        pub selector: Option<LabelSelector>,
        pub template: SubsetTemplate,
        pub topology: Topology,
    }

    pub struct SubsetTemplate {
        pub stateful_set_template: Option<Box<WorkloadTemplate>>,
        pub advanced_stateful_set_template: Option<Box<WorkloadTemplate>>,
        pub clone_set_template: Option<Box<WorkloadTemplate>>,
        pub deployment_template: Option<Box<WorkloadTemplate>>,
    }

    pub struct WorkloadTemplate {
        pub spec: WorkloadSpec,
    }

    pub struct Topology {
        pub subsets: Vec<UnitedSubset>,
        pub schedule_strategy: Typed,
    }

    /// A policy of which only the type matters.
    pub struct Typed {
        #[serde(rename = "type")]
        pub kind: Str,
    }

    pub struct UnitedSubset {
        pub name: Str,
        pub node_selector_term: NodeSelectorTerm,
        pub tolerations: Vec<Toleration>,
        pub patch: PodTemplateSpec,
        pub replicas: Option<IntOrString>,
        pub min_replicas: Option<IntOrString>,
        pub max_replicas: Option<IntOrString>,
    }

    pub struct WorkloadSpread {
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpreadSpec,
    }

    pub struct WorkloadSpreadSpec {
        pub target_ref: TargetRef,
        pub target_filter: TargetFilter,
        pub subsets: Vec<SpreadSubset>,
        pub schedule_strategy: Typed,
    }

    pub struct TargetFilter {
        pub selector: Option<LabelSelector>,
    }

    pub struct SpreadSubset {
        pub name: Str,
        #[serde(alias = "requiredNodeSelectorTerm")]
        pub required_node_selector: NodeSelectorTerm,
        #[serde(alias = "preferredNodeSelectorTerms")]
        pub preferred_node_selector: Vec<PreferredSchedulingTerm>,
        pub tolerations: Vec<Toleration>,
        pub patch: PodTemplateSpec,
        pub max_replicas: Option<IntOrString>,
    }

    pub struct PersistentPodState {
        pub metadata: ObjectMeta,
        pub spec: PersistentPodStateSpec,
        pub status: PersistentPodStateStatus,
    }

    pub struct PersistentPodStateSpec {
        pub target_ref: TargetRef,
        pub required_persistent_topology: TopologyKeys,
        pub preferred_persistent_topology: Vec<PreferredTopology>,
    }

    pub struct TopologyKeys {
        #[serde(alias = "nodeTopologyKeys")]
        pub keys: Vec<Str>,
    }

    pub struct PreferredTopology {
        pub weight: i32,
        pub preference: TopologyKeys,
    }

    pub struct PersistentPodStateStatus {
        pub pod_states: Map<PodState>,
    }

    pub struct PodState {
        pub node_topology_labels: Labels,
    }

    pub struct BroadcastJob {
        pub metadata: ObjectMeta,
        pub spec: BroadcastJobSpec,
        pub status: super::Phase,
    }

    pub struct BroadcastJobSpec {
        pub template: PodTemplateSpec,
        pub paused: bool,
        pub completion_policy: Typed,
    }

    pub struct AdvancedCronJob {
        pub metadata: ObjectMeta,
        pub spec: AdvancedCronJobSpec,
        pub status: CronJobStatus,
    }

    pub struct AdvancedCronJobSpec {
        pub schedule: Str,
        pub time_zone: Str,
        pub concurrency_policy: super::ConcurrencyPolicy,
        pub paused: bool,
        pub template: CronTemplate,
    }

    pub struct CronTemplate {
        pub job_template: Option<JobTemplate>,
        pub broadcast_job_template: Option<BroadcastJobTemplate>,
    }

    pub struct BroadcastJobTemplate {
        pub spec: BroadcastJobSpec,
    }
}

impl MapValue for PodState {}
