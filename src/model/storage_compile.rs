//! From storage objects to the compiled [`Storage`](super::Storage).

use std::sync::Arc;

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::{
    Binding, Disk, DiskId, Fault, Key, Matcher, Model, Provisioner, Pvc, PvcId, Requirement, Requirements, Selector,
    Sharing, StorageClassId, TermId, Terms, Volume, VolumeId, VolumeScope, storage::size_of,
};
use crate::api::{
    self, AccessMode, DiskSource, Expression, ObjectMeta, Operator, PersistentVolume, PersistentVolumeClaim,
    StorageClass, Str, VolumeBindingMode, keys,
};

const EBS: &str = "ebs.csi.aws.com";
const GCE: &str = "pd.csi.storage.gke.io";
const IN_TREE: [(&str, &str); 5] = [
    ("kubernetes.io/aws-ebs", EBS),
    ("kubernetes.io/gce-pd", GCE),
    ("kubernetes.io/azure-disk", "disk.csi.azure.com"),
    ("kubernetes.io/cinder", "cinder.csi.openstack.org"),
    ("kubernetes.io/portworx-volume", "pxd.portworx.com"),
];
/// Parts of the names of provisioners whose volumes are not tied to one zone, and of those tied to one node.
const REGIONAL: [&str; 8] = ["efs", "nfs", "fsx", "s3.csi", "file.csi", "filestore", "cephfs", "smb"];
const NODE_LOCAL: [&str; 4] = ["local", "topolvm", "hostpath", "lvm"];
const ZONE_LABELS: [&str; 4] =
    [keys::ZONE, keys::REGION, "failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region"];

/// The CSI driver behind a class.
pub fn driver_of(class: &StorageClass) -> &str {
    IN_TREE.iter().find(|(name, _)| *name == class.provisioner).map_or(&class.provisioner, |(_, driver)| driver)
}

/// The driver that attaches a volume, and its name for it.
fn handle_of(volume: &PersistentVolume) -> Option<(&str, &str)> {
    let spec = &volume.spec;
    let disks = [
        &spec.aws_elastic_block_store,
        &spec.gce_persistent_disk,
        &spec.azure_disk,
        &spec.cinder,
        &spec.portworx_volume,
    ];
    let in_tree =
        disks.into_iter().zip(IN_TREE).find_map(|(disk, (_, driver))| Some((driver, disk.as_ref()?.id.as_str())));
    spec.csi.as_ref().map(|csi| (csi.driver.as_str(), csi.volume_handle.as_str())).or(in_tree)
}

impl Model {
    /// Treats each CSI driver's own zone key as the zone, unless some node shows that it means something else.
    pub(super) fn alias_zone_keys(&mut self) {
        let objects = self.cluster.objects.clone();
        let of_classes = objects.storage_classes.iter().flat_map(|class| &class.allowed_topologies);
        let of_classes = of_classes.flat_map(|term| &term.match_label_expressions).map(|it| &it.key);
        let of_volumes = objects.volumes.iter().filter_map(|volume| volume.spec.node_affinity.required.as_ref());
        let of_volumes = of_volumes.flat_map(|it| &it.node_selector_terms).flat_map(|term| &term.match_expressions);
        let keys =
            of_classes.chain(of_volumes.map(|it| &it.key)).filter(|key| key.ends_with("/zone") && *key != keys::ZONE);
        for key in keys.unique() {
            let agrees = |labels: &api::Labels| labels.get(key).is_none_or(|zone| labels.get(keys::ZONE) == Some(zone));
            if objects.nodes.iter().all(|node| agrees(&node.metadata.labels)) {
                self.symbols.alias(key, Key::ZONE);
            }
        }
    }

    pub(super) fn compile_storage(&mut self) {
        let cluster = self.cluster.clone();
        for source in cluster.objects.storage_classes.iter() {
            let class = self.compile_provisioner(source);
            self.storage.class_ids.insert(source.metadata.name.clone(), self.storage.classes.len().into());
            self.storage.classes.push(class);
        }
        let unclaimed = |volume: &&Arc<PersistentVolume>| {
            matches!(volume.status.phase.as_str(), "" | "Available") && !volume.metadata.is_deleting()
        };
        if !self.quirks.volumes_unseen {
            let named: crate::HashSet<&Str> =
                cluster.objects.claims.iter().map(|claim| &claim.spec.volume_name).collect();
            let spare =
                cluster.objects.volumes.iter().filter(unclaimed).filter(|it| !named.contains(&it.metadata.name));
            spare
                .sorted_by_key(|volume| (size_of(volume), &volume.metadata.name))
                .for_each(|volume| self.shelve(volume));
        }
        for claim in &cluster.demand.claims {
            self.add_claim(claim.clone(), true);
        }
    }

    fn compile_provisioner(&mut self, source: &Arc<StorageClass>) -> Provisioner {
        let mut allowed = Terms::new();
        for term in source.allowed_topologies.iter().filter(|term| !term.match_label_expressions.is_empty()) {
            let listed =
                |it: &api::TopologyExpression| Expression::new(it.key.clone(), Operator::In, it.values.clone());
            let mut all = Requirements::default();
            self.require_all(&mut all, &term.match_label_expressions.iter().map(listed).collect_vec());
            allowed.push(self.terms.intern(all));
        }
        if allowed.is_empty() {
            allowed.push(TermId::ANY);
        }
        let named = |parts: &[&str]| parts.iter().any(|part| source.provisioner.contains(part));
        let scope = match () {
            () if self.quirks.volumes_unseen => Some(VolumeScope::Zone),
            () if source.provisioner == "kubernetes.io/no-provisioner" => None,
            () if named(&REGIONAL) => Some(VolumeScope::Region),
            () if named(&NODE_LOCAL) => Some(VolumeScope::Node),
            () => Some(VolumeScope::Zone),
        };
        Provisioner { source: source.clone(), allowed, scope, capacities: self.published_capacities(source) }
    }

    fn published_capacities(&self, class: &StorageClass) -> Option<(Matcher, Vec<api::Quantity>)> {
        let objects = &self.cluster.objects;
        objects
            .csi_drivers
            .get("", &class.provisioner)
            .filter(|it| it.spec.storage_capacity && !self.quirks.volumes_unseen)?;
        let (mut topologies, mut sizes) = (Matcher::default(), Vec::new());
        for published in objects.storage_capacities.iter().filter(|it| it.storage_class_name == class.metadata.name) {
            topologies.add(Selector::within("", published.node_topology.as_ref()));
            sizes.push(published.maximum_volume_size.or(published.capacity).unwrap_or_default());
        }
        Some((topologies, sizes))
    }

    /// Files an unclaimed volume where claims will look for it.
    fn shelve(&mut self, source: &Arc<PersistentVolume>) {
        let id = self.volume_id(source);
        if let Some(claim) = &source.spec.claim_ref {
            self.storage.promised.insert((claim.namespace.clone(), claim.name.clone()), id);
            return;
        }
        let host = match self.storage.volumes[id].reach.as_slice() {
            [term] => self.terms[*term].get(Key::HOSTNAME).and_then(Requirement::single),
            _ => None,
        };
        let spare = self.storage.spare.entry(source.spec.storage_class_name.clone()).or_default();
        host.map_or(&mut spare.others, |host| spare.local.entry(host).or_default()).push(id);
    }

    pub(super) fn volume_id(&mut self, source: &Arc<PersistentVolume>) -> VolumeId {
        if let Some(&id) = self.storage.volume_ids.get(&source.metadata.name) {
            return id;
        }
        let disk = match handle_of(source) {
            Some((driver, "")) => self.new_disk(Some(driver)),
            Some((driver, handle)) => self.named_disk(driver, handle),
            None => self.new_disk(None),
        };
        let (id, reach) = (self.storage.volumes.len().into(), self.reach_of(source));
        self.storage.volumes.push(Volume { source: source.clone(), reach, disk, taken: false });
        self.storage.volume_ids.insert(source.metadata.name.clone(), id);
        id
    }

    fn reach_of(&mut self, volume: &PersistentVolume) -> Terms {
        let mut base = Requirements::default();
        let unseen = self.quirks.volumes_unseen;
        for (key, zones) in
            volume.metadata.labels.iter().filter(|(key, _)| !unseen && ZONE_LABELS.contains(&key.as_str()))
        {
            self.require_all(&mut base, &[Expression::new(key.clone(), Operator::In, zones.split("__"))]);
        }
        let hostless = unseen && (volume.spec.local.is_some() || volume.spec.host_path.is_some());
        let mut reach = Terms::new();
        for term in volume.spec.node_affinity.required.iter().flat_map(|required| &required.node_selector_terms) {
            let mut all = base.clone();
            for expression in term.match_expressions.iter().filter(|it| !hostless || it.key != keys::HOSTNAME) {
                self.require_all(&mut all, std::slice::from_ref(expression));
            }
            reach.push(self.terms.intern(all));
        }
        if reach.is_empty() && !base.is_empty() {
            reach.push(self.terms.intern(base));
        }
        reach
    }

    fn new_disk(&mut self, driver: Option<&str>) -> DiskId {
        let dimension = driver.map(|driver| self.dimensions.attachments(driver));
        self.storage.disks.push(Disk { dimension, ..Disk::default() });
        (self.storage.disks.len() - 1).into()
    }

    fn named_disk(&mut self, driver: &str, handle: &str) -> DiskId {
        let name = (Str::from(driver), Str::from(handle));
        self.storage.disk_ids.get(&name).copied().unwrap_or_else(|| {
            let disk = self.new_disk(Some(driver));
            self.storage.disk_ids.insert(name, disk);
            disk
        })
    }

    /// The claims behind a pod's volumes, compiled on first use.
    pub(super) fn claims_of(&mut self, pod: &api::Pod) -> SmallVec<[PvcId; 2]> {
        let mut claims = SmallVec::new();
        for volume in &pod.spec.volumes {
            let inline = volume.aws_elastic_block_store.as_ref().map(|disk| (EBS, disk));
            let claim = match inline.or(volume.gce_persistent_disk.as_ref().map(|disk| (GCE, disk))) {
                Some(_) if self.quirks.volumes_unseen => None,
                Some((driver, disk)) => Some(self.inline_claim(driver, disk)),
                None => {
                    volume.claim_name(&pod.metadata.name).map(|name| self.claim_named(&pod.metadata.namespace, name))
                }
            };
            if let Some(claim) = claim.filter(|claim| !claims.contains(claim)) {
                let compiled: &mut Pvc = &mut self.storage.claims[claim];
                compiled.users += 1;
                compiled.disposable |= volume.ephemeral.is_some() && !self.quirks.native_owners_only;
                claims.push(claim);
            }
        }
        claims
    }

    fn claim_named(&mut self, namespace: &Str, name: Str) -> PvcId {
        if let Some(claim) = self.storage.find_claim(namespace, &name) {
            return claim;
        }
        match self.cluster.objects.claims.get(namespace, &name).cloned() {
            Some(source) => self.add_claim(source, false),
            None => {
                let disk = self.new_disk(None);
                self.stand_in(namespace.clone(), name, Binding::Broken(Fault::Missing), disk, Sharing::Anybody)
            }
        }
    }

    fn inline_claim(&mut self, driver: &str, source: &DiskSource) -> PvcId {
        self.storage.find_claim(&Str::default(), &source.id).unwrap_or_else(|| {
            let sharing = if source.read_only && driver == GCE { Sharing::Anybody } else { Sharing::OnePod };
            let disk = self.named_disk(driver, &source.id);
            self.stand_in(Str::default(), source.id.clone(), Binding::Provisioned(Terms::new()), disk, sharing)
        })
    }

    fn stand_in(&mut self, namespace: Str, name: Str, binding: Binding, disk: DiskId, sharing: Sharing) -> PvcId {
        let metadata = ObjectMeta { namespace, name, ..ObjectMeta::default() };
        let source = Arc::new(PersistentVolumeClaim { metadata, ..Default::default() });
        self.push_claim(Pvc {
            source,
            binding,
            class: None,
            disk,
            sharing,
            disposable: false,
            created: false,
            distrusted: None,
            users: 0,
        })
    }

    pub(super) fn class_of_claim(
        &self,
        claim: &api::ClaimSpec,
        annotations: &api::Labels,
    ) -> Result<StorageClassId, Fault> {
        let name = claim.class(annotations).or(self.cluster.demand.default_storage_class.as_ref());
        let name = name.filter(|name| !name.is_empty()).ok_or(Fault::NoClass)?;
        self.storage.class_ids.get(name).copied().ok_or(Fault::ClassMissing)
    }

    /// The attach slots that a class's volumes take.
    pub(super) fn dimension_of_class(&mut self, class: StorageClassId) -> Option<usize> {
        let class = &self.storage.classes[class];
        class.scope.map(|_| self.dimensions.attachments(driver_of(&class.source)))
    }

    pub(super) fn add_claim(&mut self, source: Arc<PersistentVolumeClaim>, created: bool) -> PvcId {
        let class = self.class_of_claim(&source.spec, &source.metadata.annotations);
        let volume =
            self.cluster.objects.volumes.get("", &source.spec.volume_name).cloned().map(|it| self.volume_id(&it));
        let disk = volume.map(|volume| self.storage.volumes[volume].disk).unwrap_or_else(|| {
            let dimension = class.ok().and_then(|class| self.dimension_of_class(class));
            self.storage.disks.push(Disk { dimension, ..Disk::default() });
            (self.storage.disks.len() - 1).into()
        });
        let has = |mode| source.spec.access_modes.contains(&mode);
        let sharing = match () {
            () if self.quirks.volumes_unseen || has(AccessMode::ReadWriteMany) || has(AccessMode::ReadOnlyMany) => {
                Sharing::Anybody
            }
            () if has(AccessMode::ReadWriteOncePod) => Sharing::OnePod,
            () => Sharing::OneNode,
        };
        let (binding, distrusted) = (Binding::Unbound, None);
        let claim =
            Pvc { source, binding, class: class.ok(), disk, sharing, disposable: false, created, distrusted, users: 0 };
        let id = self.push_claim(claim);
        self.settle_binding(id, class, volume);
        id
    }

    fn push_claim(&mut self, claim: Pvc) -> PvcId {
        let (id, meta) = (self.storage.claims.len().into(), &claim.source.metadata);
        self.storage.claim_ids.insert((meta.namespace.clone(), meta.name.clone()), id);
        self.storage.claims.push(claim);
        id
    }

    /// Works out where a new claim stands.
    fn settle_binding(&mut self, id: PvcId, class: Result<StorageClassId, Fault>, volume: Option<VolumeId>) {
        let source = self.storage.claims[id].source.clone();
        let waits = |class: StorageClassId| {
            self.storage.classes[class].source.volume_binding_mode == VolumeBindingMode::WaitForFirstConsumer
        };
        let (named, waits) = (!source.spec.volume_name.is_empty(), class.is_ok_and(waits));
        let annotations = &source.metadata.annotations;
        let fault = match () {
            () if source.metadata.is_deleting() => Some(Fault::Deleting),
            () if source.status.phase == "Lost" => Some(Fault::Lost),
            () if named && volume.is_none() => Some(Fault::VolumeMissing),
            () => None,
        };
        let binding = match (fault, volume, class) {
            _ if self.quirks.volumes_unseen => {
                let unbound = if named { !annotations.contains_key(keys::BIND_COMPLETED) } else { !waits };
                let waiting = unbound.then(|| class.err().filter(|_| !named).unwrap_or(Fault::NotBoundYet));
                self.storage.claims[id].distrusted = fault.or(waiting);
                let anywhere = class.map_or(Binding::Provisioned(Terms::new()), |_| Binding::Unbound);
                volume.map_or(anywhere, Binding::Volume)
            }
            (Some(fault), ..) => Binding::Broken(fault),
            (_, Some(volume), _) => Binding::Volume(volume),
            _ if waits => annotations.get(keys::SELECTED_NODE).map_or(Binding::Unbound, |node| {
                let name = self.symbols.value(Key::NAME, node);
                Binding::Provisioned(smallvec![self.terms.intern(Requirement::one_of(Key::NAME, [name]).into())])
            }),
            _ => self.bind_at_once(id, class),
        };
        self.rebind(id, binding);
    }

    /// Binds a claim that does not wait for a pod, as the volume controller would.
    fn bind_at_once(&mut self, id: PvcId, class: Result<StorageClassId, Fault>) -> Binding {
        let hosts = self.symbols.values(Key::HOSTNAME).map(Some).chain([None]);
        let spare = (!self.storage.spare.is_empty() || !self.storage.promised.is_empty()).then(|| {
            hosts
                .filter_map(|host| self.storage.spare_for(id, host).next())
                .min_by_key(|it| self.storage.volumes[*it].size())
        });
        match (spare.flatten(), class) {
            (Some(volume), _) => Binding::Volume(volume),
            (None, Ok(class)) if self.storage.classes[class].scope.is_some() => Binding::Unbound,
            (None, Ok(_)) => Binding::Broken(Fault::NoSpareVolume),
            (None, Err(fault)) => Binding::Broken(fault),
        }
    }

    /// What had to be guessed about the claims that this model provisioned.
    pub fn storage_warnings(&self) -> Vec<String> {
        let provisioned = self.storage.claims.iter().filter(|claim| matches!(claim.binding, Binding::Provisioned(_)));
        let classes =
            provisioned.filter_map(|claim| claim.class).sorted().dedup().map(|class| &self.storage.classes[class]);
        let warning = |class: &Provisioner| {
            let (name, zonal) = (&class.source.metadata.name, class.scope != Some(VolumeScope::Region));
            if zonal && class.source.volume_binding_mode == VolumeBindingMode::Immediate {
                return Some(format!(
                    "StorageClass/{name} binds at once, so its volumes may land in other zones than the plan has them in; \
                     volumeBindingMode: WaitForFirstConsumer avoids that"
                ));
            }
            let unchecked = class.capacities.is_some() && self.nodes.len() > self.given_nodes;
            unchecked.then(|| {
                format!("StorageClass/{name} publishes CSIStorageCapacity, which is not checked for new nodes")
            })
        };
        classes.filter_map(warning).collect()
    }

    /// Volumes that stay attached to a node after their pod has gone still take a slot.
    pub(super) fn count_attachments(&mut self) {
        let objects = self.cluster.objects.clone();
        for attachment in objects.attachments.iter() {
            let volume = objects.volumes.get("", &attachment.spec.source.persistent_volume_name);
            let (Some(volume), Some(node)) = (volume, self.find_node(&attachment.spec.node_name)) else { continue };
            let volume = self.volume_id(volume);
            let disk = self.storage.volumes[volume].disk;
            if let Some(dimension) =
                self.storage.disks[disk].dimension.filter(|_| !self.storage.is_attached(disk, node))
            {
                self.storage.mounts.insert((disk, node), 1);
                self.nodes[node].used.bump(dimension, 1);
            }
        }
    }
}
