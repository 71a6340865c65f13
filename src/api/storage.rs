//! Claims, volumes, and what CSI drivers publish.

use super::{DiskSource, LabelSelector, Labels, NodeSelector, ObjectMeta, Quantity, Resources, Str, keys, names, slim};

names! {
    pub enum AccessMode { ReadWriteOnce, ReadOnlyMany, ReadWriteMany, ReadWriteOncePod }
    pub enum VolumeMode { Filesystem, Block }
    pub enum VolumeBindingMode { Immediate, WaitForFirstConsumer }
}

slim! {
    pub struct PersistentVolumeClaim {
        pub metadata: ObjectMeta,
        pub spec: ClaimSpec,
        pub status: Phase,
    }

    /// A claim inside a workload or a generic ephemeral volume.
    pub struct ClaimTemplate {
        pub metadata: ObjectMeta,
        pub spec: ClaimSpec,
    }

    pub struct ClaimSpec {
        /// Absent means the default class. Empty means no class.
        pub storage_class_name: Option<Str>,
        pub access_modes: Vec<AccessMode>,
        pub resources: Resources,
        pub selector: Option<LabelSelector>,
        pub volume_mode: VolumeMode,
        pub volume_name: Str,
        pub volume_attributes_class_name: Str,
    }

    pub struct Phase {
        pub phase: Str,
    }

    pub struct PersistentVolume {
        pub metadata: ObjectMeta,
        pub spec: VolumeSpec,
        pub status: Phase,
    }

    pub struct VolumeSpec {
        pub storage_class_name: Str,
        pub capacity: super::ResourceList,
        pub access_modes: Vec<AccessMode>,
        pub volume_mode: VolumeMode,
        pub volume_attributes_class_name: Str,
        pub claim_ref: Option<ClaimRef>,
        pub node_affinity: VolumeNodeAffinity,
        pub csi: Option<CsiSource>,
        pub local: Option<Present>,
        pub host_path: Option<Present>,
        pub aws_elastic_block_store: Option<Box<DiskSource>>,
        pub gce_persistent_disk: Option<Box<DiskSource>>,
        pub azure_disk: Option<Box<DiskSource>>,
        pub cinder: Option<Box<DiskSource>>,
        pub portworx_volume: Option<Box<DiskSource>>,
    }

    /// A field of which only the presence matters.
    pub struct Present {}

    pub struct ClaimRef {
        pub namespace: Str,
        pub name: Str,
    }

    pub struct VolumeNodeAffinity {
        pub required: Option<NodeSelector>,
    }

    pub struct CsiSource {
        pub driver: Str,
        pub volume_handle: Str,
    }

    pub struct StorageClass {
        pub metadata: ObjectMeta,
        pub provisioner: Str,
        pub volume_binding_mode: VolumeBindingMode,
        pub allowed_topologies: Vec<TopologyTerm>,
    }

    pub struct TopologyTerm {
        pub match_label_expressions: Vec<TopologyExpression>,
    }

    pub struct TopologyExpression {
        pub key: Str,
        pub values: Vec<Str>,
    }

    pub struct CsiNode {
        pub metadata: ObjectMeta,
        pub spec: CsiNodeSpec,
    }

    pub struct CsiNodeSpec {
        pub drivers: Vec<CsiNodeDriver>,
    }

    pub struct CsiNodeDriver {
        pub name: Str,
        pub allocatable: AttachLimit,
    }

    pub struct AttachLimit {
        pub count: Option<u32>,
    }

    pub struct CsiDriver {
        pub metadata: ObjectMeta,
        pub spec: CsiDriverSpec,
    }

    pub struct CsiDriverSpec {
        pub storage_capacity: bool,
    }

    pub struct CsiStorageCapacity {
        pub metadata: ObjectMeta,
        pub storage_class_name: Str,
        pub node_topology: Option<LabelSelector>,
        pub capacity: Option<Quantity>,
        pub maximum_volume_size: Option<Quantity>,
    }

    pub struct VolumeAttachment {
        pub metadata: ObjectMeta,
        pub spec: VolumeAttachmentSpec,
    }

    pub struct VolumeAttachmentSpec {
        pub attacher: Str,
        pub node_name: Str,
        pub source: AttachmentSource,
    }

    pub struct AttachmentSource {
        pub persistent_volume_name: Str,
    }
}

impl ClaimSpec {
    /// The class that the claim names. The beta annotation overrides the field.
    pub fn class<'a>(&'a self, annotations: &'a Labels) -> Option<&'a Str> {
        annotations.get(keys::BETA_STORAGE_CLASS).or(self.storage_class_name.as_ref())
    }
}
