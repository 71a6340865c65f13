//! Builders for the objects that the shapes are made of.

use nodecast::{Settings, api::CapacityType, catalog, input::Objects};
use serde_json::{Value, json};

pub const ZONES: [&str; 3] = ["us-east-1a", "us-east-1b", "us-east-1c"];
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOST: &str = "kubernetes.io/hostname";
pub const ARCH: &str = "kubernetes.io/arch";
pub const BOUGHT: &str = "karpenter.sh/capacity-type";
pub const EBS: &str = "ebs.csi.aws.com";

pub fn aws(suffix: &str) -> String {
    format!("karpenter.k8s.aws/instance-{suffix}")
}

/// `base` with the fields of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    base
}

pub fn object(api: &str, kind: &str, namespace: &str, name: &str, rest: Value) -> Value {
    let uid = format!("{kind}-{name}").to_lowercase();
    let mut metadata = json!({"name": name, "uid": uid, "creationTimestamp": "2026-01-01T00:00:00Z"});
    if !namespace.is_empty() {
        metadata["namespace"] = namespace.into();
    }
    with(json!({"apiVersion": api, "kind": kind, "metadata": metadata}), rest)
}

pub fn owned(mut child: Value, owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    let reference =
        json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid, "controller": true});
    child["metadata"]["ownerReferences"] = json!([reference]);
    child
}

/// The embedded types as a plain catalog, with spot prices that differ by zone: all of them, or just current c, m and r.
pub fn aws_catalog(everything: bool) -> Value {
    let (listing, _) = catalog::list(&Objects::default(), &Settings::default(), &Default::default()).unwrap();
    let mut types = Vec::new();
    for (index, it) in listing.instance_types.iter().enumerate() {
        let label = |suffix: &str| it.labels.text(&aws(suffix)).unwrap_or_default();
        let current =
            ["c", "m", "r"].contains(&label("category")) && label("generation").parse().is_ok_and(|it: u32| it > 4);
        let price = it
            .offerings
            .iter()
            .find(|offering| offering.capacity_type == CapacityType::OnDemand)
            .map(|it| it.price.dollars());
        let Some(price) = price.filter(|_| everything || (current && !it.name.contains("metal"))) else { continue };
        let offerings = ZONES.iter().enumerate().flat_map(|(position, zone)| {
            let share = 300 + (index * 67 + position * 89) % 200;
            let spot = (price * share as f64 * 100.0).round() / 1e5;
            [("on-demand", price), ("spot", spot)]
                .map(|(bought, price)| json!({"zone": zone, "capacityType": bought, "price": price}))
        });
        let kept =
            |key: &str| everything || key == ARCH || ["category", "family", "cpu"].iter().any(|it| key == aws(it));
        types.push(json!({
            "name": it.name, "labels": it.labels.filtered(kept), "capacity": it.capacity, "reserved": it.reserved,
            "volumeLimits": {EBS: 25}, "offerings": offerings.collect::<Vec<_>>(),
        }));
    }
    instance_catalog(types)
}

pub fn instance_catalog(types: Vec<Value>) -> Value {
    object("nodecast/v1", "InstanceCatalog", "", "synthetic", json!({"instanceTypes": types}))
}

pub fn expression(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"key": key, "operator": operator, "values": values})
}

pub fn taint(key: &str) -> Value {
    json!({"key": key, "value": "true", "effect": "NoSchedule"})
}

pub fn pool(name: &str, requirements: Vec<Value>, taints: Vec<Value>) -> Value {
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    let template = json!({"spec": {"requirements": requirements, "taints": taints, "expireAfter": "Never", "nodeClassRef": class}});
    let disruption = json!({"consolidationPolicy": "WhenEmptyOrUnderutilized", "consolidateAfter": "0s", "budgets": [{"nodes": "10%"}]});
    object("karpenter.sh/v1", "NodePool", "", name, json!({"spec": {"template": template, "disruption": disruption}}))
}

/// amd64, one capacity type, and at most so many CPUs.
pub fn plain_requirements(bought: &str, most_cpus: u32) -> Vec<Value> {
    vec![
        expression(BOUGHT, "In", &[bought]),
        expression(ARCH, "In", &["amd64"]),
        expression(&aws("cpu"), "Lt", &[&(most_cpus + 1).to_string()]),
    ]
}

pub fn pod_spec(millicores: u64, mebibytes: u64, more: Value) -> Value {
    let requests = json!({"cpu": format!("{millicores}m"), "memory": format!("{mebibytes}Mi")});
    with(
        json!({"containers": [{"name": "app", "image": "example.com/app:1", "resources": {"requests": requests}}]}),
        more,
    )
}

pub fn spread(key: &str, labels: &Value, when: &str) -> Value {
    json!({"topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": when, "labelSelector": {"matchLabels": labels}}]})
}

pub fn pod_affinity(kind: &str, key: &str, labels: &Value) -> Value {
    json!({"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": key, "labelSelector": {"matchLabels": labels}}]}}})
}

pub fn node_affinity(term: Value) -> Value {
    json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}})
}

pub fn workload(api: &str, kind: &str, namespace: &str, name: &str, spec: Value, more: Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": spec});
    object(
        api,
        kind,
        namespace,
        name,
        json!({"spec": with(json!({"selector": {"matchLabels": {"app": name}}, "template": template}), more)}),
    )
}

pub fn deployment(name: &str, replicas: usize, spec: Value) -> Value {
    workload("apps/v1", "Deployment", "default", name, spec, json!({"replicas": replicas}))
}

pub fn bare_pod(index: usize, labels: Value, spec: Value) -> Value {
    let mut pod = object("v1", "Pod", "default", &format!("pod{index:06}"), json!({"spec": spec}));
    pod["metadata"]["labels"] = labels;
    pod
}
