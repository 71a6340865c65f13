//! Claims, volumes and their attachments, compiled.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{DiskId, Matcher, NodeId, PvcId, StorageClassId, Terms, Value, VolumeId};
use crate::{
    HashMap,
    api::{PersistentVolume, PersistentVolumeClaim, Quantity, StorageClass, Str},
};

#[derive(Clone, Debug, Default)]
pub struct Storage {
    pub claims: Vec<Pvc>,
    pub volumes: Vec<Volume>,
    pub classes: Vec<Provisioner>,
    pub disks: Vec<Disk>,
    /// How many pods on a host mount a disk.
    pub(super) mounts: HashMap<(DiskId, NodeId), u32>,
    pub(super) claim_ids: HashMap<(Str, Str), PvcId>,
    pub(super) volume_ids: HashMap<Str, VolumeId>,
    pub(super) class_ids: HashMap<Str, StorageClassId>,
    pub(super) disk_ids: HashMap<(Str, Str), DiskId>,
    /// Unclaimed volumes by class name, smallest first.
    pub(super) spare: HashMap<Str, Spare>,
    /// Volumes that are set aside for a claim, by its namespace and name.
    pub(super) promised: HashMap<(Str, Str), VolumeId>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Spare {
    /// Those that only one host can reach.
    pub local: HashMap<Value, Vec<VolumeId>>,
    pub others: Vec<VolumeId>,
}

/// A PersistentVolumeClaim, or an inline disk that stands in for one.
#[derive(Clone, Debug)]
pub struct Pvc {
    pub source: Arc<PersistentVolumeClaim>,
    pub binding: Binding,
    pub class: Option<StorageClassId>,
    pub disk: DiskId,
    pub sharing: Sharing,
    /// It is deleted with its pod, whose successor gets a fresh one.
    pub disposable: bool,
    /// It is not in the input: a controller creates it.
    pub created: bool,
    /// Why Karpenter would not even try a pending pod with this claim.
    pub distrusted: Option<Fault>,
    /// How many pods name it.
    pub users: u32,
}

/// Where a claim's data is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binding {
    /// Nowhere yet. The first pod's node decides.
    Unbound,
    Volume(VolumeId),
    /// Provisioned for a pod, and reachable from nodes that meet one of these terms; from all if there are none.
    Provisioned(Terms),
    /// No pod can use it.
    Broken(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    Missing,
    Deleting,
    Lost,
    VolumeMissing,
    NoClass,
    ClassMissing,
    NotBoundYet,
    NoSpareVolume,
}

/// Who can use a claim at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Anybody,
    OneNode,
    OnePod,
}

#[derive(Clone, Debug)]
pub struct Volume {
    pub source: Arc<PersistentVolume>,
    /// Empty if every node can reach it.
    pub reach: Terms,
    pub disk: DiskId,
    /// Whether a claim has it.
    pub taken: bool,
}

/// A StorageClass.
#[derive(Clone, Debug)]
pub struct Provisioner {
    pub source: Arc<StorageClass>,
    /// Its `allowedTopologies`, or the term that every node meets.
    pub allowed: Terms,
    /// How far a new volume reaches, or `None` if the class makes no volumes.
    pub scope: Option<VolumeScope>,
    /// The largest volume that each topology can still provide, if the driver publishes that.
    pub capacities: Option<(Matcher, Vec<Quantity>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VolumeScope {
    Node,
    Zone,
    Region,
}

#[derive(Clone, Debug, Default)]
pub struct Disk {
    /// The attach slots that it takes one of.
    pub dimension: Option<usize>,
    /// How many pods mount it.
    pub pods: u32,
    /// The hosts of those pods, kept only for disks that cannot be shared between nodes.
    pub holders: SmallVec<[NodeId; 2]>,
}

impl Storage {
    pub fn is_attached(&self, disk: DiskId, host: NodeId) -> bool {
        self.mounts.contains_key(&(disk, host))
    }

    pub fn find_claim(&self, namespace: &Str, name: &Str) -> Option<PvcId> {
        self.claim_ids.get(&(namespace.clone(), name.clone())).copied()
    }

    /// Counts a mount in or out. Returns the dimension in which the host's use changes, if it does.
    pub(super) fn shift_mount(&mut self, claim: PvcId, host: NodeId, mounting: bool) -> Option<usize> {
        let (id, sharing) = (self.claims[claim].disk, self.claims[claim].sharing);
        let (disk, mounts) = (&mut self.disks[id], self.mounts.entry((id, host)).or_default());
        let by = if mounting { 1 } else { -1 };
        (disk.pods, *mounts) = (disk.pods.wrapping_add_signed(by), mounts.wrapping_add_signed(by));
        let changed = *mounts == u32::from(mounting);
        if *mounts == 0 {
            self.mounts.remove(&(id, host));
        }
        if sharing != Sharing::Anybody {
            match disk.holders.iter().rposition(|holder| *holder == host) {
                Some(index) if !mounting => drop(disk.holders.remove(index)),
                _ => disk.holders.push(host),
            }
        }
        disk.dimension.filter(|_| changed)
    }

    /// The unclaimed volumes that could serve a claim on a host, smallest first within each list.
    pub fn spare_for(&self, claim: PvcId, hostname: Option<Value>) -> impl Iterator<Item = VolumeId> {
        let source = &self.claims[claim].source;
        let promised = match self.promised.is_empty() {
            true => None,
            false => self.promised.get(&(source.metadata.namespace.clone(), source.metadata.name.clone())).copied(),
        };
        let class = self.claims[claim].class.map_or("", |class| &self.classes[class].source.metadata.name);
        let class = source.spec.class(&source.metadata.annotations).map_or(class, Str::as_str);
        let spare = self.spare.get(class).filter(|_| promised.is_none());
        let local = spare.zip(hostname).and_then(|(spare, hostname)| spare.local.get(&hostname));
        let listed = local.into_iter().chain(spare.map(|spare| &spare.others)).flatten().copied();
        let suitable = listed.filter(move |volume| suits(&self.volumes[*volume].source, source));
        promised.into_iter().chain(suitable).filter(|volume| !self.volumes[*volume].taken)
    }
}

pub(super) fn size_of(volume: &PersistentVolume) -> Quantity {
    volume.spec.capacity.amount(crate::api::keys::STORAGE)
}

impl Pvc {
    pub fn size(&self) -> Quantity {
        self.source.spec.resources.requests.amount(crate::api::keys::STORAGE)
    }
}

impl Volume {
    pub fn size(&self) -> Quantity {
        size_of(&self.source)
    }
}

fn suits(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> bool {
    let (has, wants) = (&volume.spec, &claim.spec);
    size_of(volume) >= wants.resources.requests.amount(crate::api::keys::STORAGE)
        && has.volume_mode == wants.volume_mode
        && has.volume_attributes_class_name == wants.volume_attributes_class_name
        && wants.access_modes.iter().all(|mode| has.access_modes.contains(mode))
        && wants.selector.as_ref().is_none_or(|selector| selector.matches(&volume.metadata.labels))
}
