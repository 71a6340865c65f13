//! Native DaemonSets that never run, and make unmodified Karpenter leave room for Advanced DaemonSets.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    api::{
        Affinity, Container, ContainerPort, DaemonSet, Digest, Expression, LabelSelector, Labels, NodeAffinity,
        NodeSelector, NodeSelectorTerm, ObjectMeta, Operator, OwnerReference, PodSpec, PodTemplateSpec, Resources, Str,
        WorkloadSpec, keys,
    },
    workload::{Daemon, Demand},
};

/// The label of every placeholder and of its revisions. Its value names the Advanced DaemonSet.
pub const PLACEHOLDER_LABEL: &str = "nodecast/placeholder-for";
/// The name that every term asks of a node.
const NO_NODE: &str = "nodecast-placeholder.invalid";
/// A label that no NodePool sets.
const NO_LABEL: &str = "nodecast/no-new-node";
const PREFIX: &str = "nodecast-";
/// The most that a label's value can hold.
const LONGEST_NAME: usize = 63;

/// Which Advanced DaemonSets get a placeholder.
#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
pub struct Bridged {
    /// Bridge only these Advanced DaemonSets [default: all]
    #[arg(long, value_delimiter = ',', value_name = "NAMESPACE/NAME,...", value_parser = namespaced)]
    pub only: Vec<String>,
}

fn namespaced(text: &str) -> Result<String, &'static str> {
    text.contains('/').then(|| text.into()).ok_or("give the namespace too, as in kube-system/agent")
}

impl Bridged {
    fn includes(&self, daemon: &Daemon) -> bool {
        let owner = &daemon.owner;
        let is_named = |path: &String| path.split_once('/') == Some((&owner.namespace, &owner.name));
        is_advanced_daemon_set(&owner.group, &owner.kind) && (self.only.is_empty() || self.only.iter().any(is_named))
    }

    /// The placeholders of the daemons that run, by namespace and name.
    pub fn placeholders(&self, demand: &Demand) -> Vec<Placeholder> {
        let daemons = demand.daemons.iter().filter(|daemon| daemon.runs && self.includes(daemon));
        daemons.sorted_by_key(|it| (&it.owner.namespace, &it.owner.name)).map(Placeholder::of).collect()
    }

    /// A warning for each name that is no Advanced DaemonSet's.
    pub fn unmatched(&self, demand: &Demand) -> impl Iterator<Item = String> {
        let is_known =
            |path: &&String| demand.daemons.iter().any(|it| Self { only: vec![(*path).clone()] }.includes(it));
        self.only.iter().filter(move |path| !is_known(path)).map(|path| format!("{path} is no Advanced DaemonSet"))
    }
}

/// Whether a group and a kind are those of Kruise's DaemonSet.
pub fn is_advanced_daemon_set(group: &str, kind: &str) -> bool {
    (group, kind) == ("apps.kruise.io", "DaemonSet")
}

/// What stands in for one Advanced DaemonSet.
#[derive(Clone, Debug, PartialEq)]
pub struct Placeholder {
    /// The name of the Advanced DaemonSet, which is in the same namespace.
    pub daemon: Str,
    /// The native DaemonSet, with no owner.
    pub set: DaemonSet,
}

impl Placeholder {
    fn of(daemon: &Daemon) -> Self {
        let (spec, name) = (&daemon.pod.spec, name_for(&daemon.owner.name));
        let labels = Labels::default().with([(PLACEHOLDER_LABEL, Str::from(&name[PREFIX.len()..]))]);
        let requests = daemon.pod.requests();
        // The API server wants a limit for whatever cannot be overcommitted.
        let limits = requests.filtered(|name| ![keys::CPU, keys::MEMORY, keys::EPHEMERAL_STORAGE].contains(&name));
        let container = Container {
            name: "placeholder".into(),
            image: "nodecast-placeholder".into(),
            resources: Resources { requests, limits },
            ports: host_ports(spec),
            ..Container::default()
        };
        let required = Some(NodeSelector { node_selector_terms: terms(spec) });
        let node_affinity = NodeAffinity { required, ..NodeAffinity::default() };
        let pod = PodSpec {
            containers: [container].into(),
            node_selector: spec.node_selector.filtered(|key| key != keys::HOSTNAME),
            affinity: Some(Arc::new(Affinity { node_affinity, ..Affinity::default() })),
            tolerations: spec.tolerations.clone(),
            ..PodSpec::default()
        };
        let labelled = ObjectMeta { labels: labels.clone(), ..ObjectMeta::default() };
        let set = DaemonSet {
            metadata: ObjectMeta { name, namespace: daemon.owner.namespace.clone(), ..labelled.clone() },
            spec: WorkloadSpec {
                selector: Some(LabelSelector { match_labels: labels, ..LabelSelector::default() }),
                template: PodTemplateSpec { metadata: labelled, spec: Arc::new(pod) },
                ..WorkloadSpec::default()
            },
        };
        Self { daemon: daemon.owner.name.clone(), set }
    }

    /// The DaemonSet as the API server takes it.
    pub fn manifest(&self) -> Value {
        let (metadata, spec) = (&self.set.metadata, &self.set.spec);
        let mut manifest = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec});
        manifest["spec"]["template"]["spec"]["containers"][0]["imagePullPolicy"] = "Never".into();
        manifest
    }

    /// Whether Karpenter would take a stored DaemonSet for this one. The API server's defaults make no difference.
    pub fn is_met_by(&self, stored: &DaemonSet) -> bool {
        let (wanted, has) = (&self.set.spec.template.spec, &stored.spec.template.spec);
        let ports = |spec: &PodSpec| spec.containers.iter().flat_map(|it| it.ports.clone()).collect_vec();
        (wanted.requests(), ports(wanted)) == (has.requests(), ports(has))
            && (&wanted.node_selector, &wanted.affinity) == (&has.node_selector, &has.affinity)
            && wanted.tolerations.iter().all(|toleration| has.tolerations.contains(toleration))
            && has.tolerations.len() == wanted.tolerations.len()
    }
}

/// The second owner of a bridged pod, by which Karpenter knows it for a daemon's.
pub fn reference_to(placeholder: &ObjectMeta) -> OwnerReference {
    let (name, uid) = (placeholder.name.clone(), placeholder.uid.clone());
    OwnerReference { api_version: "apps/v1".into(), kind: "DaemonSet".into(), name, uid, controller: false }
}

/// The name of a daemon's placeholder. A long one is cut, and told from others by a digest.
pub fn name_for(daemon: &str) -> Str {
    if daemon.len() <= LONGEST_NAME {
        return [PREFIX, daemon].concat().into();
    }
    let digest = json!(serde_json::from_value::<Digest>(daemon.into()).unwrap_or_default());
    let digest = digest.as_str().and_then(|text| text.rsplit(':').next()).unwrap_or_default();
    let start = daemon[..daemon.floor_char_boundary(LONGEST_NAME - digest.len() - 1)].trim_end_matches('.');
    compact_str::format_compact!("{PREFIX}{start}-{digest}")
}

fn host_ports(spec: &PodSpec) -> Box<[ContainerPort]> {
    let lasting = spec.containers.iter().chain(spec.init_containers.iter().filter(|it| it.is_native_sidecar()));
    let on_the_host = |port: &ContainerPort| {
        let number = if spec.host_network { port.container_port } else { port.host_port };
        (number != 0).then(|| ContainerPort { container_port: number, host_port: number, ..port.clone() })
    };
    lasting.flat_map(|container| &container.ports).filter_map(on_the_host).unique().collect()
}

/// The daemon's terms as they bear on a node that does not exist yet, each closed to every node that does.
///
/// Karpenter plans nodes without a hostname, and ignores `matchFields`. Running nodes fail the first, so they are not
/// charged twice; the second keeps the DaemonSet controller even from a node that has lost its hostname label.
fn terms(spec: &PodSpec) -> Vec<NodeSelectorTerm> {
    let of_a_name = |rule: &Expression| rule.key == keys::HOSTNAME || rule.key == keys::NODE_NAME_FIELD;
    let fits_a_new_node = |term: &&NodeSelectorTerm| {
        let mut rules = term.match_expressions.iter().chain(&term.match_fields).peekable();
        rules.peek().is_some()
            && rules.all(|rule| !of_a_name(rule) || matches!(rule.operator, Operator::NotIn | Operator::Exists))
    };
    let other_rules =
        |term: &NodeSelectorTerm| term.match_expressions.iter().filter(|it| !of_a_name(it)).cloned().collect_vec();
    let mut open = match spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.required.as_ref()) {
        _ if !spec.node_name.is_empty() || spec.node_selector.contains_key(keys::HOSTNAME) => Vec::new(),
        Some(required) => required.node_selector_terms.iter().filter(fits_a_new_node).map(other_rules).collect(),
        None => vec![Vec::new()],
    };
    if open.is_empty() {
        open.push(vec![Expression::new(NO_LABEL, Operator::In, ["true"])]);
    }
    let close = |mut match_expressions: Vec<Expression>| {
        match_expressions.push(Expression::new(keys::HOSTNAME, Operator::DoesNotExist, [""; 0]));
        let match_fields = vec![Expression::new(keys::NODE_NAME_FIELD, Operator::In, [NO_NODE])];
        NodeSelectorTerm { match_expressions, match_fields }
    };
    open.into_iter().unique().map(close).collect()
}
