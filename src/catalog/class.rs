//! Finds the node class of a NodePool and checks its settings.

use super::{
    Supply,
    labels::Domain,
    sizing::{GIB, Sizing, Threshold, windows_build},
};
use crate::{
    Result,
    api::{
        AmiFamily, AutoModeClass, Digest, Ec2NodeClass, KubeletValue, Map, NodeClassRef, NodeClassStatus, ObjectMeta,
        Quantity, Resource, ResourceList, condition, keys,
    },
    input::Objects,
};

const AUTO_MODE_DISK: i64 = 80 * GIB;

/// An EC2NodeClass or an Auto Mode NodeClass, given or built in.
#[derive(Clone, Debug)]
pub struct Class {
    /// `Kind/name`.
    pub id: String,
    pub metadata: ObjectMeta,
    pub sizing: Sizing,
    pub status: NodeClassStatus,
    /// Whatever else decides how much a real node has: the AMI selector and the user data.
    pub image: (Vec<crate::api::AmiTerm>, Digest),
    /// Whether a later input changed it, so that running nodes no longer show what it launches.
    pub changed: bool,
}

/// Whose node class a reference names, if it is AWS's.
pub fn domain_of(reference: &NodeClassRef) -> Option<Domain> {
    match (reference.group.as_str(), reference.kind.as_str()) {
        // The kind is enough: published examples misspell the group.
        (_, "EC2NodeClass" | "") => Some(Domain::Karpenter),
        ("eks.amazonaws.com", "NodeClass") => Some(Domain::AutoMode),
        _ => None,
    }
}

impl Class {
    /// The class of that name, or a built-in one in its place.
    pub fn find(domain: Domain, name: &str, objects: &Objects, supply: &mut Supply) -> Result<Self> {
        let name = if name.is_empty() { "default" } else { name };
        match domain {
            Domain::Karpenter => Self::of_ec2(name, objects, supply),
            Domain::AutoMode => Ok(Self::of_auto_mode(name, objects, supply)),
        }
    }

    fn of_ec2(name: &str, objects: &Objects, supply: &mut Supply) -> Result<Self> {
        let id = format!("{}/{name}", Ec2NodeClass::KIND.name);
        let (entry, built_in) = (objects.node_classes.entry("", name), Ec2NodeClass::default());
        if entry.is_none() {
            supply.assume(format!(
                "{id} is not among the inputs: assuming AL2023, default kubelet settings and a 20Gi disk."
            ));
        }
        let class = entry.map_or(&built_in, |entry| &entry.object);
        let original = entry.and_then(|entry| entry.original.as_deref()).unwrap_or(class);
        let spec = &class.spec;
        let found = Self {
            sizing: Reader { class, objects, supply }.sizing()?,
            metadata: class.metadata.clone(),
            status: class.status.clone(),
            image: (spec.ami_selector_terms.clone(), spec.user_data),
            changed: class.drift_from(original).is_some(),
            id,
        };
        let new_subnets = spec.subnet_selector_terms != original.spec.subnet_selector_terms;
        found.warn_of_selectors(spec.capacity_reservation_selector_terms, new_subnets, supply);
        if spec.placement_group_selector.is_set() {
            supply.warn(format!(
                "{}: placement groups, their labels and the types they rule out are not modelled.",
                found.id
            ));
        }
        if windows_build(found.sizing.family).is_some() {
            supply.assume("Windows nodes carry Linux prices, as in Karpenter: the licence is extra.");
        }
        Ok(found)
    }

    fn of_auto_mode(name: &str, objects: &Objects, supply: &mut Supply) -> Self {
        supply.assume(
            "EKS Auto Mode nodes are estimated as Bottlerocket with at most 110 pods and, unless their NodeClass \
             says otherwise, an 80Gi disk. Auto Mode launches no type with one CPU or below medium. Prices leave out \
             its fee.",
        );
        let (entry, built_in) = (objects.auto_mode_classes.entry("", name), AutoModeClass::default());
        let class = entry.map_or(&built_in, |entry| &entry.object);
        let original = entry.and_then(|entry| entry.original.as_deref()).unwrap_or(class);
        let disk = class.spec.ephemeral_storage.size.unwrap_or(Quantity::from_units(AUTO_MODE_DISK));
        let found = Self {
            id: format!("{}/{name}", AutoModeClass::KIND.name),
            metadata: class.metadata.clone(),
            sizing: Sizing { domain: Domain::AutoMode, disk, ..Sizing::of(AmiFamily::Bottlerocket) },
            status: class.status.clone(),
            image: Default::default(),
            changed: class.spec.ephemeral_storage != original.spec.ephemeral_storage,
        };
        let new_subnets = class.spec.subnet_selector_terms != original.spec.subnet_selector_terms;
        found.warn_of_selectors(class.spec.capacity_reservation_selector_terms, new_subnets, supply);
        found
    }

    fn warn_of_selectors(&self, reservations: Digest, new_subnets: bool, supply: &mut Supply) {
        let id = &self.id;
        if reservations.is_set() && self.status.capacity_reservations.is_empty() {
            supply.warn(format!(
                "{id}: capacityReservationSelectorTerms cannot be resolved offline, and status.capacityReservations \
                 lists none, so no reservation is used."
            ));
        }
        if new_subnets {
            supply.warn(format!(
                "{id}: the changed subnetSelectorTerms cannot be resolved offline, so its zones stay as they were and \
                 no node drifts for it."
            ));
        }
    }

    /// Why it launches nothing, if so.
    pub fn unusable(&self) -> Option<String> {
        if self.metadata.is_deleting() {
            return Some(format!("{} is being deleted", self.id));
        }
        let failed = condition(&self.status.conditions, "Ready").filter(|ready| ready.status == "False")?;
        Some(format!("{} is not ready ({})", self.id, failed.reason))
    }
}

/// Turns the text of an EC2NodeClass into a [`Sizing`].
struct Reader<'a> {
    class: &'a Ec2NodeClass,
    objects: &'a Objects,
    supply: &'a mut Supply,
}

impl Reader<'_> {
    fn sizing(&mut self) -> Result<Sizing> {
        let (spec, kubelet) = (&self.class.spec, &self.class.spec.kubelet);
        let aliases = "the alias must start with al2, al2023, bottlerocket, windows2019, windows2022 or windows2025";
        let family = spec.family().ok_or_else(|| self.invalid("spec.amiSelectorTerms", aliases))?;
        let default = Sizing::of(family);
        let max_pods = kubelet.max_pods.as_ref().map(|value| self.literal("maxPods", value, "a whole number"));
        Ok(Sizing {
            max_pods: max_pods.transpose()?.flatten(),
            pods_per_core: kubelet.pods_per_core,
            kube_reserved: self.reserved("kubeReserved", &kubelet.kube_reserved)?,
            system_reserved: self.reserved("systemReserved", &kubelet.system_reserved)?,
            memory_eviction: self.threshold("memory.available")?.unwrap_or(default.memory_eviction),
            storage_eviction: self.threshold("nodefs.available")?.unwrap_or(default.storage_eviction),
            disk: self.disk(family).unwrap_or(default.disk),
            raid0: spec.instance_store_policy.is_some(),
            boot_volumes: self.boot_volumes(family).unwrap_or(default.boot_volumes),
            interfaces: spec.network_interfaces.clone(),
            needs_nitro: spec.connection_tracking.is_set(),
            needs_nested_virtualization: spec.cpu_options.nested_virtualization == "enabled",
            ..default
        })
    }

    fn disk(&self, family: AmiFamily) -> Option<Quantity> {
        let mappings = &self.class.spec.block_device_mappings;
        let by_name = match devices(family).last() {
            Some(device) => mappings.iter().find(|it| it.device_name == device),
            None => mappings.last(),
        };
        mappings.iter().find(|it| it.root_volume).into_iter().chain(by_name).find_map(|it| it.ebs.volume_size)
    }

    /// The AMI's own volumes are attached whether or not a mapping names them.
    fn boot_volumes(&self, family: AmiFamily) -> Option<u32> {
        let mappings = &self.class.spec.block_device_mappings;
        let unnamed = devices(family).iter().filter(|device| !mappings.iter().any(|it| it.device_name == **device));
        (!mappings.is_empty()).then(|| (mappings.len() + unnamed.count()) as u32)
    }

    fn reserved(&mut self, field: &str, values: &Map<KubeletValue>) -> Result<ResourceList> {
        let mut amounts = Vec::new();
        for name in [keys::CPU, keys::EPHEMERAL_STORAGE, keys::MEMORY] {
            if let Some(value) = values.get(name) {
                let amount = self.literal(&format!("{field}.{name}"), value, "a quantity, such as 250m or 1Gi")?;
                amounts.extend(amount.map(|amount: Quantity| (name, amount)));
            }
        }
        Ok(amounts.into_iter().collect())
    }

    /// The value, or `None` and a warning if it is a CEL expression.
    fn literal<T: std::str::FromStr>(
        &mut self,
        field: &str,
        value: &KubeletValue,
        expected: &str,
    ) -> Result<Option<T>> {
        let (field, text) = (format!("spec.kubelet.{field}"), value.0.trim());
        if let (Ok(literal), false) = (text.parse(), text.starts_with('-')) {
            return Ok(Some(literal));
        }
        if !text.starts_with(char::is_alphabetic) && !text.contains(['(', '*', '/', '+', '?', '_']) {
            return Err(self.invalid(&field, &format!("`{text}` is not {expected}")));
        }
        self.supply.warn(format!("{}: {field}: CEL is not evaluated, so the default applies.", self.class.id()));
        Ok(None)
    }

    fn threshold(&self, signal: &str) -> Result<Option<Threshold>> {
        let Some(KubeletValue(text)) = self.class.spec.kubelet.eviction_hard.get(signal) else { return Ok(None) };
        let threshold = match text.strip_suffix('%').map(str::parse::<f64>) {
            // The kubelet takes 100% to switch the signal off.
            Some(Ok(100.0)) => Some(Threshold::Millionths(0)),
            Some(Ok(percent @ 0.0..100.0)) => Some(Threshold::Millionths((percent * 1e4).round() as i64)),
            Some(_) => None,
            None => text.parse().ok().filter(|amount| *amount >= Quantity::ZERO).map(Threshold::Amount),
        };
        let problem = format!("`{text}` is neither a quantity nor a percentage");
        threshold.map(Some).ok_or_else(|| self.invalid(&format!("spec.kubelet.evictionHard.{signal}"), &problem))
    }

    fn invalid(&self, field: &str, problem: &str) -> crate::Error {
        self.objects.node_classes.invalid(self.class, field, problem)
    }
}

/// The volumes of a family's AMI. The last holds the pods' storage.
fn devices(family: AmiFamily) -> &'static [&'static str] {
    match family {
        AmiFamily::AL2 | AmiFamily::AL2023 => &["/dev/xvda"],
        AmiFamily::Bottlerocket => &["/dev/xvda", "/dev/xvdb"],
        AmiFamily::Custom => &[],
        AmiFamily::Windows2019 | AmiFamily::Windows2022 | AmiFamily::Windows2025 => &["/dev/sda1"],
    }
}
