//! nodecast's InstanceCatalog: what a cloud offers, and at what price.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Labels, Map, Money, ObjectMeta, ResourceList, Str, is_default, names, slim};

names! {
    /// In the order in which a launch prefers them.
    #[derive(clap::ValueEnum)]
    #[serde(rename_all = "kebab-case")]
    pub enum CapacityType { Reserved, Spot, OnDemand }
}

slim! {
    pub struct InstanceCatalog {
        pub metadata: ObjectMeta,
        /// What whoever reads a plan should know of these prices.
        pub notes: Vec<String>,
        /// Set on a listing of the embedded catalog, which like it follows a cluster into zones that it lacks.
        pub embedded: bool,
        pub instance_types: Vec<InstanceType>,
    }

    pub struct InstanceType {
        pub name: Str,
        /// Beyond the implied ones. os defaults to linux and arch to amd64.
        pub labels: Labels,
        pub capacity: ResourceList,
        /// Allocatable is `capacity` less this.
        pub reserved: ResourceList,
        /// How many volumes each CSI driver can attach.
        pub volume_limits: Map<u32>,
        pub offerings: Vec<Offering>,
        /// Where this is set, AWS's labels, resources and limits are worked out from it for each node class.
        pub ec2: Option<Arc<Ec2Spec>>,
    }

    /// The hardware of an EC2 instance type.
    pub struct Ec2Spec {
        pub arch: Str,
        pub cpus: u32,
        pub memory_mib: u32,
        pub cpu_manufacturer: Str,
        pub clock_mhz: u32,
        pub hypervisor: Str,
        pub nested_virtualization: bool,
        /// How many interfaces each network card takes.
        pub cards: Vec<u32>,
        pub default_card: u32,
        /// IPv4 addresses for each interface.
        pub addresses: u32,
        pub efas: u32,
        pub network_mbps: u32,
        pub encrypts_traffic: bool,
        pub ebs_mbps: u32,
        pub ebs_attachments: u32,
        /// Whether volumes have their attachment slots to themselves.
        pub ebs_dedicated: bool,
        /// The size of the instance store.
        pub disk_gb: u32,
        pub nvme: bool,
        pub gpus: Vec<Device>,
        pub accelerators: Vec<Device>,
    }

    /// GPUs or accelerators of one model.
    pub struct Device {
        pub name: Str,
        pub manufacturer: Str,
        pub count: u32,
        pub memory_mib: u32,
        pub neuron_cores: u32,
    }
}

/// One way to buy an instance type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Offering {
    pub zone: Str,
    pub capacity_type: CapacityType,
    /// What an hour is billed at.
    pub price: Money,
    /// The price that Karpenter decides by, where a NodeOverlay changes it.
    #[serde(skip)]
    pub overlaid_price: Option<Money>,
    #[serde(default = "yes", skip_serializing_if = "Clone::clone")]
    pub available: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reservation_id: Str,
    /// How many more nodes the reservation can launch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub count: Option<u32>,
    /// Node labels that depend on the offering, such as the zone's id.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Labels,
}

fn yes() -> bool {
    true
}

impl Offering {
    /// An available offering, without a reservation or labels.
    pub fn new(zone: Str, capacity_type: CapacityType, price: Money) -> Self {
        let (reservation_id, labels) = Default::default();
        Self { zone, capacity_type, price, overlaid_price: None, available: true, reservation_id, count: None, labels }
    }
}

impl CapacityType {
    pub const ALL: [Self; 3] = [Self::Reserved, Self::Spot, Self::OnDemand];

    /// The value of the capacity-type label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Reserved => "reserved",
            Self::Spot => "spot",
            Self::OnDemand => "on-demand",
        }
    }
}
