//! The StatefulSets that the Prometheus operator makes for Prometheus and Alertmanager objects.

use std::{borrow::Cow, sync::Arc};

use compact_str::{ToCompactString, format_compact};

use super::{
    Owner,
    admission::Draft,
    autoscale::Autoscalers,
    collect::take_children,
    ordinals::Ordinals,
    patch,
    sources::{Origin, Style, Workload, reference},
};
use crate::{
    Result,
    api::{
        AccessMode, ClaimTemplate, Container, ContainerPort, LabelSelector, Labels, MonitoringSpec,
        PodManagementPolicy, PodSpec, PodTemplateSpec, Quantity, Resource, ResourceList, Resources, StatefulSet, Str,
        Volume, WorkloadSpec, keys,
    },
    input::{Objects, Table},
};

/// More shards of one Prometheus are refused.
const MAX_SHARDS: u32 = 1000;
const MIB: i64 = 1 << 20;

/// Replaces the StatefulSets of these objects by those that their specs ask for.
pub fn collect<'a>(objects: &'a Objects, autoscalers: &mut Autoscalers, all: &mut Vec<Workload<'a>>) -> Result<()> {
    add(&objects.prometheuses, |object| &object.spec, autoscalers, all)?;
    add(&objects.alertmanagers, |object| &object.spec, autoscalers, all)
}

fn add<'a, T: Resource>(
    table: &'a Table<T>,
    spec_of: fn(&T) -> &MonitoringSpec,
    autoscalers: &mut Autoscalers,
    all: &mut Vec<Workload<'a>>,
) -> Result<()> {
    let mut children = take_children(all, table);
    let app = Str::from(T::KIND.name.to_ascii_lowercase());
    for entry in table.entries() {
        let (origin, spec) = (Origin::of(entry), spec_of(&entry.object));
        let (namespace, name) = (&origin.metadata.namespace, &origin.metadata.name);
        let mut existing = children.remove(&(namespace.as_str(), name.as_str())).unwrap_or_default();
        let replicas = spec.replicas.unwrap_or(1);
        // A Prometheus is scaled by its shards, and an Alertmanager by its replicas.
        let (replicas, shards) = match app.as_str() {
            "prometheus" => {
                (replicas, autoscalers.replicas(namespace, &origin.reference(), spec.shards.unwrap_or(1).max(1))?)
            }
            _ => (autoscalers.replicas(namespace, &origin.reference(), replicas)?, 1),
        };
        if shards > MAX_SHARDS {
            return Err(origin.invalid("spec.shards", format!("{shards} is above the limit of {MAX_SHARDS}")));
        }
        let owner =
            Arc::new(Owner { replicas: replicas.checked_mul(shards), ..Owner::named(&origin.reference(), namespace) });
        for shard in 0..shards {
            let set = Set { app: &app, name, shard };
            let child =
                existing.iter().position(|child| child.reference.name == set.name()).map(|at| existing.remove(at));
            let make = |spec| set.spec(spec, child.as_ref().map(|child| &*child.spec));
            let made = || reference(&StatefulSet::KIND, set.name(), Str::default());
            let workload = WorkloadSpec { replicas: Some(replicas), ..make(spec) };
            all.push(Workload {
                reference: child.as_ref().map_or_else(made, |child| child.reference.clone()),
                previous: entry.original.as_deref().map(|original| Cow::Owned(make(spec_of(original)).template)),
                parent: Some(owner.clone()),
                ..Workload::new(origin, Style::Ordinals(Ordinals::default()), Cow::Owned(workload))
            });
        }
        all.extend(existing.into_iter().map(|child| child.emptied(&owner)));
    }
    Ok(())
}

/// One StatefulSet of the operator's.
struct Set<'a> {
    app: &'a Str,
    name: &'a Str,
    shard: u32,
}

impl Set<'_> {
    fn name(&self) -> Str {
        let Self { app, name, shard } = self;
        if *shard == 0 { format_compact!("{app}-{name}") } else { format_compact!("{app}-{name}-shard-{shard}") }
    }

    fn selector(&self) -> Labels {
        let labels = [
            ("app.kubernetes.io/name", self.app.clone()),
            ("app.kubernetes.io/instance", self.name.clone()),
            ("app.kubernetes.io/managed-by", "prometheus-operator".into()),
            (self.app, self.name.clone()),
        ];
        let sharded = [
            ("operator.prometheus.io/name", self.name.clone()),
            ("operator.prometheus.io/shard", self.shard.to_compact_string()),
        ];
        labels.into_iter().chain(sharded.into_iter().filter(|_| self.app == "prometheus")).collect()
    }

    /// The StatefulSet's spec. The real one, if it is in the input, supplies what the operator's flags decide.
    fn spec(&self, given: &MonitoringSpec, real: Option<&WorkloadSpec>) -> WorkloadSpec {
        let mut spec = real.cloned().unwrap_or_else(|| self.default_spec(given));
        let mut draft = Draft::of(&spec.template.metadata, &spec.template.spec);
        let pod = draft.edit();
        for main in pod.containers.iter_mut().filter(|container| container.name == *self.app) {
            main.image = format_compact!("{} {}", given.image, given.version);
            main.resources = given.resources.clone();
            if self.app == "alertmanager" && !main.resources.requests.contains_key(keys::MEMORY) {
                main.resources.requests.insert(keys::MEMORY, Quantity::from_units(200 * MIB));
            }
        }
        pod.node_selector = given.node_selector.clone();
        pod.affinity = given.affinity.clone();
        pod.tolerations = given.tolerations.clone();
        pod.topology_spread_constraints = given.topology_spread_constraints.clone();
        pod.priority_class_name = given.priority_class_name.clone();
        pod.host_network = given.host_network;
        let thanos = given.thanos.iter().map(|thanos| container("thanos-sidecar", thanos.resources.clone(), None));
        let extra = PodSpec {
            containers: thanos.chain(given.containers.iter().cloned()).collect(),
            init_containers: given.init_containers.clone(),
            volumes: given.volumes.clone(),
            ..PodSpec::default()
        };
        patch::apply(&mut draft, &PodTemplateSpec { metadata: given.pod_metadata.clone(), spec: Arc::new(extra) });
        patch::overlay(&mut draft.labels, &self.selector());
        spec.template = draft.into_template();
        spec
    }

    fn default_spec(&self, given: &MonitoringSpec) -> WorkloadSpec {
        let size: ResourceList =
            [(keys::CPU, Quantity::from_milli(10)), (keys::MEMORY, Quantity::from_units(50 * MIB))]
                .into_iter()
                .collect();
        let reloader = Resources { requests: size.clone(), limits: size };
        let port = if self.app == "prometheus" { 9090 } else { 9093 };
        let volume = format_compact!("{}-{}-db", self.app, self.name);
        let storage = Some(&given.storage).filter(|storage| storage.empty_dir.is_none());
        let ephemeral = storage.and_then(|storage| storage.ephemeral.clone());
        let claim = storage.filter(|_| ephemeral.is_none()).and_then(|storage| storage.volume_claim_template.clone());
        let complete = |mut claim: ClaimTemplate| {
            if claim.metadata.name.is_empty() {
                claim.metadata.name = volume.clone();
            }
            if claim.spec.access_modes.is_empty() {
                claim.spec.access_modes.push(AccessMode::ReadWriteOnce);
            }
            claim
        };
        let pod = PodSpec {
            containers: [
                container(self.app, Resources::default(), Some(port)),
                container("config-reloader", reloader.clone(), Some(8080)),
            ]
            .into(),
            init_containers: [container("init-config-reloader", reloader, None)].into(),
            volumes: ephemeral
                .map(|source| Volume { name: volume.clone(), ephemeral: Some(source), ..Volume::default() })
                .into_iter()
                .collect(),
            ..PodSpec::default()
        };
        WorkloadSpec {
            selector: Some(LabelSelector { match_labels: self.selector(), ..LabelSelector::default() }),
            template: PodTemplateSpec { spec: Arc::new(pod), ..PodTemplateSpec::default() },
            volume_claim_templates: claim.map(complete).into_iter().collect(),
            pod_management_policy: PodManagementPolicy::Parallel,
            ..WorkloadSpec::default()
        }
    }
}

fn container(name: &str, resources: Resources, port: Option<u16>) -> Container {
    let ports = port.map(|container_port| ContainerPort { container_port, ..ContainerPort::default() });
    Container { name: name.into(), resources, ports: ports.into_iter().collect(), ..Container::default() }
}
