//! Controllers that make pods from a template, and what scales them.

use jiff::Timestamp;

use super::{
    ClaimTemplate, Condition, IntOrString, LabelSelector, Labels, ObjectMeta, PodTemplateSpec, Present, Str, TargetRef,
    names, slim,
};

names! {
    pub enum PodManagementPolicy { #[serde(alias = "")] OrderedReady, Parallel }
    pub enum Retention { Retain, Delete }
    pub enum CompletionMode { NonIndexed, Indexed }
    pub enum ConcurrencyPolicy { #[serde(alias = "")] Allow, Forbid, Replace }
}

slim! {
    pub struct Deployment {
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpec,
    }

    pub struct ReplicaSet {
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpec,
    }

    pub struct StatefulSet {
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpec,
    }

    pub struct DaemonSet {
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpec,
    }

    /// The fields of every kind that keeps a number of pods, or one on each node. Each kind uses some of them.
    pub struct WorkloadSpec {
        pub replicas: Option<u32>,
        pub selector: Option<LabelSelector>,
        pub template: PodTemplateSpec,
        pub volume_claim_templates: Vec<ClaimTemplate>,
        pub persistent_volume_claim_retention_policy: RetentionPolicy,
        pub paused: bool,
        pub strategy: Option<Box<UpdateStrategy>>,
        pub update_strategy: Option<Box<UpdateStrategy>>,
        pub scale_strategy: Option<Box<ScaleStrategy>>,
        pub pod_management_policy: PodManagementPolicy,
        pub ordinals: Ordinals,
        pub reserve_ordinals: Vec<IntOrString>,
        pub workload_ref: Option<Box<WorkloadRef>>,
    }

    pub struct RetentionPolicy {
        pub when_scaled: Option<Retention>,
        pub when_deleted: Option<Retention>,
    }

    pub struct UpdateStrategy {
        #[serde(rename = "type")]
        pub kind: Str,
        pub rolling_update: RollingUpdate,
        /// This and the next three are where a v1alpha1 CloneSet keeps its rolling update.
        pub partition: Option<IntOrString>,
        pub max_surge: Option<IntOrString>,
        pub max_unavailable: Option<IntOrString>,
        pub paused: bool,
        /// This and the next are an Argo Rollout's.
        pub canary: Option<RollingUpdate>,
        pub blue_green: Option<Present>,
    }

    pub struct RollingUpdate {
        pub partition: Option<IntOrString>,
        pub max_surge: Option<IntOrString>,
        pub max_unavailable: Option<IntOrString>,
        pub paused: bool,
        pub pod_update_policy: Str,
        pub rolling_update_type: Str,
        /// The nodes whose Advanced DaemonSet pods are updated.
        pub selector: Option<LabelSelector>,
    }

    pub struct ScaleStrategy {
        #[serde(rename = "disablePVCReuse")]
        pub disable_pvc_reuse: bool,
        #[serde(rename = "enablePVCReuse")]
        pub enable_pvc_reuse: bool,
        pub pods_to_delete: Vec<Str>,
    }

    pub struct Ordinals {
        pub start: u32,
    }

    /// The workload whose template an Argo Rollout borrows.
    pub struct WorkloadRef {
        pub api_version: Str,
        pub kind: Str,
        pub name: Str,
        pub scale_down: Str,
    }

    pub struct ReplicationController {
        pub metadata: ObjectMeta,
        pub spec: ReplicationControllerSpec,
    }

    pub struct ReplicationControllerSpec {
        pub replicas: Option<u32>,
        pub selector: Labels,
        pub template: PodTemplateSpec,
    }

    pub struct Job {
        pub metadata: ObjectMeta,
        pub spec: JobSpec,
        pub status: JobStatus,
    }

    pub struct JobSpec {
        pub parallelism: Option<u32>,
        pub completions: Option<u32>,
        pub completion_mode: CompletionMode,
        pub suspend: bool,
        pub template: PodTemplateSpec,
    }

    pub struct JobStatus {
        pub succeeded: u32,
        pub conditions: Vec<Condition>,
    }

    pub struct CronJob {
        pub metadata: ObjectMeta,
        pub spec: CronJobSpec,
        pub status: CronJobStatus,
    }

    pub struct CronJobSpec {
        pub schedule: Str,
        pub time_zone: Str,
        pub concurrency_policy: ConcurrencyPolicy,
        pub suspend: bool,
        pub job_template: JobTemplate,
    }

    pub struct JobTemplate {
        pub spec: JobSpec,
    }

    pub struct CronJobStatus {
        pub last_schedule_time: Option<Timestamp>,
    }

    pub struct HorizontalPodAutoscaler {
        pub metadata: ObjectMeta,
        pub spec: HorizontalPodAutoscalerSpec,
    }

    pub struct HorizontalPodAutoscalerSpec {
        pub scale_target_ref: TargetRef,
        pub min_replicas: Option<u32>,
        pub max_replicas: u32,
    }
}
