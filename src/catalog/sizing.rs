//! The provider's arithmetic: from an instance type's hardware and a node class to what the node can hold.

use super::labels::{self, Domain};
use crate::api::{AmiFamily, Ec2Spec, Map, NetworkInterface, Quantity, ResourceList, Str, keys};

pub const MIB: i64 = 1 << 20;
pub const GIB: i64 = 1 << 30;
/// The share of memory, in thousandths, that the provider expects the hypervisor and kernel to take.
const VM_OVERHEAD: u64 = 75;
const ARM_CMA_MIB: u32 = 64;
const KUBELET_DEFAULT_PODS: i64 = 110;

pub const GPUS: [(&str, &str); 3] =
    [("amd", "amd.com/gpu"), ("habana", "habana.ai/gaudi"), ("nvidia", "nvidia.com/gpu")];
const NEURON: &str = "aws.amazon.com/neuron";
const NEURON_CORE: &str = "aws.amazon.com/neuroncore";
const EFA: &str = "vpc.amazonaws.com/efa";
const WINDOWS_ADDRESS: &str = "vpc.amazonaws.com/PrivateIPv4Address";
pub const POD_ENI: &str = "vpc.amazonaws.com/pod-eni";
pub const CORE_RESOURCES: [&str; 4] = [keys::CPU, keys::EPHEMERAL_STORAGE, keys::MEMORY, keys::PODS];

/// Whether [`Sizing::resources`] decides this resource.
pub fn is_derived(resource: &str) -> bool {
    CORE_RESOURCES.contains(&resource)
        || [NEURON, NEURON_CORE, EFA, WINDOWS_ADDRESS].contains(&resource)
        || GPUS.iter().any(|(_, name)| *name == resource)
}

/// What the kubelet keeps free before it evicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Threshold {
    Amount(Quantity),
    Millionths(i64),
}

impl Threshold {
    fn of(self, capacity: Quantity) -> Quantity {
        match self {
            Self::Amount(amount) => amount,
            Self::Millionths(share) => {
                Quantity::from_milli((i128::from(capacity.units()) * i128::from(share) + 999_999) / 1_000_000 * 1000)
            }
        }
    }
}

/// The settings of a node class that bear on its instance types. Classes with equal ones launch equal nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sizing {
    pub domain: Domain,
    pub family: AmiFamily,
    pub max_pods: Option<u32>,
    /// Zero sets no limit.
    pub pods_per_core: u32,
    pub kube_reserved: ResourceList,
    pub system_reserved: ResourceList,
    pub memory_eviction: Threshold,
    pub storage_eviction: Threshold,
    /// The size of the volume that holds the pods' storage.
    pub disk: Quantity,
    pub raid0: bool,
    /// How many EBS volumes a node boots with.
    pub boot_volumes: u32,
    pub interfaces: Vec<NetworkInterface>,
    pub needs_nitro: bool,
    pub needs_nested_virtualization: bool,
}

impl Sizing {
    /// A class that sets nothing but its AMI family.
    pub fn of(family: AmiFamily) -> Self {
        Self {
            domain: Domain::Karpenter,
            family,
            max_pods: None,
            pods_per_core: 0,
            kube_reserved: ResourceList::default(),
            system_reserved: ResourceList::default(),
            memory_eviction: Threshold::Amount(Quantity::from_units(100 * MIB)),
            storage_eviction: Threshold::Millionths(100_000),
            disk: Quantity::from_units(if windows_build(family).is_some() { 50 } else { 20 } * GIB),
            raid0: false,
            boot_volumes: if family == AmiFamily::Bottlerocket { 2 } else { 1 },
            interfaces: Vec::new(),
            needs_nitro: false,
            needs_nested_virtualization: false,
        }
    }

    /// Whether this class can launch the type at all.
    pub fn admits(&self, name: &str, spec: &Ec2Spec) -> bool {
        let has_slot = |it: &NetworkInterface| {
            spec.cards.get(it.network_card_index as usize).is_some_and(|slots| it.device_index < *slots)
        };
        let too_small = spec.cpus < 2 || ["nano", "micro", "small"].contains(&labels::size(name));
        let excluded = [
            self.family == AmiFamily::AL2023 && labels::family(name) == "a1",
            self.is_windows() && spec.arch != "amd64",
            self.domain == Domain::AutoMode && too_small,
            self.needs_nitro && spec.hypervisor == "xen",
            self.needs_nested_virtualization && !spec.nested_virtualization,
            !self.interfaces.iter().all(has_slot) || self.efa_only().count() > spec.efas as usize,
        ];
        !excluded.contains(&true)
    }

    /// The node's capacity, and what of it is not allocatable.
    pub fn resources(&self, spec: &Ec2Spec) -> (ResourceList, ResourceList) {
        let (pods, memory, storage) = (self.pods(spec), memory(spec), self.storage(spec));
        let core = [Quantity::from_units(spec.cpus.into()), storage, memory, Quantity::from_units(pods)];
        let core = CORE_RESOURCES.into_iter().zip(core);
        let extended = self.extended(spec).filter(|(_, count)| *count > 0);
        let capacity = core.chain(extended.map(|(name, count)| (name, Quantity::from_units(count))));

        let by_pod_count = self.family == AmiFamily::Bottlerocket || self.is_windows();
        let reserving_pods = if by_pod_count { pods } else { self.interface_pods(spec) };
        let kube_memory = Quantity::from_units(reserving_pods.saturating_mul(11 * MIB).saturating_add(255 * MIB));
        let reserved = [
            (keys::CPU, kube_reserved_cpu(spec.cpus), Quantity::ZERO),
            (keys::EPHEMERAL_STORAGE, Quantity::from_units(GIB), self.storage_eviction.of(storage)),
            (keys::MEMORY, kube_memory, self.memory_eviction.of(memory)),
        ];
        let reserved = reserved.map(|(name, default, eviction)| {
            let kube = self.kube_reserved.get(name).copied().unwrap_or(default);
            (name, kube + self.system_reserved.amount(name) + eviction)
        });
        (capacity.collect(), reserved.into_iter().collect())
    }

    /// How many EBS volumes pods can attach.
    pub fn attach_limit(&self, spec: &Ec2Spec) -> u32 {
        let (slots, shared) = match spec.ebs_attachments {
            _ if spec.hypervisor == "xen" => (39, false),
            0 => (27, true),
            slots => (slots, !spec.ebs_dedicated),
        };
        // The VPC CNI has attached a spare interface by the time that the driver counts them.
        let extra_interfaces = if shared { 1 + self.interfaces.len().saturating_sub(1) as u32 } else { 0 };
        slots.saturating_sub(self.boot_volumes).saturating_sub(extra_interfaces).max(1)
    }

    /// The CSI driver that attaches EBS volumes.
    pub fn ebs_driver(&self) -> &'static str {
        match self.domain {
            Domain::Karpenter => "ebs.csi.aws.com",
            Domain::AutoMode => "ebs.csi.eks.amazonaws.com",
        }
    }

    /// The attach limit by driver.
    pub fn volume_limits(&self, limit: u32) -> Map<u32> {
        [(Str::const_new(self.ebs_driver()), limit)].into_iter().collect()
    }

    fn is_windows(&self) -> bool {
        windows_build(self.family).is_some()
    }

    fn efa_only(&self) -> impl Iterator<Item = &NetworkInterface> {
        self.interfaces.iter().filter(|it| it.interface_type == "efa-only")
    }

    fn interface_pods(&self, spec: &Ec2Spec) -> i64 {
        let slots = spec.cards.get(spec.default_card as usize).copied().unwrap_or_default();
        match i64::from(slots) - self.efa_only().filter(|it| it.network_card_index == 0).count() as i64 {
            ..=0 => 0,
            interfaces => interfaces.saturating_mul(spec.addresses.saturating_sub(1).into()).saturating_add(2),
        }
    }

    fn pods(&self, spec: &Ec2Spec) -> i64 {
        let pods = match self.max_pods {
            Some(pods) => pods.into(),
            None if self.is_windows() => KUBELET_DEFAULT_PODS,
            None if self.domain == Domain::AutoMode => self.interface_pods(spec).min(KUBELET_DEFAULT_PODS),
            None => self.interface_pods(spec),
        };
        if self.pods_per_core == 0 || self.family == AmiFamily::Bottlerocket {
            return pods;
        }
        pods.min(i64::from(self.pods_per_core).saturating_mul(spec.cpus.into()))
    }

    fn storage(&self, spec: &Ec2Spec) -> Quantity {
        let local = Quantity::from_units(i64::from(spec.disk_gb) * 1_000_000_000);
        let on_local = match self.domain {
            Domain::Karpenter => self.raid0 && spec.disk_gb > 0,
            Domain::AutoMode => spec.nvme && local > self.disk,
        };
        if on_local { local } else { self.disk }
    }

    fn extended<'a>(&self, spec: &'a Ec2Spec) -> impl Iterator<Item = (&'static str, i64)> + use<'a> {
        let gpus = GPUS.into_iter().map(|(maker, resource)| {
            let of_maker = spec.gpus.iter().filter(|gpu| gpu.manufacturer.eq_ignore_ascii_case(maker));
            (resource, of_maker.map(|gpu| i64::from(gpu.count)).sum())
        });
        let mut neurons = spec.accelerators.iter().filter(|device| device.neuron_cores > 0);
        let efas = if self.interfaces.is_empty() { spec.efas.into() } else { self.efa_only().count() as i64 };
        gpus.chain([
            (NEURON, neurons.clone().map(|device| i64::from(device.count)).sum()),
            (NEURON_CORE, neurons.next().map_or(0, |it| it.count.saturating_mul(it.neuron_cores).into())),
            (WINDOWS_ADDRESS, if self.is_windows() { i64::from(spec.addresses) - 1 } else { 0 }),
            (EFA, efas),
        ])
    }
}

/// The build number of a Windows family.
pub fn windows_build(family: AmiFamily) -> Option<&'static str> {
    match family {
        AmiFamily::Windows2019 => Some("10.0.17763"),
        AmiFamily::Windows2022 => Some("10.0.20348"),
        AmiFamily::Windows2025 => Some("10.0.26100"),
        _ => None,
    }
}

fn memory(spec: &Ec2Spec) -> Quantity {
    let mib = u64::from(spec.memory_mib.saturating_sub(if spec.arch == "arm64" { ARM_CMA_MIB } else { 0 }));
    Quantity::from_units((mib - (mib * VM_OVERHEAD).div_ceil(1000)) as i64 * MIB)
}

fn kube_reserved_cpu(cpus: u32) -> Quantity {
    // Cores from and to, and the tenths of a millicore that each of them gives.
    const BANDS: [(u32, u32, i128); 4] = [(0, 1, 600), (1, 2, 100), (2, 4, 50), (4, u32::MAX, 25)];
    Quantity::from_milli(
        BANDS.iter().map(|&(from, to, rate)| i128::from(cpus.clamp(from, to) - from) * rate / 10).sum(),
    )
}
