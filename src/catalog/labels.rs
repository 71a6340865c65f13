//! The labels that AWS's provider and EKS Auto Mode give a node.

use compact_str::ToCompactString;

use crate::api::{Device, Ec2Spec, Labels, Str, keys};

/// Whose name the labels go under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Domain {
    #[default]
    Karpenter,
    AutoMode,
}

/// One label's key in each [`Domain`].
#[derive(Clone, Copy)]
pub struct Key([&'static str; 2]);

impl Key {
    /// The key in one domain.
    pub fn under(self, domain: Domain) -> Str {
        Str::const_new(self.0[domain as usize])
    }
}

macro_rules! key {
    ($name:literal) => {
        Key([concat!("karpenter.k8s.aws/", $name), concat!("eks.amazonaws.com/", $name)])
    };
}

pub const FAMILY: Key = key!("instance-family");
pub const CATEGORY: Key = key!("instance-category");
pub const GENERATION: Key = key!("instance-generation");
pub const TENANCY: Key = key!("instance-tenancy");
pub const RESERVATION_ID: Key = key!("capacity-reservation-id");
pub const RESERVATION_TYPE: Key = key!("capacity-reservation-type");
pub const RESERVATION_INTERRUPTIBLE: Key = key!("capacity-reservation-interruptible");
const PLACEMENT: [Key; 2] = [key!("placement-group-id"), key!("placement-group-partition")];
const COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";

/// What the labels of a type are made from.
pub struct Subject<'a> {
    pub name: &'a str,
    pub spec: &'a Ec2Spec,
    pub dedicated: bool,
}

type Value = fn(&Subject) -> Option<Str>;

/// Sorted by key, which spares sorting the labels of every type.
const INSTANCE_LABELS: [(Key, Value); 22] = [
    (key!("instance-accelerator-count"), |it| sole(&it.spec.accelerators).and_then(|it| number(it.count))),
    (key!("instance-accelerator-manufacturer"), |it| sole(&it.spec.accelerators).and_then(|it| word(&it.manufacturer))),
    (key!("instance-accelerator-name"), |it| sole(&it.spec.accelerators).and_then(|it| word(&it.name))),
    (key!("instance-capability-flex"), |it| Some(family(it.name).contains("-flex").to_compact_string())),
    (CATEGORY, |it| word(category(it.name))),
    (key!("instance-cpu"), |it| number(it.spec.cpus)),
    (key!("instance-cpu-manufacturer"), |it| word(&it.spec.cpu_manufacturer)),
    (key!("instance-cpu-sustained-clock-speed-mhz"), |it| number(it.spec.clock_mhz)),
    (key!("instance-ebs-bandwidth"), |it| positive(it.spec.ebs_mbps)),
    (key!("instance-encryption-in-transit-supported"), |it| Some(it.spec.encrypts_traffic.to_compact_string())),
    (FAMILY, |it| word(family(it.name))),
    (GENERATION, |it| word(generation(it.name))),
    (key!("instance-gpu-count"), |it| sole(&it.spec.gpus).and_then(|it| number(it.count))),
    (key!("instance-gpu-manufacturer"), |it| sole(&it.spec.gpus).and_then(|it| word(&it.manufacturer))),
    (key!("instance-gpu-memory"), |it| sole(&it.spec.gpus).and_then(|it| number(it.memory_mib))),
    (key!("instance-gpu-name"), |it| sole(&it.spec.gpus).and_then(|it| word(&it.name))),
    (key!("instance-hypervisor"), |it| Some(it.spec.hypervisor.clone())),
    (key!("instance-local-nvme"), |it| positive(it.spec.disk_gb).filter(|_| it.spec.nvme)),
    (key!("instance-memory"), |it| number(it.spec.memory_mib)),
    (key!("instance-network-bandwidth"), |it| positive(it.spec.network_mbps)),
    (key!("instance-size"), |it| word(size(it.name))),
    (TENANCY, |it| Some(if it.dedicated { "dedicated" } else { "default" }.into())),
];

impl Subject<'_> {
    /// The type's labels. Only Windows nodes have a `build`.
    pub fn labels(&self, domain: Domain, build: Option<&'static str>, region: Option<&str>) -> Labels {
        let mut labels = Vec::with_capacity(INSTANCE_LABELS.len() + 5);
        labels.extend((domain == Domain::AutoMode).then(|| (Str::const_new(COMPUTE_TYPE), "auto".into())));
        labels.extend(INSTANCE_LABELS.iter().filter_map(|(key, value)| Some((key.under(domain), value(self)?))));
        labels.push((Str::const_new(keys::ARCH), self.spec.arch.clone()));
        labels.push((Str::const_new(keys::OS), if build.is_some() { "windows" } else { "linux" }.into()));
        labels.extend(build.map(|build| (Str::const_new(keys::WINDOWS_BUILD), build.into())));
        labels.extend(region.map(|region| (Str::const_new(keys::REGION), region.into())));
        labels.into_iter().collect()
    }
}

/// The keys that are well known to the provider.
pub fn well_known(domain: Domain) -> impl Iterator<Item = Str> {
    let of_offerings = [RESERVATION_ID, RESERVATION_TYPE, RESERVATION_INTERRUPTIBLE].into_iter().chain(PLACEMENT);
    let own = INSTANCE_LABELS.iter().map(|(key, _)| *key).chain(of_offerings).map(move |key| key.under(domain));
    own.chain([keys::ZONE_ID.into()]).chain((domain == Domain::AutoMode).then(|| COMPUTE_TYPE.into()))
}

/// Whether [`Subject::labels`] decides this label.
pub fn is_derived(key: &str) -> bool {
    [keys::ARCH, keys::OS, keys::WINDOWS_BUILD, keys::REGION, COMPUTE_TYPE].contains(&key)
        || key!("instance-").0.iter().any(|prefix| key.starts_with(prefix))
}

/// `m7i` of `m7i.large`.
pub fn family(name: &str) -> &str {
    name.split_once('.').map_or(name, |(family, _)| family)
}

/// `large` of `m7i.large`.
pub fn size(name: &str) -> &str {
    name.split_once('.').map_or("", |(_, size)| size)
}

fn category(name: &str) -> &str {
    &name[..name.bytes().take_while(u8::is_ascii_lowercase).count()]
}

fn generation(name: &str) -> &str {
    let rest = &name[category(name).len()..];
    // In u-6tb1 the first number is the memory.
    let rest = rest.strip_prefix('-').and_then(|rest| rest.split_once("tb")).map_or(rest, |(_, rest)| rest);
    &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()]
}

fn sole(devices: &[Device]) -> Option<&Device> {
    devices.first().filter(|_| devices.len() == 1)
}

fn number(value: u32) -> Option<Str> {
    Some(value.to_compact_string())
}

fn positive(value: u32) -> Option<Str> {
    number(value).filter(|_| value > 0)
}

fn word(text: &str) -> Option<Str> {
    (!text.is_empty()).then(|| text.chars().map(|c| if c == ' ' { '-' } else { c.to_ascii_lowercase() }).collect())
}
