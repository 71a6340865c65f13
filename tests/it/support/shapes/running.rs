//! The services, running on nodes that are between 30% and 85% full.

use std::collections::HashMap;

use nodecast::api::{InstanceType, Quantity};
use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use super::{Recipe, Shape, objects::*, services};

const TYPES: [&str; 6] = ["m5.4xlarge", "m6i.4xlarge", "m6a.8xlarge", "r6i.4xlarge", "c6i.8xlarge", "m6i.12xlarge"];
/// How many of the newest nodes a pod chooses from.
const RECENT: usize = 8;

struct Host {
    name: String,
    room: [f64; 2],
    disks: u32,
    last_app: String,
}

struct Builder<'a> {
    rng: &'a mut StdRng,
    items: Vec<Value>,
    types: Vec<InstanceType>,
    daemons: Vec<Value>,
    hosts: HashMap<(&'static str, &'static str), Vec<Host>>,
    launched: usize,
}

pub fn cluster(rng: &mut StdRng, recipe: &Recipe) -> Vec<Value> {
    let (items, apps) = (services::setting(recipe), services::apps(rng, recipe));
    let listed =
        items[0]["instanceTypes"].as_array().unwrap().iter().filter(|it| TYPES.iter().any(|name| it["name"] == *name));
    let types = listed.map(|it| serde_json::from_value(it.clone()).unwrap()).collect();
    let mut builder =
        Builder { rng, items, types, daemons: services::daemons(recipe.kruise), hosts: HashMap::new(), launched: 0 };
    apps.into_iter().for_each(|app| builder.run(app, recipe.shape == Shape::Blocked));
    builder.items
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

impl Builder<'_> {
    fn run(&mut self, app: Value, blocked: bool) {
        let (name, team) = (text(&app["metadata"]["name"]), text(&app["metadata"]["namespace"]));
        let (stateful, replicas) = (app["kind"] == "StatefulSet", app["spec"]["replicas"].as_u64().unwrap() as usize);
        let set =
            owned(object("apps/v1", "ReplicaSet", team, &format!("{name}-rs"), json!({"spec": app["spec"]})), &app);
        let first_zone = self.rng.random_range(0..ZONES.len());
        for index in 0..replicas {
            let zone = ZONES[(first_zone + index) % ZONES.len()];
            let node = self.host_for(&app, zone);
            if stateful {
                let claim = format!("data-{name}-{index}");
                self.bind_volume(team, &claim, zone, &app["spec"]["volumeClaimTemplates"][0]["spec"]);
                let volumes = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]});
                self.bind(&app, &format!("{name}-{index}"), &node, volumes);
            } else {
                self.bind(&set, &format!("{name}-rs-{index:05}"), &node, json!({}));
            }
        }
        if replicas > 2 && self.rng.random_bool(0.3) {
            let spare = usize::from(!(blocked && name.ends_with('0')));
            let status = json!({"disruptionsAllowed": spare, "currentHealthy": replicas, "desiredHealthy": replicas - spare, "expectedPods": replicas});
            let budget =
                json!({"spec": {"maxUnavailable": spare, "selector": app["spec"]["selector"]}, "status": status});
            self.items.push(object("policy/v1", "PodDisruptionBudget", team, name, budget));
        }
        self.items.extend((!stateful).then_some(set));
        self.items.push(app);
    }

    fn host_for(&mut self, app: &Value, zone: &'static str) -> String {
        let (name, spec) = (text(&app["metadata"]["name"]), &app["spec"]["template"]["spec"]);
        let requests = &spec["containers"][0]["resources"]["requests"];
        let need = ["cpu", "memory"].map(|it| text(&requests[it]).parse::<Quantity>().unwrap().milli() as f64);
        let pool = if spec.get("nodeSelector").is_some() { "batch" } else { "default" };
        let fits = |host: &Host| {
            host.room[0] >= need[0]
                && host.room[1] >= need[1]
                && host.disks < 20
                && (spec.get("affinity").is_none() || host.last_app != name)
        };
        let hosts = self.hosts.entry((pool, zone)).or_default();
        let fitting: Vec<usize> =
            (hosts.len().saturating_sub(RECENT)..hosts.len()).filter(|it| fits(&hosts[*it])).collect();
        let index = fitting.choose(self.rng).copied().unwrap_or(hosts.len());
        let launched = fitting.is_empty().then(|| self.launch(pool, zone));
        let hosts = self.hosts.get_mut(&(pool, zone)).unwrap();
        hosts.extend(launched);
        let host = &mut hosts[index];
        host.room = [host.room[0] - need[0], host.room[1] - need[1]];
        host.disks += u32::from(app["kind"] == "StatefulSet");
        host.last_app = name.into();
        host.name.clone()
    }

    fn launch(&mut self, pool: &str, zone: &str) -> Host {
        let (name, chosen) = (format!("node{:05}", self.launched), self.types.choose(self.rng).unwrap());
        let allocatable = chosen.capacity.merge(&chosen.reserved, |capacity, reserved| capacity - reserved);
        let (bought, taints) = if pool == "batch" { ("spot", vec![taint("batch")]) } else { ("on-demand", vec![]) };
        let status = json!({"capacity": chosen.capacity, "allocatable": allocatable, "conditions": [{"type": "Ready", "status": "True"}]});
        let mut node = object(
            "v1",
            "Node",
            "",
            &name,
            json!({"spec": {"providerID": format!("test:///{name}"), "taints": taints}, "status": status}),
        );
        node["metadata"]["labels"] = with(
            json!(chosen.labels),
            json!({HOST: name, ZONE: zone, BOUGHT: bought, "kubernetes.io/os": "linux", "karpenter.sh/nodepool": pool,
                "node.kubernetes.io/instance-type": chosen.name, "karpenter.sh/initialized": "true", "karpenter.sh/registered": "true"}),
        );
        self.items.push(node);
        self.launched += 1;
        for daemon in self.daemons.clone() {
            let pin = node_affinity(json!({"matchFields": [expression("metadata.name", "In", &[&name])]}));
            self.bind(&daemon, &format!("{}-{name}", text(&daemon["metadata"]["name"])), &name, pin);
        }
        let share = self.rng.random_range(0.3..0.85);
        Host {
            name,
            room: ["cpu", "memory"].map(|it| allocatable.amount(it).milli() as f64 * share),
            disks: 0,
            last_app: String::new(),
        }
    }

    fn bind(&mut self, owner: &Value, name: &str, node: &str, more: Value) {
        let template = &owner["spec"]["template"];
        let spec = with(with(template["spec"].clone(), json!({"nodeName": node})), more);
        let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
        let mut pod =
            object("v1", "Pod", text(&owner["metadata"]["namespace"]), name, json!({"spec": spec, "status": status}));
        pod["metadata"]["labels"] = template["metadata"]["labels"].clone();
        self.items.push(owned(pod, owner));
    }

    fn bind_volume(&mut self, team: &str, name: &str, zone: &str, spec: &Value) {
        let bound = json!({"spec": with(spec.clone(), json!({"volumeName": name})), "status": {"phase": "Bound"}});
        let mut claim = object("v1", "PersistentVolumeClaim", team, name, bound);
        claim["metadata"]["annotations"] = json!({"pv.kubernetes.io/bind-completed": "yes"});
        let reach =
            json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [expression(ZONE, "In", &[zone])]}]}});
        let volume = json!({"capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": "disk",
            "csi": {"driver": EBS, "volumeHandle": name}, "nodeAffinity": reach, "claimRef": {"namespace": team, "name": name}});
        self.items.extend([claim, object("v1", "PersistentVolume", "", name, json!({"spec": volume}))]);
    }
}
