//! Running nodes, and a place on them for pods.
//!
//! A pod gets a node that has room for it and that its node rules allow. Its spread and affinity may be broken, as they
//! come to be in a cluster that has run for a while.

use nodecast::api::Quantity;
use serde_json::{Value, json};

use super::{
    CAPACITY_TYPE, Dice, HOSTNAME, INSTANCE_TYPE, NODE_POOL, NOW, Options, ZONE, apps, items, meets, merge, push,
    rules::{REQUIRED, expression},
    supply::{Supply, TEAMS},
    text,
};

const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";

pub struct Nodes {
    /// Nodes and NodeClaims.
    pub objects: Vec<Value>,
    /// Each Node that takes pods, with the containers that it has.
    hosts: Vec<(Value, Vec<Value>)>,
}

/// A quantity in thousandths, or 0 if it is absent.
pub fn milli(quantity: &Value) -> i128 {
    serde_json::from_value::<Option<Quantity>>(quantity.clone()).unwrap().map_or(0, Quantity::milli)
}

/// The Node that a pool's launch of an offering becomes, before any custom label that the pool leaves open.
pub fn node(name: &str, pool: &Value, instance_type: &Value, offering: &Value) -> Value {
    let template = &pool["spec"]["template"];
    let mut labels = json!({
        "kubernetes.io/os": "linux", HOSTNAME: name, NODE_POOL: pool["metadata"]["name"],
        INSTANCE_TYPE: instance_type["name"], ZONE: offering["zone"], CAPACITY_TYPE: offering["capacityType"],
    });
    merge(&mut labels, &instance_type["labels"]);
    merge(&mut labels, &template["metadata"]["labels"]);
    let mut allocatable = instance_type["capacity"].clone();
    for (resource, reserved) in instance_type["reserved"].as_object().into_iter().flatten() {
        let left = milli(&allocatable[resource]) - milli(reserved);
        allocatable[resource] = json!(if resource == "cpu" { format!("{left}m") } else { (left / 1000).to_string() });
    }
    json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
        "spec": {"taints": items(&template["spec"]["taints"])},
        "status": {
            "capacity": instance_type["capacity"], "allocatable": allocatable,
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    })
}

impl Nodes {
    pub fn roll(dice: &mut Dice, supply: &Supply, options: Options) -> Self {
        let mut nodes = Self { objects: Vec::new(), hosts: Vec::new() };
        for index in 0..if options.running { dice.within(2..=7) } else { 0 } {
            // New nodes sort between these names.
            let name = format!("{}{index}", dice.pick(&["ip", "worker"]));
            let Some(mut node) = (0..30).find_map(|_| launch(dice, supply, &name)) else { continue };
            match dice.within(0..=24) {
                0 | 1 => unmanage(dice, &mut node),
                2 => node["metadata"]["annotations"] = json!({"karpenter.sh/do-not-disrupt": "true"}),
                3 | 4 if options.in_flux => node["metadata"]["deletionTimestamp"] = json!(NOW),
                5 | 6 if options.in_flux => {
                    nodes.objects.extend([starting_claim(&mut node), node]);
                    continue;
                }
                _ => {}
            }
            nodes.hosts.push((node.clone(), Vec::new()));
            if dice.chance(0.06) {
                close(dice, &mut node);
            }
            nodes.objects.push(node);
        }
        nodes
    }

    /// The daemon's pods. Now and then a node lacks its one.
    pub fn start_daemon(&mut self, dice: &mut Dice, daemon: &Value) -> Vec<Value> {
        let mut pods = Vec::new();
        for host in &mut self.hosts {
            let name = text(&host.0["metadata"]["name"]);
            let mut pod = apps::pod(daemon, &format!("{}-{name}", text(&daemon["metadata"]["name"])));
            if takes(host, &pod) && dice.chance(0.95) {
                let pin = json!({"matchFields": [expression("metadata.name", "In", &[name])]});
                pod["spec"]["affinity"]["nodeAffinity"][REQUIRED] = json!({"nodeSelectorTerms": [pin]});
                let cordon = json!({"key": UNSCHEDULABLE, "operator": "Exists", "effect": "NoSchedule"});
                push(&mut pod["spec"]["tolerations"], cordon);
                bind(host, &mut pod);
                pods.push(pod);
            }
        }
        pods
    }

    /// Binds a pod to any node that takes it, and returns that node's labels.
    pub fn seat(&mut self, dice: &mut Dice, pod: &mut Value) -> Option<Value> {
        let open: Vec<usize> = (0..self.hosts.len()).filter(|at| takes(&self.hosts[*at], pod)).collect();
        let host = &mut self.hosts[(!open.is_empty()).then(|| dice.pick(&open))?];
        bind(host, pod);
        Some(host.0["metadata"]["labels"].clone())
    }
}

/// Any node, if it happens to meet its pool's requirements.
fn launch(dice: &mut Dice, supply: &Supply, name: &str) -> Option<Value> {
    let (pool, instance_type) = (dice.pick(&supply.pools), dice.pick(&supply.types));
    let mut node = node(name, &pool, &instance_type, &dice.pick(items(&instance_type["offerings"])));
    let (labels, requirements) =
        (&mut node["metadata"]["labels"], items(&pool["spec"]["template"]["spec"]["requirements"]));
    for (key, values) in [("team", TEAMS), ("tier", ["1", "2", "3"])] {
        if requirements.iter().any(|it| it["key"] == key) {
            labels[key] = json!(dice.pick(&values));
        }
    }
    requirements.iter().all(|requirement| meets(labels, requirement)).then_some(node)
}

fn unmanage(dice: &mut Dice, node: &mut Value) {
    let labels = node["metadata"]["labels"].as_object_mut().expect("a node has labels");
    labels.remove(NODE_POOL);
    if dice.chance(0.3) {
        labels.retain(|key, _| ![ZONE, CAPACITY_TYPE, INSTANCE_TYPE].contains(&key.as_str()));
    }
}

/// Cordons a node, or makes it unready.
fn close(dice: &mut Dice, node: &mut Value) {
    let key = if dice.chance(0.6) {
        node["spec"]["unschedulable"] = json!(true);
        UNSCHEDULABLE
    } else {
        node["status"]["conditions"][0]["status"] = json!("False");
        "node.kubernetes.io/not-ready"
    };
    push(&mut node["spec"]["taints"], json!({"key": key, "effect": "NoSchedule"}));
}

/// Takes a node back to when it had just registered, and returns its NodeClaim.
fn starting_claim(node: &mut Value) -> Value {
    let id = format!("test:///{}", text(&node["metadata"]["name"]));
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    let status = &node["status"];
    let claim = json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "metadata": node["metadata"],
        "spec": {"nodeClassRef": class, "requirements": [], "taints": node["spec"]["taints"]},
        "status": {"providerID": id, "capacity": status["capacity"], "allocatable": status["allocatable"]},
    });
    node["metadata"]["labels"]["karpenter.sh/registered"] = json!("true");
    node["spec"]["providerID"] = json!(id);
    node["status"]["conditions"][0]["status"] = json!("False");
    push(&mut node["spec"]["taints"], json!({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}));
    claim
}

fn containers(pod: &Value) -> Vec<Value> {
    [items(&pod["spec"]["containers"]), items(&pod["spec"]["initContainers"])].concat()
}

fn bind((node, held): &mut (Value, Vec<Value>), pod: &mut Value) {
    held.extend(containers(pod));
    pod["spec"]["nodeName"] = node["metadata"]["name"].clone();
    pod["status"] = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
}

fn takes((node, held): &(Value, Vec<Value>), pod: &Value) -> bool {
    let (spec, labels, room) = (&pod["spec"], &node["metadata"]["labels"], &node["status"]["allocatable"]);
    let all = [held.clone(), containers(pod)].concat();
    let fits = |(kind, resource): (&str, &str)| {
        all.iter().map(|it| milli(&it["resources"][kind][resource])).sum::<i128>() <= milli(&room[resource])
    };
    let ports: Vec<u64> = all.iter().filter_map(|it| it["ports"][0]["hostPort"].as_u64()).collect();
    let tolerated = |taint: &Value| {
        let agrees = |it: &Value| ["key", "value", "effect"].iter().all(|at| it[at].is_null() || it[at] == taint[at]);
        taint["effect"] == "PreferNoSchedule" || items(&spec["tolerations"]).iter().any(agrees)
    };
    let terms = items(&spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]);
    [("requests", "cpu"), ("requests", "memory"), ("limits", "nvidia.com/gpu")].into_iter().all(fits)
        && 1000 * all.len() as i128 <= milli(&room["pods"])
        && itertools::Itertools::all_unique(&mut ports.iter())
        && items(&node["spec"]["taints"]).iter().all(tolerated)
        && spec["nodeSelector"].as_object().into_iter().flatten().all(|(key, value)| labels[key] == *value)
        && (terms.is_empty()
            || terms.iter().any(|term| items(&term["matchExpressions"]).iter().all(|it| meets(labels, it))))
}
