//! Builds a cluster on the control plane, and carries out a result on it step by step.
//!
//! Nodes are made from the catalog and the NodePools, not from what the result says of them. The real DaemonSet
//! controller decides which daemons run where, Kruise's as their `apps/v1` twins.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::court::{self, SEAT};
use crate::support::{
    control_plane::{ControlPlane, eventually},
    random::{self, CAPACITY_TYPE, INSTANCE_TYPE, ZONE, items, meets, text},
};

const PODS: &str = "/api/v1/pods";
const DAEMON_SETS: &str = "/apis/apps/v1/namespaces/default/daemonsets";

type Verdict = Result<(), String>;

pub struct Replay<'a> {
    plane: &'a ControlPlane,
    objects: &'a [Value],
    /// Every pod but the daemons', by `namespace/name`, as its controller would create it again.
    pods: BTreeMap<String, Value>,
    /// The labels of the nodes that exist.
    nodes: BTreeMap<String, Value>,
    seats_given: usize,
    /// The paths of what must go before the next cluster comes, pods aside.
    created: Vec<String>,
}

fn path(pod: &Value) -> String {
    format!("{}/{}", text(&pod["metadata"]["namespace"]), text(&pod["metadata"]["name"]))
}

fn is_daemon(pod: &Value) -> bool {
    pod["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet"
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Verdict {
    holds.then_some(()).ok_or_else(otherwise)
}

impl<'a> Replay<'a> {
    pub fn new(plane: &'a ControlPlane, objects: &'a [Value]) -> Self {
        let (pods, nodes, created) = Default::default();
        let mut replay = Self { plane, objects, pods, nodes, seats_given: 0, created };
        // Namespaces are the same in every cluster, and stay.
        replay.all(&["Namespace"]).for_each(|it| drop(plane.call("POST", "/api/v1/namespaces", it)));
        let fittings = replay.all(&["PriorityClass", "StorageClass", "PersistentVolume", "PersistentVolumeClaim"]);
        fittings.for_each(|object| replay.create(object));
        replay.all(&["Node"]).for_each(|node| replay.add_given_node(node.clone()));
        replay.all(&["Pod"]).filter(|pod| !is_daemon(pod)).for_each(|pod| replay.add_given_pod(pod.clone()));
        replay.all(&["Deployment", "StatefulSet", "CloneSet"]).for_each(|workload| replay.expand(workload));
        for daemon in replay.all(&["DaemonSet"]) {
            let mut twin = daemon.clone();
            twin["apiVersion"] = json!("apps/v1");
            twin["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = json!(0);
            replay.create(&twin);
        }
        replay
    }

    /// Plays a result of `plan` or `consolidate`. An error says what did not hold.
    pub fn play(mut self, result: &Value) -> Verdict {
        let cost_before = self.cost();
        let (placements, pending) = (items(&result["placements"]), items(&result["unschedulable"]));
        placements.iter().chain(pending).for_each(|it| self.evict(text(&it["pod"])));
        self.provision(result, &Value::Null)?;
        items(&result["alreadyDeleting"]).iter().for_each(|node| drop(self.remove(text(node))));
        self.check_all_run()?;
        for wave in items(&result["actions"]).chunk_by(|a, b| a["wave"] == b["wave"]) {
            wave.iter().try_for_each(|action| self.act(action))?;
            self.provision(result, &wave[0]["wave"])?;
            self.check_all_run()?;
        }
        let stated = result["hourlyCostAfter"].as_f64().or(result["hourlyCost"].as_f64().map(|new| cost_before + new));
        require((stated.unwrap() - self.cost()).abs() < 1e-6, || format!("nodes cost {}, not {stated:?}", self.cost()))
    }

    /// Launches and places what waits for a wave, or for none.
    fn provision(&mut self, result: &Value, wave: &Value) -> Verdict {
        let placements = items(&result["placements"]);
        let is_due = |node: &&Value| {
            placements.iter().find(|it| it["node"] == node["name"]).map_or(&Value::Null, |it| &it["afterWave"]) == wave
        };
        self.launch(&items(&result["newNodes"]).iter().filter(is_due).cloned().collect_vec())?;
        let mut due = placements.iter().filter(|it| it["afterWave"] == *wave);
        due.try_for_each(|it| self.place(text(&it["pod"]), text(&it["node"])))
    }

    fn all(&self, kinds: &'static [&str]) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.objects.iter().filter(|object| kinds.contains(&text(&object["kind"])))
    }

    fn create(&mut self, object: &Value) {
        self.created.push(self.plane.path_of(&self.plane.create(object)));
    }

    fn delete(&self, path: &str) {
        // What is gone already need not go.
        drop(self.plane.call("DELETE", path, &json!({"gracePeriodSeconds": 0})));
    }

    fn instance_type(&self, name: &Value) -> Option<&'a Value> {
        items(&self.all(&["InstanceCatalog"]).next()?["instanceTypes"]).iter().find(|it| it["name"] == *name)
    }

    fn offering(&self, instance_type: &Value, zone: &Value, bought: &Value) -> Option<&'a Value> {
        let offerings = items(&self.instance_type(instance_type)?["offerings"]);
        offerings.iter().find(|it| it["zone"] == *zone && it["capacityType"] == *bought)
    }

    fn cost(&self) -> f64 {
        let price =
            |node: &Value| self.offering(&node[INSTANCE_TYPE], &node[ZONE], &node[CAPACITY_TYPE])?["price"].as_f64();
        self.nodes.values().filter_map(price).sum()
    }

    /// A node that is starting has started.
    fn add_given_node(&mut self, mut node: Value) {
        if let Some(claim) =
            self.all(&["NodeClaim"]).find(|claim| claim["metadata"]["name"] == node["metadata"]["name"])
        {
            node["spec"]["taints"] = claim["spec"]["taints"].clone();
        }
        self.add_node(node);
    }

    fn add_node(&mut self, mut node: Value) {
        let name = text(&node["metadata"]["name"]).to_owned();
        node["metadata"]["labels"][SEAT] = json!(self.seats_given.to_string());
        self.seats_given += 1;
        let labels = node["metadata"]["labels"].clone();
        let limits = self.instance_type(&labels[INSTANCE_TYPE]).and_then(|it| it["volumeLimits"].as_object());
        let driver = |(driver, count)| json!({"name": driver, "nodeID": name, "allocatable": {"count": count}});
        let spec = json!({"drivers": limits.into_iter().flatten().map(driver).collect_vec()});
        self.create(
            &json!({"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": name}, "spec": spec}),
        );
        self.create(&node);
        self.nodes.insert(name, labels);
    }

    /// A pod that is terminating has ended.
    fn add_given_pod(&mut self, mut pod: Value) {
        pod["status"].take();
        pod.as_object_mut().unwrap().retain(|_, field| !field.is_null());
        if pod["metadata"]["deletionTimestamp"].take().is_null() && pod["spec"]["nodeName"].is_string() {
            self.plane.create(&pod);
        }
        pod["spec"]["nodeName"].take();
        self.pods.insert(path(&pod), pod);
    }

    fn expand(&mut self, workload: &Value) {
        for ordinal in 0..workload["spec"]["replicas"].as_u64().unwrap() {
            let pod = random::pod(workload, &format!("{}-{ordinal}", text(&workload["metadata"]["name"])));
            items(&workload["spec"]["volumeClaimTemplates"])
                .iter()
                .for_each(|it| self.create(&random::claim(it, &pod)));
            self.pods.insert(path(&pod), pod);
        }
    }

    fn launch(&mut self, nodes: &[Value]) -> Verdict {
        for planned in nodes {
            let (name, instance_type) = (text(&planned["name"]), &planned["instanceType"]);
            let pool = self.all(&["NodePool"]).find(|pool| pool["metadata"]["name"] == planned["nodePool"]).unwrap();
            let offering = self.offering(instance_type, &planned["zone"], &planned["capacityType"]);
            let offering = offering.filter(|it| it["available"] != false).ok_or(format!("{name} cannot be had"))?;
            let mut node = random::node(name, pool, self.instance_type(instance_type).unwrap(), offering);
            for requirement in items(&pool["spec"]["template"]["spec"]["requirements"]) {
                let (key, labels) = (text(&requirement["key"]), &mut node["metadata"]["labels"]);
                if labels.get(key).is_none() && planned["labels"][key].is_string() {
                    labels[key] = planned["labels"][key].clone();
                }
                require(meets(labels, requirement), || format!("{name} breaks its NodePool's {requirement}"))?;
            }
            self.add_node(node);
        }
        self.check_daemons()
    }

    /// Waits for the controller to see every node, and for its pods to be bound. Those on given nodes may not fit.
    fn check_daemons(&self) -> Verdict {
        for set in self.plane.list(DAEMON_SETS) {
            let path = format!("{DAEMON_SETS}/{}", text(&set["metadata"]["name"]));
            let nudge = json!({"spec": {"revisionHistoryLimit": set["metadata"]["generation"].as_u64().unwrap() + 10}});
            let generation = self.plane.call("PATCH", &path, &nudge).unwrap()["metadata"]["generation"].take();
            eventually("a DaemonSet has its pods", || {
                let status = self.plane.get(&path)["status"].take();
                let complete = status["currentNumberScheduled"] == status["desiredNumberScheduled"];
                (complete && status["observedGeneration"] == generation).then_some(())
            });
        }
        court::verdict("every daemon runs", || {
            for pod in self.plane.list(PODS).iter().filter(|pod| is_daemon(pod) && pod["spec"]["nodeName"].is_null()) {
                let (why, required) = (court::refusal(pod)?, &pod["spec"]["affinity"]["nodeAffinity"]);
                let pin = &required["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"][0];
                let node = &pin["matchFields"][0]["values"][0];
                if self.all(&["Node"]).all(|given| given["metadata"]["name"] != *node) {
                    return Some(Err(format!("{} on {node}: {why}", path(pod))));
                }
            }
            Some(Ok(()))
        })
    }

    fn evict(&self, pod: &str) {
        self.pods.get(pod).into_iter().for_each(|pod| self.delete(&self.plane.path_of(pod)));
    }

    /// Creates a pod that only one node can take, and stands in for the CSI driver of its unbound claims.
    fn place(&mut self, name: &str, node: &str) -> Verdict {
        let labels = self.nodes.get(node).ok_or(format!("{name} goes to {node}, which does not exist"))?.clone();
        let mut pod = self.pods[name].clone();
        pod["spec"]["schedulerName"] = json!(court::profile(text(&labels[SEAT])));
        let (plane, at) = (self.plane, self.plane.path_of(&self.plane.create(&pod)));
        let claim_at = |volume: &Value| {
            let (namespace, claim) = (&pod["metadata"]["namespace"], &volume["persistentVolumeClaim"]["claimName"]);
            format!("/api/v1/namespaces/{}/persistentvolumeclaims/{}", text(namespace), text(claim))
        };
        let claims = items(&pod["spec"]["volumes"]).iter().map(claim_at);
        let unbound = claims.filter(|at| plane.get(at)["spec"]["volumeName"].is_null()).collect_vec();
        let selected =
            |at: &String| plane.get(at)["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] == node;
        court::verdict(&format!("{name} goes on {node}"), || {
            let pod = plane.get(&at);
            let accepted = pod["spec"]["nodeName"] == node || (!unbound.is_empty() && unbound.iter().all(selected));
            accepted.then_some(Ok(())).or_else(|| court::refusal(&pod).map(Err))
        })?;
        for at in unbound {
            let mut claim = plane.get(&at);
            let (key, value) = labels[ZONE].as_str().map_or((random::HOSTNAME, node), |zone| (ZONE, zone));
            self.create(&random::volume(&mut claim, key, value));
            plane.call("PUT", &at, &claim).unwrap();
        }
        Ok(())
    }

    /// Removes a node, and returns the pods that were still on it, daemons' aside.
    fn remove(&mut self, node: &str) -> Vec<String> {
        self.nodes.remove(node);
        self.delete(&format!("/api/v1/nodes/{node}"));
        let left = self.plane.list(&format!("{PODS}?fieldSelector=spec.nodeName%3D{node}"));
        for pod in &left {
            self.delete(&format!("/api/v1/namespaces/{}", path(pod).replace('/', "/pods/")));
        }
        left.iter().filter(|pod| !is_daemon(pod)).map(path).collect()
    }

    fn act(&mut self, action: &Value) -> Verdict {
        self.launch(items(&action["launch"]))?;
        items(&action["moves"]).iter().for_each(|it| self.evict(text(&it["pod"])));
        for node in items(&action["remove"]) {
            let lost = self.remove(text(node));
            require(lost.is_empty(), || format!("{lost:?} are lost with {node}"))?;
        }
        items(&action["moves"]).iter().try_for_each(|it| self.place(text(&it["pod"]), text(&it["to"])))
    }

    /// Every pod that was placed gets bound once its volumes are there, and every daemon runs beside them.
    fn check_all_run(&self) -> Verdict {
        let runs = |pod: &Value| is_daemon(pod) || self.nodes.contains_key(text(&pod["spec"]["nodeName"]));
        eventually("the placed pods are bound", || self.plane.list(PODS).iter().all(runs).then_some(()));
        self.check_daemons()
    }
}

impl Drop for Replay<'_> {
    fn drop(&mut self) {
        for path in self.created.iter().rev() {
            if path.contains("/persistentvolume") {
                drop(self.plane.call("PATCH", path, &json!({"metadata": {"finalizers": null}})));
            }
            self.delete(path);
        }
        eventually("the pods are gone", || {
            ["default", "shop"].iter().for_each(|it| self.delete(&format!("/api/v1/namespaces/{it}/pods")));
            self.plane.list(PODS).is_empty().then_some(())
        });
    }
}
