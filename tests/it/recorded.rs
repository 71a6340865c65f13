//! scenarios/eu-west-1: a production cluster, recorded from a real API server. `NODECAST_RECORD=1` records it anew.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{
    control_plane::{ControlPlane, documents},
    served::{arg, printed, result},
};

const MANIFESTS: &str = "tests/fixtures/eu-west-1.yaml";
const SETTINGS: &str = "tests/fixtures/eu-west-1-settings.yaml";
const RECORDING: &str = "scenarios/eu-west-1/cluster.json";
const FLAGS: [&str; 2] =
    ["--feature-gates=NodeOverlay=true,StaticCapacity=true,CapacityBuffer=true", "--now=2030-01-01T00:00:00Z"];

fn plan(input: &str) -> Value {
    result(&[&["plan", input], &FLAGS[..]].concat())
}

/// A schemaless CRD for the kind of an object, unless Kubernetes has it built in.
fn crd_of(object: &Value) -> Option<Value> {
    let (group, version) = object["apiVersion"].as_str()?.split_once('/')?;
    let kind = object["kind"].as_str()?;
    let plural = nodecast::api::Kind::find(group, kind).map_or(kind.to_lowercase() + "s", |it| it.plural.into());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    (!["apps", "storage.k8s.io"].contains(&group)).then(|| {
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group,
                "names": {"kind": kind, "plural": plural},
                "scope": if object["metadata"]["namespace"].is_null() { "Cluster" } else { "Namespaced" },
                "versions": [
                    {"name": version, "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema},
                ],
            },
        })
    })
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn a_new_recording_gives_the_same_plan() {
    let (plane, objects) = (ControlPlane::start(), documents(&std::fs::read_to_string(MANIFESTS).unwrap()));
    let crds = objects.iter().filter_map(crd_of).unique_by(|crd| crd["metadata"].to_string()).collect_vec();
    std::fs::write(plane.path("crds.yaml"), json!({"items": crds}).to_string()).unwrap();
    plane.install_crds(plane.path("crds.yaml"));
    objects.iter().for_each(|object| drop(plane.create(object)));

    let fresh = plane.path("cluster.json");
    printed(&["snapshot", arg(&fresh), "--kubeconfig", arg(&plane.kubeconfig()), "--with", SETTINGS]);
    if std::env::var_os("NODECAST_RECORD").is_some() {
        std::fs::copy(&fresh, RECORDING).unwrap();
    }
    let (new, old) = (plan(arg(&fresh)), plan(RECORDING));
    for field in ["hourlyCost", "newNodes", "placements", "unschedulable", "refused", "costs"] {
        assert_eq!(new[field], old[field], "{field}");
    }
}

#[test]
fn the_recording_gives_what_its_manifests_imply() {
    let plan = plan(RECORDING);
    let of = |list: &str, owner: &str| {
        plan[list].as_array().unwrap().iter().filter(|it| it["owner"] == owner).cloned().collect_vec()
    };
    let new_nodes = plan["newNodes"].as_array().unwrap();
    let zones = |owner: &str| {
        let zone = |pod: &Value| match pod["node"].as_str().unwrap() {
            "system-1" => "eu-west-1a",
            "general-1" => "eu-west-1b",
            "general-2" => "eu-west-1c",
            name => new_nodes.iter().find(|node| node["name"] == name).unwrap()["zone"].as_str().unwrap(),
        };
        of("placements", owner).iter().map(|pod| zone(pod).trim_start_matches("eu-west-1")).sorted().join("")
    };
    assert_eq!(zones("UnitedDeployment/data/search"), "abbcc");
    assert_eq!(zones("CloneSet/data/cache"), "aab");
    assert_eq!(zones("StatefulSet/data/ledger"), "c");
    for (owner, placed) in [
        ("Deployment/shop/checkout", 2),
        ("Rollout/shop/storefront", 4),
        ("Prometheus/monitoring/main", 2),
        ("Alertmanager/monitoring/main", 3),
        ("Deployment/sandbox/experiment", 2),
        ("Deployment/batch/reports", 0),
    ] {
        assert_eq!(of("placements", owner).len(), placed, "{owner}");
    }
    assert_eq!(of("refused", "Deployment/sandbox/experiment").len(), 3);
    assert_eq!(of("unschedulable", "Deployment/data/render")[0]["reason"], "NotModelled");
    assert_eq!(plan["unschedulable"].as_array().unwrap().len(), 1);

    let count = |field: &str, value: &str| new_nodes.iter().filter(|node| node[field] == value).count();
    assert_eq!(count("nodePool", "ingress"), 2);
    assert!((1..=2).contains(&count("capacityType", "reserved")));
    assert!(new_nodes.iter().all(|node| !node["instanceType"].as_str().unwrap().starts_with("m5.")));
    let ingress = new_nodes.iter().find(|node| node["nodePool"] == "ingress").unwrap();
    assert_eq!(ingress["daemonRequests"]["cpu"], "350m");
}
