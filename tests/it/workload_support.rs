//! Builders and views for the tests of workload expansion.

use itertools::Itertools;
use nodecast::{
    Settings,
    api::{Object, PodSpec},
    input::{Objects, snapshot},
    workload::{self, Demand, Replica},
};

use crate::support::objects;

pub const KRUISE_ALPHA: &str = "apps.kruise.io/v1alpha1";
pub const KRUISE_BETA: &str = "apps.kruise.io/v1beta1";

/// One document. `metadata` starts with the name, and `rest` holds the other top-level fields.
pub fn object(api_version: &str, kind: &str, metadata: &str, rest: &str) -> String {
    format!("---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {metadata}}}, {rest}}}\n")
}

/// A container that requests `cpu`.
pub fn container(name: &str, cpu: &str) -> String {
    format!("{{name: {name}, image: one, resources: {{requests: {{cpu: {cpu}}}}}}}")
}

/// The fields of a pod spec with one container.
pub fn app(cpu: &str) -> String {
    format!("containers: [{}]", container("app", cpu))
}

/// A selector and a template for pods labelled `app: web`.
pub fn template(pod: &str) -> String {
    format!(
        "selector: {{matchLabels: {{app: web}}}}, template: {{metadata: {{labels: {{app: web}}}}, spec: {{{pod}}}}}"
    )
}

/// A workload called `web`.
pub fn web(api_version: &str, kind: &str, fields: &str, pod: &str) -> String {
    let comma = if fields.is_empty() { "" } else { ", " };
    object(api_version, kind, "web", &format!("spec: {{{fields}{comma}{}}}", template(pod)))
}

pub fn deployment(replicas: u32, pod: &str) -> String {
    web("apps/v1", "Deployment", &format!("replicas: {replicas}"), pod)
}

pub fn owned_by(api_version: &str, kind: &str, name: &str) -> String {
    format!("ownerReferences: [{{apiVersion: {api_version}, kind: {kind}, name: {name}, controller: true}}]")
}

/// A ready pod labelled `app: web` on the node `n1`.
pub fn running(name: &str, metadata: &str, pod: &str) -> String {
    let status = "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}";
    object(
        "v1",
        "Pod",
        &format!("{name}, labels: {{app: web}}, {metadata}"),
        &format!("spec: {{nodeName: n1, {pod}}}, {status}"),
    )
}

pub fn node(name: &str, labels: &str) -> String {
    object("v1", "Node", &format!("{name}, labels: {{{labels}}}"), "spec: {}")
}

/// A SidecarSet for pods labelled `app: web`.
pub fn sidecar_set(metadata: &str, fields: &str) -> String {
    object(
        KRUISE_ALPHA,
        "SidecarSet",
        metadata,
        &format!("spec: {{selector: {{matchLabels: {{app: web}}}}, {fields}}}"),
    )
}

pub const DATA: &str = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]";

#[track_caller]
pub fn expand_with(documents: &[String], settings: &Settings) -> Demand {
    workload::expand(&objects(&documents.concat()), settings).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
pub fn expand(documents: &[String]) -> Demand {
    expand_with(documents, &Settings::default())
}

#[track_caller]
pub fn error(documents: &[String]) -> String {
    workload::expand(&objects(&documents.concat()), &Settings::default()).expect_err("refused").to_string()
}

/// The names of pods, sorted and joined by spaces.
pub fn names(pods: &[Replica]) -> String {
    pods.iter().map(|replica| &replica.pod.metadata.name).sorted().join(" ")
}

pub fn claim_names(demand: &Demand) -> String {
    demand.claims.iter().map(|claim| &claim.metadata.name).sorted().join(" ")
}

#[track_caller]
pub fn pod<'a>(demand: &'a Demand, name: &str) -> &'a Replica {
    let found = demand.pods.iter().find(|replica| replica.pod.metadata.name == name);
    found.unwrap_or_else(|| panic!("no {name} among {}; refused: {:?}", names(&demand.pods), demand.refused))
}

pub fn cpu(spec: &PodSpec) -> String {
    spec.requests().amount("cpu").display("cpu").to_string()
}

pub fn container_names(spec: &PodSpec) -> String {
    spec.init_containers.iter().chain(&spec.containers).map(|container| &container.name).join(" ")
}

/// The values of every required node affinity expression.
pub fn required_values(spec: &PodSpec) -> String {
    let required = spec.affinity.iter().filter_map(|affinity| affinity.node_affinity.required.as_ref());
    let terms = required.flat_map(|required| &required.node_selector_terms);
    terms.map(|term| term.match_expressions.iter().flat_map(|rule| &rule.values).join("+")).join(" or ")
}

#[track_caller]
pub fn assert_warns(demand: &Demand, text: &str) {
    assert!(demand.warnings.iter().any(|warning| warning.contains(text)), "no `{text}` in {:?}", demand.warnings);
}

/// The cluster with the demand's pods and claims, written as a snapshot and read again.
pub fn saved(mut cluster: Objects, demand: &Demand) -> Objects {
    for gone in demand.removed.iter().map(|replica| &replica.pod.metadata) {
        cluster.pods.remove(&gone.namespace, &gone.name);
    }
    demand.pods.iter().for_each(|replica| cluster.set(Object::Pod(replica.pod.clone()), "plan"));
    demand.claims.iter().for_each(|claim| cluster.set(Object::PersistentVolumeClaim(claim.clone()), "plan"));
    let mut bytes = Vec::new();
    snapshot::write(&cluster, Settings::default().now, &mut bytes).unwrap();
    objects(std::str::from_utf8(&bytes).unwrap())
}

/// Asserts that saving what `cluster` expands to leaves nothing more to do.
#[track_caller]
pub fn assert_settles(cluster: Objects) {
    let first = workload::expand(&cluster, &Settings::default()).unwrap();
    let second = workload::expand(&saved(cluster, &first), &Settings::default()).unwrap();
    let view = |demand: &Demand| {
        let pods = demand.pods.iter().map(|replica| (replica.pod.clone(), replica.owner.clone(), replica.role));
        pods.sorted_by_key(|(pod, ..)| pod.metadata.path()).collect_vec()
    };
    assert_eq!(view(&second), view(&first));
    assert_eq!((names(&second.removed), claim_names(&second)), Default::default());
}
