//! Daemons, workloads, their pods and their volumes.

use serde_json::{Value, json};

use super::{
    DRIVER, Dice, HOSTNAME, NOW, Options, ZONE, items, merge, push,
    rules::{self, container, expression},
    running::Nodes,
    supply::Supply,
    text,
};

const KRUISE: &str = "apps.kruise.io/v1alpha1";

/// The objects that pods refer to.
pub fn fittings(supply: &Supply, options: Options) -> Vec<Value> {
    let class = |name: &str| {
        json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name},
            "provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer",
        })
    };
    let mut narrow = class("narrow");
    narrow["allowedTopologies"] = json!([{"matchLabelExpressions": [{"key": ZONE, "values": supply.zones[1..]}]}]);
    let shop =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"stage": "live"}}});
    let filler = json!({
        "apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "filler"},
        "value": -100_000_000,
    });
    let mesh = json!({
        "apiVersion": KRUISE, "kind": "SidecarSet", "metadata": {"name": "mesh"},
        "spec": {"selector": {"matchLabels": {"mesh": "on"}}, "containers": [proxy()]},
    });
    [class("disk"), narrow, shop, filler].into_iter().chain(options.kruise.then_some(mesh)).collect()
}

fn proxy() -> Value {
    container("proxy", 200, 128)
}

fn workload(api_version: &str, kind: &str, namespace: &str, labels: &Value, spec: &Value) -> Value {
    json!({
        "apiVersion": api_version, "kind": kind, "metadata": {"name": labels["app"], "namespace": namespace},
        "spec": {
            "selector": {"matchLabels": {"app": labels["app"]}},
            "template": {"metadata": {"labels": labels}, "spec": spec},
        },
    })
}

/// A workload's pod, as its controller creates it.
pub fn pod(workload: &Value, name: &str) -> Value {
    let (mut pod, meta) = (workload["spec"]["template"].clone(), &workload["metadata"]);
    let kind = if workload["kind"] == "Deployment" { "ReplicaSet" } else { text(&workload["kind"]) };
    let uid = format!("{kind}/{}/{}", text(&meta["namespace"]), text(&meta["name"]));
    let owner = json!({"apiVersion": workload["apiVersion"], "kind": kind, "name": meta["name"], "uid": uid, "controller": true});
    merge(&mut pod, &json!({"apiVersion": "v1", "kind": "Pod"}));
    merge(&mut pod["metadata"], &json!({"name": name, "namespace": meta["namespace"], "ownerReferences": [owner]}));
    if pod["metadata"]["labels"]["mesh"] == "on" {
        push(&mut pod["spec"]["containers"], proxy());
    }
    for template in items(&workload["spec"]["volumeClaimTemplates"]) {
        let volume = text(&template["metadata"]["name"]);
        let source = json!({"claimName": format!("{volume}-{name}")});
        push(&mut pod["spec"]["volumes"], json!({"name": volume, "persistentVolumeClaim": source}));
    }
    pod
}

/// The unbound claim that a template gives a pod.
pub fn claim(template: &Value, pod: &Value) -> Value {
    let name = format!("{}-{}", text(&template["metadata"]["name"]), text(&pod["metadata"]["name"]));
    let metadata = json!({"name": name, "namespace": pod["metadata"]["namespace"]});
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": template["spec"]})
}

/// Binds a claim to a new volume, which nodes with one label reach.
pub fn volume(claim: &mut Value, key: &str, value: &str) -> Value {
    let (meta, spec) = (&claim["metadata"], &claim["spec"]);
    let name = format!("pv-{}", text(&meta["name"]));
    let mut volume = json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name},
        "spec": {
            "storageClassName": spec["storageClassName"], "accessModes": spec["accessModes"],
            "capacity": spec["resources"]["requests"], "claimRef": {"namespace": meta["namespace"], "name": meta["name"]},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [expression(key, "In", &[value])]}]}},
        },
    });
    match key {
        HOSTNAME => volume["spec"]["local"] = json!({"path": "/mnt/data"}),
        _ => volume["spec"]["csi"] = json!({"driver": DRIVER, "volumeHandle": name}),
    }
    claim["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"] = json!("yes");
    claim["spec"]["volumeName"] = json!(name);
    claim["status"] = json!({"phase": "Bound"});
    volume
}

pub fn daemons(dice: &mut Dice, supply: &Supply, options: Options) -> Vec<Value> {
    dice.several(0..=3, |dice, index| {
        let mut agent = container("agent", dice.pick(&[50, 100, 250, 500]), dice.pick(&[64, 256, 1024]));
        if dice.rule(0.15) {
            // Two daemons on one port would be a fault of the cluster that no plan can mend.
            agent["ports"] = json!([{"containerPort": 80, "hostPort": 9100 + index}]);
        }
        let mut spec = json!({"containers": [agent]});
        rules::choose_nodes(dice, supply, &mut spec);
        let api_version = if options.kruise && dice.chance(0.5) { KRUISE } else { "apps/v1" };
        workload(api_version, "DaemonSet", "default", &json!({"app": format!("agent{index}")}), &spec)
    })
}

pub fn apps(dice: &mut Dice, supply: &Supply, nodes: &mut Nodes, options: Options) -> Vec<Value> {
    let mut objects = Vec::new();
    for index in 0..dice.within(2..=6) {
        let app = app(dice, supply, options, index);
        let settled = options.running && options.settled;
        let runs = settled || (options.running && dice.chance(0.65));
        if options.running && dice.rule(0.2) {
            objects.push(budget(dice, &app));
        }
        if !runs && dice.chance(0.6) {
            objects.push(app);
            continue;
        }
        for ordinal in 0..app["spec"]["replicas"].as_u64().unwrap_or(1) {
            let mut pod = pod(&app, &format!("app{index}-{ordinal}"));
            let node = (settled || (runs && dice.chance(0.85))).then(|| nodes.seat(dice, &mut pod)).flatten();
            if node.is_some() && options.in_flux && dice.chance(0.05) {
                pod["metadata"]["deletionTimestamp"] = json!(NOW);
            }
            if node.is_some() || !settled {
                objects.extend(storage(dice, supply, &app, &pod, node.as_ref()));
                objects.push(pod);
            }
        }
    }
    objects
}

fn app(dice: &mut Dice, supply: &Supply, options: Options, index: usize) -> Value {
    let mut labels = json!({"app": format!("app{index}"), "group": dice.pick(&["front", "back"])});
    if options.kruise && dice.chance(0.4) {
        labels["mesh"] = json!("on");
    }
    let mut spec = containers(dice, supply);
    rules::choose_nodes(dice, supply, &mut spec);
    rules::choose_neighbours(dice, supply, &mut spec, &labels, index);
    if dice.rule(0.04) {
        spec["priorityClassName"] = json!("filler");
    }
    let (stateful, kruise) = (dice.rule(0.2), options.kruise && dice.chance(0.5));
    let (api_version, kind) = match (stateful, kruise) {
        (true, true) => ("apps.kruise.io/v1beta1", "StatefulSet"),
        (true, false) => ("apps/v1", "StatefulSet"),
        (false, true) => (KRUISE, "CloneSet"),
        (false, false) => ("apps/v1", "Deployment"),
    };
    let mut app = workload(api_version, kind, if dice.chance(0.12) { "shop" } else { "default" }, &labels, &spec);
    app["spec"]["replicas"] = json!(dice.within(1..=6));
    if stateful {
        let most = dice.pick(&[1, 1, 2]);
        app["spec"]["volumeClaimTemplates"] = json!(dice.several(1..=most, claim_template));
    }
    if dice.rule(0.1) {
        let cost = json!({"controller.kubernetes.io/pod-deletion-cost": dice.pick(&["-200000000", "300000000"])});
        let protected = json!({"karpenter.sh/do-not-disrupt": "true"});
        app["spec"]["template"]["metadata"]["annotations"] = dice.pick(&[cost, protected]);
    }
    app
}

fn containers(dice: &mut Dice, supply: &Supply) -> Value {
    let millicores = dice.pick(&[100, 250, 250, 500, 500, 1000, 1000, 1500, 2000, 3500]);
    let mut main = container("app", millicores, dice.pick(&[128, 512, 512, 1024, 2048, 6144]));
    if dice.rule(0.1) {
        main["ports"] = rules::ports(dice);
    }
    if supply.values(super::FAMILY).contains(&"g") && dice.rule(0.08) {
        main["resources"]["limits"] = json!({"nvidia.com/gpu": 1});
    }
    let mut spec = json!({"containers": [main]});
    if dice.rule(0.1) {
        let mut init = container("init", dice.pick(&[100, 1000]), 256);
        if dice.chance(0.5) {
            init["restartPolicy"] = json!("Always");
            if dice.chance(0.4) {
                init["ports"] = json!([{"containerPort": 81, "hostPort": 9101}]);
            }
        }
        spec["initContainers"] = json!([init]);
    }
    spec
}

fn claim_template(dice: &mut Dice, index: usize) -> Value {
    json!({
        "metadata": {"name": format!("data{index}")},
        "spec": {
            "storageClassName": dice.pick(&["disk", "disk", "narrow"]), "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "1Gi"}},
        },
    })
}

/// A pod's claims, and the volumes of those that are bound. `node` is the labels of its node.
fn storage(dice: &mut Dice, supply: &Supply, app: &Value, pod: &Value, node: Option<&Value>) -> Vec<Value> {
    let place = match node {
        Some(node) if node[ZONE].is_null() || dice.chance(0.1) => Some((HOSTNAME, text(&node[HOSTNAME]))),
        Some(node) => Some((ZONE, text(&node[ZONE]))),
        None => dice.chance(0.5).then(|| (ZONE, dice.pick(&supply.zones))),
    };
    let mut objects = Vec::new();
    for template in items(&app["spec"]["volumeClaimTemplates"]) {
        let mut claim = claim(template, pod);
        objects.extend(place.map(|(key, value)| volume(&mut claim, key, value)));
        objects.push(claim);
    }
    objects
}

fn budget(dice: &mut Dice, app: &Value) -> Value {
    let (field, amount) = dice.pick(&[
        ("maxUnavailable", json!(0)),
        ("maxUnavailable", json!(1)),
        ("maxUnavailable", json!("50%")),
        ("minAvailable", json!(2)),
    ]);
    let spec = json!({"selector": app["spec"]["selector"], field: amount});
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": app["metadata"], "spec": spec})
}
