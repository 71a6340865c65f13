//! A later object replaces an earlier one, as `kubectl apply` would.

use itertools::Itertools;
use nodecast::api::{Deployment, Resource, keys};

use super::*;
use crate::support::objects;

fn versions(api_version: &str, kind: &str, bodies: &[&str]) -> Objects {
    objects(&bodies.iter().map(|body| format!("{{apiVersion: {api_version}, kind: {kind}, {body}}}")).join("\n---\n"))
}

#[test]
fn omitted_replicas_keep_the_latest_count_and_the_first_version_is_remembered() {
    let bodies =
        ["metadata: {name: a}, spec: {replicas: 2}", "metadata: {name: a}, spec: {replicas: 5}", "metadata: {name: a}"];
    let read = versions("apps/v1", "Deployment", &bodies);
    let entry = read.deployments.entries().exactly_one().ok().unwrap();
    assert_eq!((entry.original.as_ref().unwrap().spec.replicas, entry.object.spec.replicas), (Some(2), Some(5)));
}

#[test]
fn the_group_tells_objects_apart_and_the_version_does_not() {
    let versions = ["apps/v1", "apps.kruise.io/v1alpha1", "apps.kruise.io/v1beta1"];
    let read = objects(
        &versions.map(|v| format!("{{apiVersion: {v}, kind: StatefulSet, metadata: {{name: a}}}}")).join("\n---\n"),
    );
    assert_eq!((read.stateful_sets.len(), read.advanced_stateful_sets.len()), (1, 1));
}

#[test]
fn what_the_cluster_filled_in_survives() {
    let running = "metadata: {name: a, uid: u, creationTimestamp: '2026-01-01T00:00:00Z', ownerReferences: [{name: o}]}, \
                   spec: {nodeName: n}, status: {phase: Running}";
    let bound = "metadata: {name: a, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, \
                 spec: {volumeName: v, storageClassName: gp3}, status: {phase: Bound}";
    for (kind, recorded) in [("Pod", running), ("PersistentVolumeClaim", bound)] {
        let applied = versions("v1", kind, &[recorded, "metadata: {name: a}"]);
        assert_eq!(applied.iter().collect_vec(), versions("v1", kind, &[recorded]).iter().collect_vec());
    }
}

#[test]
fn what_the_user_wrote_does_not_survive() {
    let before = "metadata: {name: a, labels: {x: z}, annotations: {karpenter.sh/nodepool-hash: '1', karpenter.sh/do-not-disrupt: 'true'}}, \
                  spec: {weight: 5}";
    let read = versions("karpenter.sh/v1", "NodePool", &[before, "metadata: {name: a}"]);
    let pool = read.node_pools.get("", "a").unwrap();
    assert_eq!(pool.metadata.annotations.keys().collect_vec(), [keys::NODE_POOL_HASH]);
    assert!(pool.metadata.labels.is_empty() && pool.spec.weight.is_none());
}

#[test]
fn the_last_catalog_given_is_the_last_in_its_table() {
    let read = versions(
        "nodecast/v1",
        "InstanceCatalog",
        &["metadata: {name: a}", "metadata: {name: b}", "metadata: {name: a}"],
    );
    assert_eq!(read.catalogs.iter().map(|catalog| catalog.metadata.name.as_str()).collect_vec(), ["b", "a"]);
}

#[test]
fn namespaces_follow_the_scope() {
    let mut loader = Loader::onto(versions("v1", "Node", &["metadata: {name: n, namespace: stray}"]), "team");
    loader.load_bytes("web.yaml", deployment("").as_bytes()).unwrap();
    let mut read = loader.finish().unwrap();
    assert_eq!(read.iter().map(|object| object.metadata().path()).collect_vec(), ["n", "team/web"]);
    assert!(read.remove(&Deployment::KIND, "team", "web").is_some() && read.deployments.is_empty());
}

#[test]
fn generated_names_never_collide() {
    let bodies = ["metadata: {name: run-00001}", "metadata: {generateName: run-}", "metadata: {generateName: run-}"];
    let read = versions("batch/v1", "Job", &bodies);
    assert_eq!(
        read.jobs.iter().map(|job| job.metadata.name.as_str()).collect_vec(),
        ["run-00001", "run-00002", "run-00003"]
    );
}
