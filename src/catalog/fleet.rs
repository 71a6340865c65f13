//! What the running nodes show: their zones, the reservations they use, and what each type really has.

use std::collections::BTreeMap;

use super::{
    class::Class,
    labels::{Domain, RESERVATION_ID},
    sizing::{CORE_RESOURCES, POD_ENI},
};
use crate::{
    HashMap, HashSet,
    api::{CapacityType, InstanceType, Labels, Map, Node, Quantity, ResourceList, Str, condition, keys},
    input::Objects,
};

const CLASS_HASH: &str = "karpenter.k8s.aws/ec2nodeclass-hash";
const CLASS_HASH_VERSION: &str = "karpenter.k8s.aws/ec2nodeclass-hash-version";

/// The nodes that run or are on their way.
#[derive(Default)]
pub struct Fleet<'a> {
    /// Their zones, each with its id or nothing.
    pub zones: BTreeMap<Str, Str>,
    /// The type and zone of each, and whether any such is reserved.
    pub running: HashMap<(&'a str, &'a str), bool>,
    /// How many run in each reservation.
    pub reserved: HashMap<&'a str, u32>,
    /// The Nodes of each NodePool that have not drifted.
    by_pool: HashMap<&'a str, Vec<&'a Node>>,
}

impl<'a> Fleet<'a> {
    /// Reads the Nodes, and the NodeClaims that have none yet.
    pub fn new(objects: &'a Objects) -> Self {
        let (mut fleet, mut drifted) = (Self::default(), HashSet::default());
        let ids: HashSet<&Str> =
            objects.nodes.iter().map(|node| &node.spec.provider_id).filter(|id| !id.is_empty()).collect();
        for claim in objects.node_claims.iter() {
            let status = &claim.status;
            if objects.nodes.get("", &status.node_name).is_none() && !ids.contains(&status.provider_id) {
                fleet.count(&claim.metadata.labels);
            } else if condition(&status.conditions, "Drifted").is_some_and(|it| it.is_true()) {
                drifted.insert(&status.node_name);
            }
        }
        for node in objects.nodes.iter() {
            fleet.count(&node.metadata.labels);
            if let Some(pool) =
                node.metadata.labels.text(keys::NODE_POOL).filter(|_| !drifted.contains(&node.metadata.name))
            {
                fleet.by_pool.entry(pool).or_default().push(node);
            }
        }
        fleet
    }

    fn count(&mut self, labels: &'a Labels) {
        let Some(zone) = labels.get(keys::ZONE).filter(|zone| !zone.is_empty()) else { return };
        let id = self.zones.entry(zone.clone()).or_default();
        if let Some(known) = labels.get(keys::ZONE_ID) {
            id.clone_from(known);
        }
        if let Some(name) = labels.text(keys::INSTANCE_TYPE) {
            let reserved = labels.text(keys::CAPACITY_TYPE) == Some(CapacityType::Reserved.as_str());
            *self.running.entry((name, zone)).or_default() |= reserved;
        }
        let domains = [Domain::Karpenter, Domain::AutoMode];
        if let Some(id) = domains.into_iter().find_map(|domain| labels.text(&RESERVATION_ID.under(domain))) {
            *self.reserved.entry(id).or_default() += 1;
        }
    }

    /// Adds to `seen` what the Nodes of a pool show, where they were launched by its class as that now stands.
    pub fn observe(&self, pool: &str, class: &Class, objects: &Objects, seen: &mut Observed) {
        let Some(entry) = objects.node_pools.entry("", pool) else { return };
        let reference = &entry.object.spec.template.spec.node_class_ref;
        if class.changed || entry.original.as_ref().is_some_and(|it| it.spec.template.spec.node_class_ref != *reference)
        {
            return;
        }
        for node in self.by_pool.get(pool).into_iter().flatten() {
            let (theirs, ours) = (&node.metadata.annotations, &class.metadata.annotations);
            let stale = theirs.get(CLASS_HASH).zip(ours.get(CLASS_HASH)).is_some_and(|(a, b)| a != b)
                && theirs.get(CLASS_HASH_VERSION) == ours.get(CLASS_HASH_VERSION);
            let reporting = node.status.allocatable.amount(keys::MEMORY) > Quantity::ZERO;
            if let Some(name) = node.metadata.labels.get(keys::INSTANCE_TYPE).filter(|_| reporting && !stale) {
                seen.entry(name.clone()).or_default().add(node, objects, class.sizing.ebs_driver());
            }
        }
    }
}

/// What real nodes have, by instance type.
pub type Observed = BTreeMap<Str, Measured>;

/// The least that any node of one type has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Measured {
    /// The capacity and the allocatable amount of each resource.
    resources: BTreeMap<Str, (Quantity, Quantity)>,
    volume_limits: Map<u32>,
}

impl Measured {
    fn add(&mut self, node: &Node, objects: &Objects, driver: &str) {
        // Device plugins come and go with their daemons, so what they add says nothing of the next node.
        let inherent =
            |name: &str| CORE_RESOURCES.contains(&name) || name == POD_ENI || name.starts_with(keys::HUGEPAGES_PREFIX);
        for (name, &allocatable) in node.status.allocatable.iter().filter(|it| inherent(it.0) && *it.1 > Quantity::ZERO)
        {
            let capacity = node.status.capacity.amount(name);
            let least = self.resources.entry(name.clone()).or_insert((capacity, allocatable));
            *least = (least.0.min(capacity), least.1.min(allocatable));
        }
        let drivers = objects.csi_nodes.get("", &node.metadata.name).into_iter().flat_map(|it| &it.spec.drivers);
        for count in drivers.filter(|it| it.name == driver).filter_map(|it| it.allocatable.count) {
            if self.volume_limits.get(driver).is_none_or(|least| count < *least) {
                self.volume_limits.insert(driver, count);
            }
        }
    }

    /// Replaces the estimates of a type.
    pub fn correct(&self, it: &mut InstanceType) {
        let (mut capacities, mut reserved) = (Vec::new(), Vec::new());
        for (name, &(capacity, allocatable)) in &self.resources {
            let capacity =
                if capacity == Quantity::ZERO { it.capacity.amount(name) } else { capacity }.max(allocatable);
            capacities.push((name.clone(), capacity));
            reserved.push((name.clone(), capacity - allocatable));
        }
        it.capacity = it.capacity.with(capacities);
        it.reserved = ResourceList::with(&it.reserved, reserved);
        it.volume_limits = it.volume_limits.with(self.volume_limits.entries().iter().cloned());
    }
}
