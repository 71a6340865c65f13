//! nodecast's InstanceCatalog: what a cloud offers, and at what price.

use serde::{Deserialize, Serialize};

use super::{Labels, Map, Money, ObjectMeta, ResourceList, Str, is_default, names, slim};

names! {
    /// In the order in which a launch prefers them.
    #[serde(rename_all = "kebab-case")]
    pub enum CapacityType { Reserved, Spot, OnDemand }
}

slim! {
    pub struct InstanceCatalog {
        pub metadata: ObjectMeta,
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
