//! The AWS provider's EC2NodeClass, and EKS Auto Mode's NodeClass.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Condition, Digest, Expression, Map, MapValue, ObjectMeta, Quantity, Str, names, slim};

names! {
    pub enum AmiFamily { AL2023, AL2, Bottlerocket, Custom, Windows2019, Windows2022, Windows2025 }
    pub enum InstanceStorePolicy { RAID0 }
}

slim! {
    pub struct Ec2NodeClass {
        pub metadata: ObjectMeta,
        pub spec: Ec2NodeClassSpec,
        pub status: NodeClassStatus,
    }

    pub struct Ec2NodeClassSpec {
        pub ami_family: Option<AmiFamily>,
        pub ami_selector_terms: Vec<AmiTerm>,
        pub kubelet: Kubelet,
        pub block_device_mappings: Vec<BlockDevice>,
        pub instance_store_policy: Option<InstanceStorePolicy>,
        pub network_interfaces: Vec<NetworkInterface>,
        pub cpu_options: CpuOptions,
        pub metadata_options: MetadataOptions,
        pub detailed_monitoring: bool,
        pub placement_group_selector: Digest,
        pub connection_tracking: Digest,
        pub user_data: Digest,
        pub subnet_selector_terms: Digest,
        pub security_group_selector_terms: Digest,
        pub capacity_reservation_selector_terms: Digest,
        pub role: Digest,
        pub instance_profile: Digest,
        pub tags: Digest,
        pub context: Digest,
        pub ip_prefix_count: Digest,
        #[serde(rename = "associatePublicIPAddress")]
        pub associate_public_ip_address: Digest,
    }

    pub struct AmiTerm {
        pub alias: Str,
        pub id: Str,
        pub name: Digest,
        pub owner: Digest,
        pub ssm_parameter: Digest,
        pub tags: Digest,
    }

    pub struct Kubelet {
        pub max_pods: Option<KubeletValue>,
        pub pods_per_core: u32,
        pub kube_reserved: Map<KubeletValue>,
        pub system_reserved: Map<KubeletValue>,
        pub eviction_hard: Map<KubeletValue>,
        pub eviction_soft: Digest,
        pub eviction_soft_grace_period: Digest,
        pub eviction_max_pod_grace_period: Digest,
        #[serde(rename = "imageGCHighThresholdPercent")]
        pub image_gc_high_threshold_percent: Digest,
        #[serde(rename = "imageGCLowThresholdPercent")]
        pub image_gc_low_threshold_percent: Digest,
        #[serde(rename = "cpuCFSQuota")]
        pub cpu_cfs_quota: Digest,
        #[serde(rename = "clusterDNS")]
        pub cluster_dns: Digest,
    }

    pub struct BlockDevice {
        pub device_name: Str,
        pub root_volume: bool,
        pub ebs: EbsVolume,
    }

    pub struct EbsVolume {
        pub volume_size: Option<Quantity>,
        pub volume_type: Str,
        pub iops: u32,
        pub throughput: u32,
        pub volume_initialization_rate: u32,
        pub encrypted: bool,
        pub delete_on_termination: Option<bool>,
        #[serde(rename = "kmsKeyID")]
        pub kms_key_id: Digest,
        #[serde(rename = "snapshotID")]
        pub snapshot_id: Digest,
    }

    pub struct NetworkInterface {
        pub network_card_index: u32,
        pub device_index: u32,
        pub interface_type: Str,
    }

    pub struct CpuOptions {
        pub nested_virtualization: Str,
    }

    pub struct MetadataOptions {
        pub http_endpoint: Option<Str>,
        #[serde(rename = "httpProtocolIPv6")]
        pub http_protocol_ipv6: Option<Str>,
        pub http_put_response_hop_limit: Option<u32>,
        pub http_tokens: Option<Str>,
    }

    /// What the provider resolved the selectors to.
    pub struct NodeClassStatus {
        pub amis: Vec<Ami>,
        pub subnets: Vec<Subnet>,
        pub capacity_reservations: Vec<CapacityReservation>,
        pub conditions: Vec<Condition>,
    }

    pub struct Ami {
        pub id: Str,
        pub requirements: Vec<Expression>,
    }

    pub struct Subnet {
        pub zone: Str,
        #[serde(rename = "zoneID")]
        pub zone_id: Str,
    }

    pub struct CapacityReservation {
        pub id: Str,
        pub instance_type: Str,
        pub availability_zone: Str,
        pub reservation_type: Str,
        pub interruptible: bool,
        pub state: Str,
        pub end_time: Option<Timestamp>,
    }

    /// The NodeClass of `eks.amazonaws.com`.
    pub struct AutoModeClass {
        pub metadata: ObjectMeta,
        pub spec: AutoModeClassSpec,
        pub status: NodeClassStatus,
    }

    pub struct AutoModeClassSpec {
        pub ephemeral_storage: EphemeralStorage,
        pub subnet_selector_terms: Digest,
        pub capacity_reservation_selector_terms: Digest,
    }

    pub struct EphemeralStorage {
        pub size: Option<Quantity>,
    }
}

/// A number, a quantity, a percentage or a CEL expression, as it was written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "NumberOrText")]
pub struct KubeletValue(pub Str);

impl MapValue for KubeletValue {}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number or text")]
enum NumberOrText {
    Number(f64),
    Text(Str),
}

impl From<NumberOrText> for KubeletValue {
    fn from(value: NumberOrText) -> Self {
        match value {
            NumberOrText::Number(number) => Self(number.to_string().into()),
            NumberOrText::Text(text) => Self(text),
        }
    }
}

impl MetadataOptions {
    /// With the API server's defaults, which a manifest lacks and a recorded object has.
    fn defaulted(&self) -> (&str, &str, u32, &str) {
        (
            self.http_endpoint.as_deref().unwrap_or("enabled"),
            self.http_protocol_ipv6.as_deref().unwrap_or("disabled"),
            self.http_put_response_hop_limit.unwrap_or(1),
            self.http_tokens.as_deref().unwrap_or("required"),
        )
    }
}

impl Ec2NodeClassSpec {
    /// `amiFamily`, else the family of the alias, else AL2023. `None` if the alias names no family.
    pub fn family(&self) -> Option<AmiFamily> {
        let alias = self.ami_selector_terms.iter().map(|term| term.alias.as_str()).find(|alias| !alias.is_empty());
        self.ami_family.or(match alias.and_then(|alias| alias.split('@').next()) {
            None | Some("al2023") => Some(AmiFamily::AL2023),
            Some("al2") => Some(AmiFamily::AL2),
            Some("bottlerocket") => Some(AmiFamily::Bottlerocket),
            Some("windows2019") => Some(AmiFamily::Windows2019),
            Some("windows2022") => Some(AmiFamily::Windows2022),
            Some("windows2025") => Some(AmiFamily::Windows2025),
            Some(_) => None,
        })
    }
}

impl Ec2NodeClass {
    /// The AMIs that new nodes launch from, if the class has a status.
    pub fn ami_ids(&self) -> impl Iterator<Item = &Str> + Clone {
        self.status.amis.iter().map(|ami| &ami.id)
    }

    /// The first field whose change drifts the nodes that `earlier` launched.
    ///
    /// Changed AMI and security group selectors count as resolving differently. Subnet and reservation selectors do not
    /// count: they drift only the nodes that they stop selecting, which cannot be known offline.
    pub fn drift_from(&self, earlier: &Self) -> Option<&'static str> {
        let (new, old) = (&self.spec, &earlier.spec);
        let ami_retired =
            !self.status.amis.is_empty() && earlier.ami_ids().any(|id| !self.ami_ids().any(|current| current == id));
        let changes = [
            ("amiSelectorTerms", !same_items(&new.ami_selector_terms, &old.ami_selector_terms)),
            ("amiFamily", new.family() != old.family()),
            ("status.amis", ami_retired),
            ("kubelet", new.kubelet != old.kubelet),
            ("blockDeviceMappings", !same_items(&new.block_device_mappings, &old.block_device_mappings)),
            ("instanceStorePolicy", new.instance_store_policy != old.instance_store_policy),
            ("userData", new.user_data != old.user_data),
            ("networkInterfaces", !same_items(&new.network_interfaces, &old.network_interfaces)),
            ("cpuOptions", new.cpu_options != old.cpu_options),
            ("metadataOptions", new.metadata_options.defaulted() != old.metadata_options.defaulted()),
            ("detailedMonitoring", new.detailed_monitoring != old.detailed_monitoring),
            ("placementGroupSelector", new.placement_group_selector != old.placement_group_selector),
            ("connectionTracking", new.connection_tracking != old.connection_tracking),
            ("securityGroupSelectorTerms", new.security_group_selector_terms != old.security_group_selector_terms),
            ("role", new.role != old.role),
            ("instanceProfile", new.instance_profile != old.instance_profile),
            ("tags", new.tags != old.tags),
            ("context", new.context != old.context),
            ("ipPrefixCount", new.ip_prefix_count != old.ip_prefix_count),
            ("associatePublicIPAddress", new.associate_public_ip_address != old.associate_public_ip_address),
        ];
        changes.into_iter().find_map(|(field, changed)| changed.then_some(field))
    }
}

fn same_items<T: Eq + std::hash::Hash>(a: &[T], b: &[T]) -> bool {
    crate::HashSet::from_iter(a) == crate::HashSet::from_iter(b)
}

impl Ec2NodeClass {
    /// An apply leaves the status, but the provider resolves changed selectors anew. Subnets stay, as the best guess.
    pub(super) fn inherit_fields(&mut self, earlier: &Self) {
        if self.status != NodeClassStatus::default() {
            return;
        }
        let (new, old) = (&self.spec, &earlier.spec);
        self.status.subnets.clone_from(&earlier.status.subnets);
        if same_items(&new.ami_selector_terms, &old.ami_selector_terms) {
            self.status.amis.clone_from(&earlier.status.amis);
        }
        if new.capacity_reservation_selector_terms == old.capacity_reservation_selector_terms {
            self.status.capacity_reservations.clone_from(&earlier.status.capacity_reservations);
        }
        if new == old {
            self.status.conditions.clone_from(&earlier.status.conditions);
        }
    }
}

impl AutoModeClass {
    pub(super) fn inherit_fields(&mut self, earlier: &Self) {
        if self.status == NodeClassStatus::default() {
            self.status.subnets.clone_from(&earlier.status.subnets);
            if self.spec.capacity_reservation_selector_terms == earlier.spec.capacity_reservation_selector_terms {
                self.status.capacity_reservations.clone_from(&earlier.status.capacity_reservations);
            }
        }
    }
}
