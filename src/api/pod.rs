//! Pods and pod templates.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Affinity, ClaimTemplate, Condition, Labels, ObjectMeta, ResourceList, Str, Toleration, TopologySpreadConstraint,
    condition, names, slim,
};

names! {
    pub enum PodPhase { #[serde(rename = "")] Unset, Pending, Running, Succeeded, Failed, Unknown }
    pub enum Protocol { #[serde(rename = "TCP", alias = "")] Tcp, #[serde(rename = "UDP")] Udp, #[serde(rename = "SCTP")] Sctp }
    pub enum RestartPolicy { Always, OnFailure, Never }
    pub enum PreemptionPolicy { PreemptLowerPriority, Never }
}

slim! {
    pub struct Pod {
        pub metadata: ObjectMeta,
        /// Shared by the replicas of one template.
        pub spec: Arc<PodSpec>,
        pub status: PodStatus,
    }

    pub struct PodTemplateSpec {
        pub metadata: ObjectMeta,
        pub spec: Arc<PodSpec>,
    }

    pub struct PodSpec {
        pub node_name: Str,
        pub containers: Box<[Container]>,
        pub init_containers: Box<[Container]>,
        pub resources: Resources,
        pub overhead: ResourceList,
        pub volumes: Box<[Volume]>,
        pub node_selector: Labels,
        pub affinity: Option<Arc<Affinity>>,
        pub tolerations: Box<[Toleration]>,
        pub topology_spread_constraints: Box<[TopologySpreadConstraint]>,
        pub host_network: bool,
        pub priority: Option<i32>,
        pub priority_class_name: Str,
        pub preemption_policy: Option<PreemptionPolicy>,
        pub runtime_class_name: Str,
        pub scheduler_name: Str,
        pub scheduling_gates: Box<[Named]>,
        pub resource_claims: Box<[Named]>,
        pub active_deadline_seconds: Option<u32>,
        pub termination_grace_period_seconds: Option<u32>,
    }

    /// A list entry of which only the name matters.
    pub struct Named {
        pub name: Str,
    }

    #[serde(remote = "Self")]
    pub struct Container {
        pub name: Str,
        /// Kept to notice a rollout.
        pub image: Str,
        pub resources: Resources,
        pub ports: Box<[ContainerPort]>,
        pub restart_policy: Option<RestartPolicy>,
        pub volume_mounts: Box<[Named]>,
        pub volume_devices: Box<[Named]>,
    }

    pub struct Resources {
        pub requests: ResourceList,
        pub limits: ResourceList,
    }

    pub struct ContainerPort {
        pub container_port: u16,
        pub host_port: u16,
        pub protocol: Protocol,
        #[serde(rename = "hostIP")]
        pub host_ip: Str,
    }

    pub struct Volume {
        pub name: Str,
        pub persistent_volume_claim: Option<ClaimSource>,
        pub ephemeral: Option<Box<EphemeralSource>>,
        pub aws_elastic_block_store: Option<Box<DiskSource>>,
        pub gce_persistent_disk: Option<Box<DiskSource>>,
    }

    #[serde(remote = "Self")]
    pub struct ClaimSource {
        pub claim_name: Str,
    }

    pub struct EphemeralSource {
        pub volume_claim_template: ClaimTemplate,
    }

    /// An in-tree disk, under whichever name its cloud gives the identifier.
    pub struct DiskSource {
        #[serde(rename = "volumeID", alias = "pdName", alias = "diskURI")]
        pub id: Str,
        pub read_only: bool,
    }

    pub struct PodStatus {
        pub phase: PodPhase,
        pub conditions: Box<[Condition]>,
        pub start_time: Option<Timestamp>,
        pub nominated_node_name: Str,
        pub container_statuses: Box<[ContainerStatus]>,
        pub init_container_statuses: Box<[ContainerStatus]>,
    }

    /// What a container really holds, which differs from its spec during a resize.
    pub struct ContainerStatus {
        pub name: Str,
        pub resources: Option<Resources>,
        pub allocated_resources: ResourceList,
    }
}

impl Container {
    /// Whether this init container keeps running beside the others.
    pub fn is_native_sidecar(&self) -> bool {
        self.restart_policy == Some(RestartPolicy::Always)
    }
}

impl Volume {
    /// The name of the claim behind this volume in the pod called `pod`.
    pub fn claim_name(&self, pod: &str) -> Option<Str> {
        match (&self.persistent_volume_claim, &self.ephemeral) {
            (Some(source), _) => Some(source.claim_name.clone()),
            (_, Some(_)) => Some(compact_str::format_compact!("{pod}-{}", self.name)),
            _ => None,
        }
    }
}

impl Pod {
    /// Succeeded and Failed pods take nothing.
    pub fn is_terminal(&self) -> bool {
        matches!(self.status.phase, PodPhase::Succeeded | PodPhase::Failed)
    }

    /// A bound pod that was written without a status counts as ready.
    pub fn is_ready(&self) -> bool {
        match condition(&self.status.conditions, "Ready") {
            Some(ready) => ready.is_true(),
            None => self.status.phase == PodPhase::Unset && !self.spec.node_name.is_empty(),
        }
    }
}
