//! `serve --live` on a real API server, under the RBAC of deploy/.

use std::time::Instant;

use nodecast::api::KINDS;
use serde_json::{Value, json};

use crate::support::{
    control_plane::{ControlPlane, documents, eventually},
    served::{SUPPLY, Served, agent, arg, catalog, file, kruise_pod, node, result, workload},
};

const ROW: &str = "/v1/overhead?nodePool=main&instanceType=c4";

/// Waits until the daemons of a new node take this much, and says how long that took.
#[track_caller]
fn wait_for_cpu(served: &Served, cpu: &str, after: &str) {
    let start = Instant::now();
    eventually(after, || (served.json(ROW)["rows"][0]["requests"]["cpu"] == cpu).then_some(()));
    println!("{after}: {} ms", start.elapsed().as_millis());
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn the_view_follows_the_cluster_through_everything() {
    let mut plane = ControlPlane::start();
    plane.install_crds("tests/fixtures/crds/karpenter.yaml");
    plane.create_all(&[SUPPLY, &node("n1")].concat());
    plane.kubectl(&["apply", "-f", "deploy/base/account.yaml"]);
    let (catalog, kubeconfig) = (file(catalog()), plane.kubeconfig_of("nodecast", "nodecast"));
    let live = ["--live", "--kubeconfig", arg(&kubeconfig), arg(&catalog)];
    let mut served = Served::start(&[&live[..], &["--stale-after=1s"]].concat());
    eventually("it names a missing permission", || served.get("/readyz").1.contains("cannot list").then_some(()));
    assert_eq!([served.get("/healthz").0, served.get("/readyz").0, served.get(ROW).0], [200, 503, 503]);

    plane.kubectl(&["apply", "--warnings-as-errors", "-k", "deploy"]);
    served.wait_until_ready();
    plane.install_crds("tests/fixtures/crds/kruise.yaml");
    plane.create_all(&agent("first", "100m"));
    wait_for_cpu(&served, "100m", "a new CRD and its first object");
    plane.create_all(&agent("second", "200m"));
    wait_for_cpu(&served, "300m", "a new Advanced DaemonSet");
    let sidecar = json!({"name": "mesh", "image": "mesh", "resources": {"requests": {"cpu": "50m"}}});
    let spec = json!({"selector": {"matchLabels": {"app": "second"}}, "containers": [sidecar]});
    plane.create(&json!({"apiVersion": "apps.kruise.io/v1alpha1", "kind": "SidecarSet", "metadata": {"name": "mesh"}, "spec": spec}));
    wait_for_cpu(&served, "350m", "a new SidecarSet");
    plane.create_all(&kruise_pod("DaemonSet", "first", "n1", "100m"));
    served.wait_for_metric("nodes_held_by_kruise_daemons", 1.0);

    let nameless = workload("apps.kruise.io/v1alpha1", "DaemonSet", "invalid", "1", ["volumeClaimTemplates: [{}]", ""]);
    plane.create_all(&[nameless, agent("unreadable", "lots"), agent("third", "1")].concat());
    wait_for_cpu(&served, "1350m", "a valid daemon after two that are not");
    let says = |text: &str| served.json(ROW)["warnings"].to_string().contains(text);
    eventually("both are named", || (says("default/invalid") && says("default/unreadable")).then_some(()));

    plane.kill("kube-apiserver");
    served.wait_for_metric("view_stale", 1.0);
    assert!(says("the view is stale") && served.metric("view_age_seconds").unwrap() >= 1.0);
    assert_eq!(served.json(ROW)["rows"][0]["requests"]["cpu"], "1350m");
    // What is deleted while the sidecar is held up is in no watch that it can resume.
    served.while_paused(|| {
        plane.start_api_server();
        plane.kubectl(&["delete", "daemonsets.apps.kruise.io", "third", "invalid", "unreadable"]);
        plane.kill("kube-apiserver");
        plane.start_api_server();
    });
    wait_for_cpu(&served, "350m", "a restart of the API server");
    let expected = result(&[&["overhead"], &live[..]].concat());
    eventually("it has caught up", || (served.json("/v1/overhead") == expected).then_some(()));

    plane.kubectl(&["delete", "crd", "sidecarsets.apps.kruise.io"]);
    wait_for_cpu(&served, "300m", "a deleted CRD");
    served.wait_for_metric("view_age_seconds", 0.0);
    assert!(served.terminate().success());
}

fn manifest(path: &str) -> Value {
    documents(&std::fs::read_to_string(path).unwrap()).remove(0)
}

#[test]
fn the_reader_may_list_and_watch_what_is_read_and_nothing_else() {
    let mut granted = Vec::new();
    for rule in manifest("deploy/base/reader.yaml")["rules"].as_array().unwrap() {
        assert_eq!(rule["verbs"], json!(["list", "watch"]));
        let names = |key: &str| serde_json::from_value::<Vec<String>>(rule[key].clone()).unwrap();
        granted
            .extend(itertools::iproduct!(names("resources"), names("apiGroups")).map(|(it, group)| it + "." + &group));
    }
    let read = KINDS.iter().filter(|kind| kind.group != "nodecast");
    let mut read: Vec<_> = read.map(|kind| format!("{}.{}", kind.plural, kind.group)).collect();
    granted.sort();
    read.sort();
    assert_eq!(granted, read, "deploy/base/reader.yaml must follow the table of kinds");
}

#[test]
fn beside_karpenter_it_has_a_memory_limit_and_no_probe() {
    let container = manifest("deploy/karpenter-pod/values.yaml")["controller"]["sidecarContainer"][0].take();
    let container: k8s_openapi::api::core::v1::Container = serde_json::from_value(container).unwrap();
    assert!(container.resources.unwrap().limits.unwrap().contains_key("memory"));
    assert_eq!((container.readiness_probe, container.startup_probe), (None, None));
}
