//! What a SidecarSet does to a pod.

use compact_str::format_compact;
use itertools::Itertools;

use super::{Draft, Verdict, resources_policy::Policy};
use crate::{
    Result,
    api::{
        Container, MetadataPatch, PatchPolicy, PodInjectPolicy, PodSpec, SidecarContainer, SidecarRevision, Str,
        UpgradeType, Volume,
    },
    workload::sources::Origin,
};

/// One revision of a SidecarSet.
#[derive(Debug)]
pub struct Sidecars {
    set: String,
    containers: Vec<Sidecar>,
    init_containers: Vec<Sidecar>,
    /// Only those that a container or an init container mounts.
    volumes: Vec<Volume>,
    patches: Vec<MetadataPatch>,
}

#[derive(Debug)]
struct Sidecar {
    /// Two for a hot upgrade.
    containers: Vec<Container>,
    first: bool,
    policy: Option<Policy>,
}

impl Sidecar {
    fn new(given: SidecarContainer, init: bool) -> Result<Self, String> {
        let SidecarContainer { name, image, resources, ports, restart_policy, volume_mounts, volume_devices, .. } =
            given;
        let container = Container { name, image, resources, ports, restart_policy, volume_mounts, volume_devices };
        let keeps_running = !init || container.is_native_sidecar();
        let copy = |number, image: &Str| Container {
            name: format_compact!("{}-{number}", container.name),
            image: image.clone(),
            ..container.clone()
        };
        let upgrade = given.upgrade_strategy;
        Ok(Self {
            containers: match upgrade.upgrade_type {
                UpgradeType::HotUpgrade if keeps_running => {
                    vec![copy(1, &container.image), copy(2, &upgrade.hot_upgrade_empty_image)]
                }
                _ => vec![container],
            },
            first: match given.pod_inject_policy {
                PodInjectPolicy::Unset => !init,
                policy => policy == PodInjectPolicy::BeforeAppContainer,
            },
            policy: given.resources_policy.filter(|_| keeps_running).map(Policy::new).transpose()?,
        })
    }
}

impl Sidecars {
    pub fn new(revision: SidecarRevision, origin: Origin) -> Result<Self> {
        let compile = |field: &str, given: Vec<SidecarContainer>| -> Result<Vec<_>> {
            let invalid = |at, why| origin.invalid(format!("spec.{field}[{at}].resourcesPolicy"), why);
            let compile = |(at, each)| Sidecar::new(each, field == "initContainers").map_err(|why| invalid(at, why));
            given.into_iter().enumerate().map(compile).collect()
        };
        let mut all = Self {
            set: origin.id(),
            containers: compile("containers", revision.containers)?,
            init_containers: compile("initContainers", revision.init_containers)?,
            volumes: Vec::new(),
            patches: revision.patch_pod_metadata,
        };
        let mounted = |volume: &Volume| all.all().any(|container| container.mounts(&volume.name));
        all.volumes = revision.volumes.into_iter().filter(mounted).collect();
        Ok(all)
    }

    fn all(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().chain(&self.init_containers).flat_map(|sidecar| &sidecar.containers)
    }

    pub fn has_container(&self, name: &str) -> bool {
        self.all().any(|container| container.name == name)
    }

    pub fn has_volume(&self, name: &str) -> bool {
        self.volumes.iter().any(|volume| volume.name == name)
    }

    /// Injects several sets at once, as their init containers are sorted together.
    pub fn inject(sets: &[&Self], draft: &mut Draft) -> Verdict {
        for patch in sets.iter().flat_map(|set| &set.patches) {
            let (under, over) = match patch.patch_policy {
                PatchPolicy::Retain => (&patch.annotations, &draft.annotations),
                PatchPolicy::Overwrite | PatchPolicy::MergePatchJson => (&draft.annotations, &patch.annotations),
            };
            draft.annotations = under.with(over.entries().iter().cloned());
        }
        let containers = sized(sets, |set| &set.containers, &draft.spec)?;
        let mut init_containers = sized(sets, |set| &set.init_containers, &draft.spec)?;
        init_containers.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        let spec = draft.edit();
        spec.containers = merge(&spec.containers, containers);
        spec.init_containers = merge(&spec.init_containers, init_containers);
        let volumes = spec.volumes.iter().chain(sets.iter().flat_map(|set| &set.volumes));
        spec.volumes = volumes.unique_by(|volume| &volume.name).cloned().collect();
        Ok(())
    }
}

/// One list of every set, sized for `pod`, each with whether it goes before the pod's own.
fn sized(
    sets: &[&Sidecars],
    list: fn(&Sidecars) -> &[Sidecar],
    pod: &PodSpec,
) -> Result<Vec<(Container, bool)>, String> {
    let is_sidecar = |name: &Str| sets.iter().any(|set| set.has_container(name));
    let mut all = Vec::new();
    for (set, sidecar) in sets.iter().flat_map(|set| list(set).iter().map(move |sidecar| (set, sidecar))) {
        for mut container in sidecar.containers.iter().cloned() {
            if let Some(policy) = &sidecar.policy {
                let why = |why| format!("{}: the resourcesPolicy of {} {why}", set.set, container.name);
                container.resources = policy.resources(pod, is_sidecar).map_err(why)?;
            }
            all.push((container, sidecar.first));
        }
    }
    Ok(all)
}

/// A sidecar takes the place of a container of its name.
fn merge(own: &[Container], sidecars: Vec<(Container, bool)>) -> Box<[Container]> {
    let (mut all, mut before) = (own.to_vec(), 0);
    for (sidecar, first) in sidecars {
        match all.iter_mut().find(|container| container.name == sidecar.name) {
            Some(namesake) => *namesake = sidecar,
            None if first => {
                all.insert(before, sidecar);
                before += 1;
            }
            None => all.push(sidecar),
        }
    }
    all.into()
}
