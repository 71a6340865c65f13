//! The pods that published manifests imply.

use std::path::Path;

use itertools::Itertools;
use nodecast::{
    Result, Settings,
    input::{Loader, Objects},
    workload::{self, Demand},
};

use crate::workload_support::*;

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/real"))
}

fn load(paths: &[&str]) -> Result<Objects> {
    let mut loader = Loader::new("default");
    paths.iter().try_for_each(|path| loader.load_path(&root().join(path)))?;
    loader.finish()
}

fn expand(paths: &[&str]) -> Result<Demand> {
    workload::expand(&load(paths)?, &Settings::default())
}

/// How many pods each zone or subset gets, and how many daemons there are.
fn summary(demand: &Demand) -> String {
    let zones = demand.pods.iter().map(|replica| required_values(&replica.pod.spec)).sorted().dedup_with_count();
    let pods = zones.map(|(count, zone)| format!("{count} {}", if zone.is_empty() { "pods" } else { &zone }));
    pods.chain(demand.daemons.iter().map(|_| "daemon".into())).join(", ")
}

#[test]
#[ignore = "needs ../shared"]
fn every_kruise_example_gives_its_pods() {
    let rows = [
        ("api/advanceddaemonset/advanceddaemonset", "daemon"),
        ("api/advancedstatefulset/advancedstatefulset", "3 pods"),
        ("api/cloneset/cloneset", "5 pods"),
        ("api/sidecarset/sidecarset", ""),
        ("api/uniteddeployment/uniteddeployment", "3 zone-a, 3 zone-b"),
        ("api/workloadspread/workloadspread", ""),
        ("config-samples/apps_v1alpha1_advancedcronjob", ""),
        ("config-samples/apps_v1alpha1_broadcastjob-ttl", ""),
        ("config-samples/apps_v1alpha1_cloneset", "5 pods"),
        ("config-samples/apps_v1alpha1_sidecarset", ""),
        ("config-samples/apps_v1alpha1_statefulset", "10 pods"),
        ("config-samples/apps_v1alpha1_uniteddeployment", "1 zone-a, 3 zone-b, 2 zone-c"),
        ("config-samples/apps_v1alpha1_workloadspread", ""),
        ("config-samples/apps_v1beta1_broadcastjob-ttl", ""),
        ("config-samples/apps_v1beta1_statefulset", "refused: spec.template.spec.containers"),
        ("config-samples/apps_v1beta1_uniteddeployment", "1 zone-a, 3 zone-b, 2 zone-c"),
        ("rollouts/advanced_statefulset", "5 pods"),
        ("rollouts/cloneset", "5 pods"),
        ("rollouts/daemonset", "daemon"),
        ("samples/argo-demo/echo-server", "10 pods"),
        ("samples/guestbook/guestbook", "3 pods"),
        ("samples/guestbook/redis", "3 pods"),
        ("samples/hotupgrade/config/cloneset", "1 pods"),
        ("samples/hotupgrade/config/sidecarset", ""),
        ("tutorial/broadcastjob", ""),
        ("tutorial/cloneset-guestbook", "20 pods"),
        ("tutorial/cloneset-redis", "3 pods"),
        ("tutorial/daemonset-guestbook", "daemon"),
        ("tutorial/guestbook-sidecar", ""),
        ("tutorial/guestbook-statefulset", "20 pods"),
        ("tutorial/guestbook-sts-for-sidecar-demo", "20 pods"),
        ("tutorial/uniteddeployment", "2 zone-a, 5 zone-b, 3 zone-c"),
    ];
    for (example, expected) in rows {
        let path = format!("kruise/{example}.yaml");
        match (expand(&[&path]), expected.strip_prefix("refused: ")) {
            (Ok(demand), None) => {
                assert_eq!((&*summary(&demand), demand.refused.len()), (expected, 0), "{example}");
                assert_settles(load(&[&path]).unwrap());
            }
            (Err(error), Some(field)) => assert!(error.to_string().contains(field), "{error}"),
            (outcome, _) => panic!("{example}: {:?}", outcome.map(|demand| summary(&demand))),
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn kruises_sidecar_examples_are_injected() {
    let hot = expand(&["kruise/samples/hotupgrade"]).unwrap();
    assert_eq!(container_names(&hot.pods[0].pod.spec), "sidecar-1 sidecar-2 busybox");
    let workload = "kruise/tutorial/guestbook-sts-for-sidecar-demo.yaml";
    let tutorial = expand(&[workload, "kruise/tutorial/guestbook-sidecar.yaml"]).unwrap();
    assert_eq!(container_names(&tutorial.pods[19].pod.spec), "guestbook-sidecar guestbook");
    // This sample's resourcesPolicy targets a container that the workload does not have.
    let sample = expand(&[workload, "kruise/config-samples/apps_v1alpha1_sidecarset.yaml"]).unwrap();
    assert!(sample.refused.len() == 20 && sample.refused[0].detail.contains("large-engine-v4"));
}

#[test]
#[ignore = "needs ../shared"]
fn kube_prometheus_gives_its_operators_pods() {
    let cluster = load(&["kube-prometheus"]).unwrap();
    let demand = workload::expand(&cluster, &Settings::default()).unwrap();
    assert_eq!(
        names(&demand.pods),
        "alertmanager-main-0 alertmanager-main-1 alertmanager-main-2 blackbox-exporter-0 grafana-0 kube-state-metrics-0 \
         prometheus-adapter-0 prometheus-adapter-1 prometheus-k8s-0 prometheus-k8s-1 prometheus-operator-0"
    );
    let memory = |name| pod(&demand, name).pod.spec.requests().amount("memory").display("memory").to_string();
    assert_eq!(["prometheus-k8s-1", "alertmanager-main-2"].map(memory), ["450Mi", "150Mi"]);
    let selectors = cluster.disruption_budgets.iter().filter_map(|budget| budget.spec.selector.as_ref());
    let covered =
        selectors.map(|selector| demand.pods.iter().filter(|each| selector.matches(&each.pod.metadata.labels)).count());
    assert_eq!((covered.sorted().collect_vec(), demand.daemons.len()), (vec![2, 2, 3], 1));
    assert_settles(cluster);
}
