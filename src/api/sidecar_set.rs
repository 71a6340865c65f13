//! OpenKruise's SidecarSet, in both v1alpha1 and v1beta1.

use serde::Deserializer;

use super::{
    ContainerPort, IntOrString, LabelSelector, Labels, Named, ObjectMeta, Resources, RestartPolicy, Str, Volume,
    is_read_annotation, names, slim,
};

names! {
    pub enum PodInjectPolicy { #[serde(rename = "")] Unset, BeforeAppContainer, AfterAppContainer }
    pub enum UpgradeType { #[serde(alias = "")] ColdUpgrade, HotUpgrade }
    pub enum PatchPolicy { #[serde(alias = "")] Retain, Overwrite, MergePatchJson }
    pub enum RevisionPolicy { #[serde(alias = "")] Always, Partial }
    #[serde(rename_all = "lowercase")]
    pub enum TargetMode { #[serde(alias = "")] Sum, Max }
}

slim! {
    pub struct SidecarSet {
        pub metadata: ObjectMeta,
        pub spec: SidecarSetSpec,
    }

    pub struct SidecarSetSpec {
        pub selector: Option<LabelSelector>,
        pub namespace: Str,
        pub namespace_selector: Option<LabelSelector>,
        pub init_containers: Vec<SidecarContainer>,
        pub containers: Vec<SidecarContainer>,
        pub volumes: Vec<Volume>,
        pub patch_pod_metadata: Vec<MetadataPatch>,
        pub injection_strategy: InjectionStrategy,
        pub update_strategy: SidecarUpdateStrategy,
        pub custom_version: Str,
    }

    pub struct SidecarContainer {
        pub name: Str,
        pub image: Str,
        pub resources: Resources,
        pub ports: Box<[ContainerPort]>,
        pub restart_policy: Option<RestartPolicy>,
        pub volume_mounts: Box<[Named]>,
        pub volume_devices: Box<[Named]>,
        pub pod_inject_policy: PodInjectPolicy,
        pub upgrade_strategy: UpgradeStrategy,
        pub resources_policy: Option<ResourcesPolicy>,
    }

    pub struct UpgradeStrategy {
        pub upgrade_type: UpgradeType,
        pub hot_upgrade_empty_image: Str,
    }

    /// Sizes a sidecar by the containers beside it. The aliases are the spellings in Kruise's own sample.
    pub struct ResourcesPolicy {
        #[serde(alias = "targetContainerMode")]
        pub target_containers_mode: TargetMode,
        pub target_containers_name_regex: Str,
        #[serde(alias = "resourceExpr")]
        pub resources_expr: ResourceExpressions,
    }

    pub struct ResourceExpressions {
        pub requests: Labels,
        pub limits: Labels,
    }

    pub struct MetadataPatch {
        #[serde(deserialize_with = "read_annotations")]
        pub annotations: Labels,
        pub patch_policy: PatchPolicy,
    }

    pub struct InjectionStrategy {
        pub paused: bool,
        pub revision: Option<InjectedRevision>,
    }

    pub struct InjectedRevision {
        pub revision_name: Str,
        pub custom_version: Str,
        pub policy: RevisionPolicy,
    }

    pub struct SidecarUpdateStrategy {
        pub paused: bool,
        pub selector: Option<LabelSelector>,
        pub partition: Option<IntOrString>,
    }

    /// Only a SidecarSet's revisions have any of the fields that are kept.
    pub struct ControllerRevision {
        pub metadata: ObjectMeta,
        pub data: RevisionData,
        pub revision: i64,
    }

    pub struct RevisionData {
        pub spec: SidecarRevision,
    }

    pub struct SidecarRevision {
        pub init_containers: Vec<SidecarContainer>,
        pub containers: Vec<SidecarContainer>,
        pub volumes: Vec<Volume>,
        pub patch_pod_metadata: Vec<MetadataPatch>,
    }
}

fn read_annotations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Labels, D::Error> {
    Labels::deserialize_keys(deserializer, is_read_annotation)
}
