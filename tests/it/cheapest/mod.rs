//! `--planner cheapest`.

mod consolidate;
mod exhaustive;
mod plan;
mod random;

use nodecast::{
    Cluster, Settings,
    analyse::{self, Consolidation, Plan},
    api::Money,
    settings::{Planner, Search},
};
use serde_json::{Value, json};

use crate::support::random::{CAPACITY_TYPE, HOSTNAME, NOW, ZONE, load, merge, node};

/// A type with 2Gi a core, sold on demand at its own price in each of the zones a, b and c.
fn instance_type(name: &str, cores: u32, prices: [f64; 3]) -> Value {
    let offer = |(zone, price)| json!({"zone": zone, "capacityType": "on-demand", "price": price});
    let offerings: Vec<Value> = ["a", "b", "c"].into_iter().zip(prices).map(offer).collect();
    json!({
        "name": name, "labels": {"karpenter.k8s.aws/instance-cpu": cores.to_string(), "karpenter.k8s.aws/instance-family": &name[..1]},
        "capacity": {"cpu": cores, "memory": format!("{}Gi", 2 * cores), "pods": 30},
        "offerings": offerings,
    })
}

/// c2, c4 and c8, at five cents a core.
fn ladder() -> Vec<Value> {
    [2, 4, 8].map(|cores| instance_type(&format!("c{cores}"), cores, [0.05 * f64::from(cores); 3])).into()
}

fn catalog(types: &[Value]) -> Value {
    json!({"apiVersion": "nodecast/v1", "kind": "InstanceCatalog", "metadata": {"name": "small"}, "instanceTypes": types})
}

/// A pool that lets all its nodes go at once. `more` is added to its spec.
fn pool(name: &str, requirements: Value, more: Value) -> Value {
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    let mut spec = json!({
        "template": {"spec": {"nodeClassRef": class, "requirements": requirements}},
        "disruption": {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]},
    });
    merge(&mut spec, &more);
    json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec})
}

fn plain_pool() -> Value {
    pool("default", json!([]), json!({}))
}

fn one_of(key: &str, values: &[&str]) -> Value {
    json!({"key": key, "operator": "In", "values": values})
}

/// Pods labelled `app`, which a ReplicaSet would recreate. `more` is added to their spec.
fn pods(app: &str, count: usize, cpu: f64, more: Value) -> Vec<Value> {
    let mut spec = json!({"containers": [{"name": "app", "image": "app", "resources": {"requests": {"cpu": cpu}}}]});
    merge(&mut spec, &more);
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": app, "controller": true});
    let pod = |index| {
        let metadata = json!({"name": format!("{app}-{index}"), "labels": {"app": app}, "ownerReferences": [owner]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    };
    (0..count).map(pod).collect()
}

/// `podAffinity` or `podAntiAffinity` to an app.
fn affinity(kind: &str, key: &str, app: &str) -> Value {
    let term = json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}});
    json!({"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

/// A node of the default pool, of a type's first offering, and the pods that run on it.
fn running(name: &str, instance_type: &Value, mut pods: Vec<Value>) -> Vec<Value> {
    for pod in &mut pods {
        pod["spec"]["nodeName"] = name.into();
        pod["status"] = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    }
    pods.push(node(name, &plain_pool(), instance_type, &instance_type["offerings"][0]));
    pods
}

fn cluster(objects: &[Value], planner: Planner, search: Search) -> std::sync::Arc<Cluster> {
    Cluster::new(load(objects), Settings { planner, search, now: NOW.parse().unwrap(), ..Settings::default() }).unwrap()
}

fn plan_by(planner: Planner, objects: &[Value]) -> Plan {
    analyse::plan(&cluster(objects, planner, Search::default())).result
}

fn consolidate(objects: &[Value], max_evictions: Option<usize>) -> Consolidation {
    analyse::consolidate(&cluster(objects, Planner::Cheapest, Search { max_evictions, ..Search::default() })).result
}

fn dollars(amount: f64) -> Money {
    Money::from_dollars(amount)
}
