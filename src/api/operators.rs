//! Workloads and autoscalers of projects that run beside Karpenter.

use std::sync::Arc;

use super::{
    Affinity, ClaimTemplate, Container, EphemeralSource, Labels, Named, ObjectMeta, PodTemplateSpec, Present,
    ResourceList, Resources, Str, TargetRef, Toleration, TopologySpreadConstraint, Volume, WorkloadSpec, slim,
};

slim! {
    pub struct ArgoRollout {
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpec,
    }

    pub struct Prometheus {
        pub metadata: ObjectMeta,
        pub spec: MonitoringSpec,
    }

    pub struct Alertmanager {
        pub metadata: ObjectMeta,
        pub spec: MonitoringSpec,
    }

    /// What the Prometheus operator makes a StatefulSet from.
    pub struct MonitoringSpec {
        pub replicas: Option<u32>,
        pub shards: Option<u32>,
        pub image: Str,
        pub version: Str,
        pub pod_metadata: ObjectMeta,
        pub resources: Resources,
        pub containers: Box<[Container]>,
        pub init_containers: Box<[Container]>,
        pub thanos: Option<Thanos>,
        pub storage: MonitoringStorage,
        pub volumes: Box<[Volume]>,
        pub node_selector: Labels,
        pub affinity: Option<Arc<Affinity>>,
        pub tolerations: Box<[Toleration]>,
        pub topology_spread_constraints: Box<[TopologySpreadConstraint]>,
        pub priority_class_name: Str,
        pub host_network: bool,
    }

    pub struct Thanos {
        pub resources: Resources,
    }

    pub struct MonitoringStorage {
        pub empty_dir: Option<Present>,
        pub ephemeral: Option<Box<EphemeralSource>>,
        pub volume_claim_template: Option<ClaimTemplate>,
    }

    pub struct ScaledObject {
        pub metadata: ObjectMeta,
        pub spec: ScaledObjectSpec,
    }

    pub struct ScaledObjectSpec {
        pub scale_target_ref: TargetRef,
        pub min_replica_count: Option<u32>,
        pub max_replica_count: Option<u32>,
    }

    pub struct VerticalPodAutoscaler {
        pub metadata: ObjectMeta,
        pub spec: VerticalPodAutoscalerSpec,
    }

    pub struct VerticalPodAutoscalerSpec {
        pub target_ref: TargetRef,
        pub update_policy: VerticalUpdatePolicy,
    }

    pub struct VerticalUpdatePolicy {
        pub update_mode: Str,
    }

    pub struct CapacityBuffer {
        pub metadata: ObjectMeta,
        pub spec: CapacityBufferSpec,
    }

    pub struct CapacityBufferSpec {
        pub pod_template_ref: Option<Named>,
        pub scalable_ref: Option<ScalableRef>,
        pub replicas: Option<u32>,
        pub percentage: Option<u32>,
        pub limits: ResourceList,
    }

    pub struct ScalableRef {
        pub api_group: Str,
        pub kind: Str,
        pub name: Str,
    }

    pub struct PodTemplate {
        pub metadata: ObjectMeta,
        pub template: PodTemplateSpec,
    }
}
