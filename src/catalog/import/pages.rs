//! The JSON that the AWS CLI writes, cut to what a catalog needs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use crate::api::{Device, Ec2Spec, Str};

/// Declares structs with AWS's field names, all of them optional.
macro_rules! aws {
    ($($(#[$meta:meta])* struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "PascalCase")]
        $(#[$meta])*
        pub struct $name { $($(#[$field_meta])* pub $field: $type,)* }
    )*};
}

aws! {
    /// One page of the answer to any of the commands. Which list it has tells which.
    struct Page {
        instance_types: Option<Vec<Described>>,
        instance_type_offerings: Option<Vec<Offered>>,
        spot_price_history: Option<Vec<SpotPrice>>,
        /// Each holds the JSON of a [`Product`].
        price_list: Option<Vec<String>>,
        availability_zones: Option<Vec<DescribedZone>>,
        next_token: Option<String>,
    }
    struct Offered { instance_type: Str, location_type: Str, location: Str }
    struct SpotPrice {
        availability_zone: Str,
        availability_zone_id: Str,
        instance_type: Str,
        product_description: Str,
        spot_price: Str,
        timestamp: Timestamp,
    }
    struct DescribedZone { zone_name: Str, zone_id: Str }

    struct Described {
        instance_type: Str,
        supported_usage_classes: Option<Vec<Str>>,
        supported_virtualization_types: Option<Vec<Str>>,
        hypervisor: Str,
        processor_info: Processor,
        v_cpu_info: Cpus,
        memory_info: Memory,
        network_info: Network,
        ebs_info: Ebs,
        instance_storage_info: Disks,
        gpu_info: Devices,
        neuron_info: Devices,
        inference_accelerator_info: Devices,
    }
    struct Processor {
        supported_architectures: Vec<Str>,
        supported_features: Vec<Str>,
        manufacturer: Str,
        sustained_clock_speed_in_ghz: f64,
    }
    struct Cpus { default_v_cpus: u32 }
    struct Memory { size_in_mi_b: u32 }
    struct Network {
        network_cards: Vec<Card>,
        default_network_card_index: u32,
        maximum_network_interfaces: u32,
        ipv4_addresses_per_interface: u32,
        efa_info: Efa,
        encryption_in_transit_supported: bool,
    }
    struct Card { maximum_network_interfaces: u32, baseline_bandwidth_in_gbps: f64 }
    struct Efa { maximum_efa_interfaces: u32 }
    struct Ebs {
        ebs_optimized_support: Str,
        ebs_optimized_info: EbsSpeed,
        maximum_ebs_attachments: u32,
        attachment_limit_type: Str,
    }
    struct EbsSpeed { maximum_bandwidth_in_mbps: u32 }
    struct Disks { total_size_in_g_b: u32, nvme_support: Option<Str> }
    struct Devices {
        #[serde(alias = "NeuronDevices", alias = "Accelerators")]
        gpus: Vec<DescribedDevice>,
    }
    struct DescribedDevice { name: Str, manufacturer: Option<Str>, count: u32, memory_info: Memory, core_info: Cores }
    struct Cores { count: u32 }
}

impl Described {
    /// The spec, unless Karpenter would not consider the type.
    pub fn spec(&self) -> Option<Ec2Spec> {
        let (processor, network, ebs) = (&self.processor_info, &self.network_info, &self.ebs_info);
        let arch = processor.supported_architectures.iter().find_map(|arch| match arch.as_str() {
            "x86_64" => Some("amd64"),
            "arm64" => Some("arm64"),
            _ => None,
        })?;
        let cards = network.network_cards.iter();
        let slots = cards.clone().map(|card| card.maximum_network_interfaces);
        let neurons = Some(&self.neuron_info).filter(|it| !it.gpus.is_empty());
        lists(&self.supported_virtualization_types, "hvm").then(|| Ec2Spec {
            arch: arch.into(),
            cpus: self.v_cpu_info.default_v_cpus,
            memory_mib: self.memory_info.size_in_mi_b,
            cpu_manufacturer: processor.manufacturer.clone(),
            clock_mhz: thousandfold(processor.sustained_clock_speed_in_ghz),
            hypervisor: self.hypervisor.clone(),
            nested_virtualization: processor.supported_features.iter().any(|it| it == "nested-virtualization"),
            cards: if slots.len() == 0 { vec![network.maximum_network_interfaces] } else { slots.collect() },
            default_card: network.default_network_card_index,
            addresses: network.ipv4_addresses_per_interface,
            efas: network.efa_info.maximum_efa_interfaces,
            network_mbps: thousandfold(cards.map(|card| card.baseline_bandwidth_in_gbps).sum()),
            encrypts_traffic: network.encryption_in_transit_supported,
            ebs_mbps: if ebs.ebs_optimized_support == "default" {
                ebs.ebs_optimized_info.maximum_bandwidth_in_mbps
            } else {
                0
            },
            ebs_attachments: ebs.maximum_ebs_attachments,
            ebs_dedicated: ebs.attachment_limit_type == "dedicated",
            disk_gb: self.instance_storage_info.total_size_in_g_b,
            nvme: self.instance_storage_info.nvme_support.as_ref().is_some_and(|it| it != "unsupported"),
            gpus: self.gpu_info.devices(),
            accelerators: neurons.unwrap_or(&self.inference_accelerator_info).devices(),
        })
    }

    /// Whether it can be bought as `on-demand` or `spot`.
    pub fn is_sold_as(&self, usage_class: &str) -> bool {
        lists(&self.supported_usage_classes, usage_class)
    }
}

/// A list that was left out rules out nothing.
fn lists(values: &Option<Vec<Str>>, wanted: &str) -> bool {
    values.as_ref().is_none_or(|values| values.iter().any(|value| value == wanted))
}

fn thousandfold(value: f64) -> u32 {
    (value * 1000.0).round() as u32
}

impl Devices {
    fn devices(&self) -> Vec<Device> {
        let device = |it: &DescribedDevice| Device {
            name: it.name.clone(),
            manufacturer: it.manufacturer.clone().unwrap_or("AWS".into()),
            count: it.count,
            memory_mib: it.memory_info.size_in_mi_b,
            neuron_cores: it.core_info.count,
        };
        self.gpus.iter().map(device).collect()
    }
}

/// One entry of the price list.
#[derive(Deserialize)]
pub struct Product {
    product: ProductDetail,
    #[serde(default)]
    terms: Terms,
}

#[derive(Deserialize)]
struct ProductDetail {
    attributes: BTreeMap<Str, Str>,
}

#[derive(Default, Deserialize)]
struct Terms {
    #[serde(default, rename = "OnDemand")]
    on_demand: BTreeMap<Str, Term>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Term {
    price_dimensions: BTreeMap<Str, Dimension>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Dimension {
    price_per_unit: BTreeMap<Str, Str>,
}

impl Product {
    /// One of its attributes.
    pub fn attribute(&self, name: &str) -> Option<&Str> {
        self.product.attributes.get(name)
    }

    /// Whether it is plain Linux by the hour. Karpenter also takes the dedicated price of bare metal.
    pub fn is_plain_linux(&self) -> bool {
        let is = |name, wanted| self.attribute(name).is_none_or(|value| value.eq_ignore_ascii_case(wanted));
        let metal = self.attribute("instanceType").is_some_and(|name| name.contains(".metal"));
        [
            ("operatingSystem", "Linux"),
            ("preInstalledSw", "NA"),
            ("capacitystatus", "Used"),
            ("marketoption", "OnDemand"),
        ]
        .into_iter()
        .all(|(name, wanted)| is(name, wanted))
            && (is("tenancy", "Shared") || metal && is("tenancy", "Dedicated"))
    }

    /// Each currency and price.
    pub fn prices(&self) -> impl Iterator<Item = (&Str, &Str)> {
        self.terms.on_demand.values().flat_map(|term| term.price_dimensions.values()).flat_map(|it| &it.price_per_unit)
    }
}
