//! The live bridge, with the real DaemonSet controller and garbage collector, under the RBAC and policy of deploy/.

use serde_json::{Value, json};

use crate::{
    bridge::{demanding_agent, launched},
    support::{
        control_plane::{ControlPlane, documents, eventually},
        served::{SUPPLY, Served, agent, arg, file, kruise_pod, node, printed, refusal, result, workload},
    },
};

const PODS: &str = "/api/v1/pods";
const SETS: &str = "/apis/apps/v1/daemonsets";
const REVISIONS: &str = "/apis/apps/v1/controllerrevisions";
const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/nodecast-bridge";

struct Cluster {
    plane: ControlPlane,
    kubeconfig: String,
}

impl Cluster {
    fn start(crds: &str, yaml: &str) -> Self {
        let mut plane = ControlPlane::start();
        plane.install_crds(crds);
        plane.kubectl(&["apply", "--warnings-as-errors", "-k", "deploy/bridge"]);
        // Its pod would be one more to plan for.
        plane.kubectl(&["delete", "deployment", "nodecast", "--namespace=nodecast"]);
        plane.create_all(yaml);
        plane.start_controllers("daemonset,garbagecollector");
        Self { kubeconfig: arg(&plane.kubeconfig_of("nodecast", "nodecast")).into(), plane }
    }

    /// Daemons `a` and `b` on two nodes, and a node that has lost its hostname label.
    fn with_two_daemons() -> Self {
        let pods =
            itertools::iproduct!(["a", "b"], ["n1", "n2"]).map(|(set, on)| kruise_pod("DaemonSet", set, on, "100m"));
        let nodes = node("n1") + &node("n2") + "---\n{apiVersion: v1, kind: Node, metadata: {name: bare}}\n";
        let yaml = [SUPPLY, &nodes, &agent("a", "100m"), &agent("b", "100m"), &pods.collect::<String>()].concat();
        Self::start("tests/fixtures/crds", &yaml)
    }

    fn bridge(&self, more: &[&str]) -> Served {
        Served::ready(&[&["--live", "--bridge", "--kubeconfig", &self.kubeconfig], more].concat())
    }

    /// Each object that is not being deleted, as `name<owner,owner`.
    fn owners(&self, path: &str) -> String {
        let describe = |metadata: &Value| {
            let owners = metadata["ownerReferences"].as_array().into_iter().flatten();
            let owners: Vec<_> = owners.map(|owner| owner["name"].as_str().unwrap()).collect();
            format!("{}<{}", metadata["name"].as_str().unwrap(), owners.join(","))
        };
        let all = self.plane.list(path);
        let alive = all.iter().map(|it| &it["metadata"]).filter(|it| it["deletionTimestamp"].is_null());
        alive.map(describe).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn wait_for(&self, path: &str, expected: &str) {
        eventually(&format!("{path} are {expected:?}"), || (self.owners(path) == expected).then_some(()));
    }

    /// Waits until the DaemonSet controller has looked at every placeholder, and checks that it wants no pod.
    fn assert_nothing_is_scheduled(&self) {
        let is_seen = |set: &Value| set["status"]["observedGeneration"] == set["metadata"]["generation"];
        let sets = eventually("they are seen", || Some(self.plane.list(SETS)).filter(|sets| sets.iter().all(is_seen)));
        assert!(sets.iter().all(|set| set["status"]["desiredNumberScheduled"] == 0));
    }

    /// The pods, less what any write changes.
    fn pods(&self) -> Vec<Value> {
        let mut pods = self.plane.list(PODS);
        for metadata in pods.iter_mut().map(|pod| &mut pod["metadata"]) {
            (metadata["resourceVersion"], metadata["managedFields"]) = Default::default();
        }
        pods
    }

    fn remove_bridge(&self) {
        printed(&["bridge", "remove", "--kubeconfig", &self.kubeconfig]);
        assert_eq!((self.plane.list(SETS), self.plane.list(REVISIONS)), (vec![], vec![]));
        assert!(self.plane.call("GET", LEASE, &Value::Null).is_err());
    }
}

const LINKED: &str = "a-n1<a,nodecast-a a-n2<a,nodecast-a b-n1<b,nodecast-b b-n2<b,nodecast-b";

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn the_bridge_creates_no_pod_and_its_removal_deletes_none() {
    let cluster = Cluster::with_two_daemons();
    let before = cluster.pods();
    let mut first = cluster.bridge(&["--only=default/a"]);
    cluster.wait_for(PODS, "a-n1<a,nodecast-a a-n2<a,nodecast-a b-n1<b b-n2<b");
    let mut second = cluster.bridge(&[arg(&file(&agent("what-if", "1")))]);
    eventually("the second stands by", || second.log().contains("standing by").then_some(()));
    assert!(refusal(&["bridge", "remove", "--kubeconfig", &cluster.kubeconfig]).contains("stop it first"));
    assert_eq!(cluster.owners(SETS), "nodecast-a<a");

    assert!(first.terminate().success());
    cluster.wait_for(PODS, LINKED);
    second.wait_for_metric("nodes_held_by_kruise_daemons", 0.0);
    cluster.assert_nothing_is_scheduled();
    assert_eq!(second.metric("bridge_writes_total"), Some(3.0), "what the first wrote is not written again");

    let grown = json!({"spec": documents(&agent("a", "300m"))[0]["spec"]});
    cluster.plane.call("PATCH", "/apis/apps.kruise.io/v1alpha1/namespaces/default/daemonsets/a", &grown).unwrap();
    eventually("the placeholder grows", || {
        cluster.plane.list(SETS)[0]["spec"].to_string().contains("300m").then_some(())
    });
    cluster.plane.create_all(&demanding_agent());
    eventually("the API server takes a demanding placeholder", || (cluster.plane.list(SETS).len() == 3).then_some(()));
    cluster.assert_nothing_is_scheduled();
    assert_eq!((second.metric("bridge_writes_total"), second.metric("bridge_failures_total")), (Some(5.0), Some(0.0)));

    assert!(second.terminate().success());
    let mut third = cluster.bridge(&["--only=default/b"]);
    cluster.wait_for(SETS, "nodecast-b<b");
    assert!(third.terminate().success());
    cluster.remove_bridge();
    assert_eq!(cluster.pods(), before);
    cluster.remove_bridge();
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn deleting_an_advanced_daemon_set_does_what_it_would_without_the_bridge() {
    let cluster = Cluster::with_two_daemons();
    let foreign = workload("apps/v1", "DaemonSet", "nodecast-c", "1", ["", "nodeSelector: {team: none}"]);
    cluster.plane.create_all(&(foreign + &agent("c", "1")));
    let served = cluster.bridge(&[]);
    cluster.wait_for(PODS, LINKED);
    assert!(served.log().contains("nodecast-c is no placeholder"));

    // As Kruise releases a pod whose labels no longer match.
    let placeholder = cluster.plane.list(PODS)[1]["metadata"]["ownerReferences"][1].take();
    let released = json!({"metadata": {"ownerReferences": [placeholder]}});
    cluster.plane.call("PATCH", "/api/v1/namespaces/default/pods/a-n2", &released).unwrap();
    cluster.wait_for(PODS, &LINKED.replace("a-n2<a,nodecast-a", "a-n2<"));

    cluster.plane.kubectl(&["delete", "daemonsets.apps.kruise.io", "a"]);
    cluster.plane.kubectl(&["delete", "daemonsets.apps.kruise.io", "b", "--cascade=orphan"]);
    cluster.wait_for(SETS, "nodecast-c<");
    eventually("only the foreign revision is left", || (cluster.plane.list(REVISIONS).len() == 1).then_some(()));
    cluster.wait_for(PODS, "a-n2< b-n1< b-n2<");
    assert_eq!(served.metric("bridge_failures_total"), Some(0.0));
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn the_policy_holds_the_account_to_what_the_bridge_does() {
    let cluster = Cluster::with_two_daemons();
    let denies = |method: &str, path: &str, body: &Value| {
        let answer = cluster.plane.call_as(
            "system:serviceaccount:nodecast:nodecast",
            method,
            &format!("{path}?dryRun=All"),
            body,
        );
        answer.is_err_and(|error| error.to_string().contains("ValidatingAdmissionPolicy"))
    };
    let (sets, pod) = ("/apis/apps/v1/namespaces/default/daemonsets", "/api/v1/namespaces/default/pods/a-n1");
    let ordinary = documents(&workload("apps/v1", "DaemonSet", "nodecast-a", "1", ["", ""])).remove(0);
    eventually("the policy is in force", || denies("POST", sets, &ordinary).then_some(()));
    let mut placeholder =
        documents(&printed(&["overhead", arg(&file(&agent("a", "1"))), "-o", "placeholders"])).remove(0);
    assert!(!denies("POST", sets, &placeholder));
    placeholder["spec"]["template"]["spec"]["affinity"].take();
    assert!(denies("POST", sets, &placeholder));
    assert!(denies("PATCH", pod, &json!({"spec": {"activeDeadlineSeconds": 1}})));
    assert!(denies("PATCH", pod, &json!({"metadata": {"labels": {"app": "other"}}})));
    assert!(denies("PATCH", pod, &json!({"metadata": {"ownerReferences": null}})));
}

/// The answers of `stock` and `aware` for a case once it is bridged, and of `aware` for the case as it is.
fn answers(command: &str, case: &str, pods: &str) -> [Value; 3] {
    let path = format!("../shared/cases/{case}.yaml");
    let text = std::fs::read_to_string(&path).unwrap();
    let cluster = Cluster::start("../shared/crds", &text);
    let mut served = cluster.bridge(&[]);
    cluster.wait_for(SETS, "nodecast-agent<agent");
    cluster.wait_for(PODS, pods);
    cluster.assert_nothing_is_scheduled();
    let catalog = file(text.split("\n---").next().unwrap());
    let live = |planner| {
        result(&[command, "--live", "--kubeconfig", &cluster.kubeconfig, arg(&catalog), "--planner", planner])
    };
    let answers = [live("stock"), live("aware"), result(&[command, &path])];
    assert!(served.terminate().success());
    cluster.remove_bridge();
    answers
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS and ../shared"]
fn bridged_karpenter_sizes_a_node_as_we_do() {
    for plan in answers("plan", "plan-kruise-daemon", "") {
        assert_eq!((launched(&plan), &plan["overcommitted"]), ((vec!["c4"], &json!(0.2)), &json!([])));
        assert_eq!(plan["newNodes"][0]["daemonRequests"], json!({"cpu": "1", "pods": "1"}));
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS and ../shared"]
fn bridged_karpenter_removes_a_node_that_holds_only_a_daemon() {
    for answer in answers("consolidate", "consolidate-kruise-empty", "agent-n1<agent,nodecast-agent") {
        assert_eq!(
            (&answer["actions"][0]["remove"], &answer["actions"][0]["reason"]),
            (&json!(["n1"]), &json!("Empty"))
        );
        assert_eq!(answer["hourlyCostAfter"], 0.0);
    }
}
