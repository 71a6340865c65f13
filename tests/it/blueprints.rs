//! AWS's Karpenter blueprints give what their manifests imply, once their placeholders are filled.

use itertools::Itertools;
use nodecast::{
    Cluster, Settings,
    analyse::{self, NodeFacts, Plan},
    api::Money,
};

use crate::support::objects;

/// The pool that the blueprints take for granted.
const DEFAULT_POOL: &str = "
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    metadata: {labels: {intent: apps}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
      - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ['4']}
      - {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ['4', '8', '16']}
";
const ZONE: &str = "us-east-1b";

fn text(folder: &str, files: &[&str]) -> String {
    let read = |file: &&str| {
        std::fs::read_to_string(format!("../shared/real/karpenter-blueprints/{folder}/{file}.yaml")).unwrap()
    };
    let all = std::iter::once(DEFAULT_POOL.to_owned()).chain(files.iter().map(read)).join("\n---\n");
    all.replace("<<AZ>>", ZONE).replace("<<AVAILABILITY_ZONE>>", ZONE)
}

fn plan_with(gates: &str, yaml: &str) -> Plan {
    let settings = Settings { gates: gates.parse().unwrap(), ..Settings::default() };
    analyse::plan(&Cluster::new(objects(yaml), settings).unwrap()).result
}

/// A plan in which so many pods all find a node.
#[track_caller]
fn plan(folder: &str, files: &[&str], pods: usize) -> Plan {
    let plan = plan_with("NodeOverlay=true,StaticCapacity=true", &text(folder, files));
    assert_eq!((plan.placements.len(), plan.unschedulable.as_slice()), (pods, [].as_slice()), "{files:?}");
    plan
}

fn label<'a>(node: &'a NodeFacts, key: &str) -> &'a str {
    node.labels.text(key).unwrap_or_default()
}

/// How many pods have each answer for their node.
fn pods_by(plan: &Plan, of: fn(&NodeFacts) -> &str) -> Vec<(&str, usize)> {
    let node = |name| plan.new_nodes.iter().find(|node| node.name == name).unwrap();
    plan.placements.iter().map(|it| of(node(&it.node))).counts().into_iter().sorted().collect()
}

#[test]
#[ignore = "needs ../shared"]
fn selectors_choose_the_capacity() {
    for file in ["workloads-evicted", "workloads-not-evicted"] {
        assert_eq!(pods_by(&plan("batch-jobs", &[file], 3), |node| &node.capacity_type), [("on-demand", 3)]);
    }
    for file in ["workload-flexible", "workload-graviton"] {
        assert_eq!(pods_by(&plan("graviton", &[file], 5), |node| label(node, "kubernetes.io/arch")), [("arm64", 5)]);
    }
    let spare = plan("overprovision", &["dummy-workload", "workload"], 16);
    let is_large_m = |node: &&NodeFacts| node.instance_type.starts_with('m') && node.instance_type.ends_with(".xlarge");
    assert_eq!(spare.new_nodes.iter().filter(is_large_m).count(), 2);
}

#[test]
#[ignore = "needs ../shared"]
fn spreads_hold() {
    let zonal = plan("ha-az-nodes", &["workload"], 30);
    assert_eq!(pods_by(&zonal, |node| &node.zone), [("us-east-1a", 10), ("us-east-1b", 10), ("us-east-1c", 10)]);
    for pools in ["od-spot", "od-spot-automode"] {
        let without_default = text("od-spot-split", &[pools, "workload"]).replacen(DEFAULT_POOL, "", 1);
        assert_eq!(
            pods_by(&plan_with("", &without_default), |node| &node.capacity_type),
            [("on-demand", 2), ("spot", 8)]
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_closed_budget_holds_every_node() {
    for pool in ["disruption-budgets", "disruption-budgets-automode"] {
        let cluster =
            Cluster::new(objects(&text("disruption-budgets", &[pool, "workload"])), Settings::default()).unwrap();
        let settled = analyse::consolidate(&cluster).result;
        assert_eq!((settled.placements.len(), settled.actions.len()), (30, 0));
        assert!(settled.kept.iter().all(|node| node.blockers.iter().any(|it| it.kind == "NodePoolBudget")));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn disks_and_volumes_shape_the_node() {
    let disks = plan("multi-ebs", &["multi-ebs", "workload"], 3);
    assert_eq!(disks.new_nodes[0].capacity.amount("ephemeral-storage"), "100Gi".parse().unwrap());
    let shared = plan("stateful", &["storage", "workload"], 3);
    assert_eq!(shared.new_nodes.iter().map(|node| &node.zone).collect_vec(), [ZONE]);
}

#[test]
#[ignore = "needs ../shared"]
fn overlays_change_the_choice() {
    let generation =
        |plan: Plan| label(&plan.new_nodes[0], "karpenter.k8s.aws/instance-generation").parse::<u32>().unwrap();
    let general = ["node-overlay-generation", "workload-generation"];
    assert_eq!(generation(plan("node-overlay", &general, 3)), 8);
    assert!(generation(plan_with("", &text("node-overlay", &general))) < 8);
    assert_eq!(
        generation(plan("node-overlay", &["nodepool-targeted", "node-overlay-targeted", "workload-targeted"], 1)),
        8
    );
    let sliced =
        plan("node-overlay", &["gpu-nodeclass", "gpu-nodepool", "node-overlay-gpu-slices", "workload-gpu-slices"], 4);
    assert_eq!(
        sliced.new_nodes.iter().map(|node| label(node, "karpenter.k8s.aws/instance-gpu-count")).collect_vec(),
        ["1"]
    );
}

#[test]
#[ignore = "needs ../shared"]
fn headroom_is_overhead() {
    let plan = plan("node-reserved-headroom", &["priorityclasses", "daemonset", "spiky-workload"], 1);
    assert!(plan.new_nodes[0].daemon_requests.amount("cpu").milli() > 0 && plan.overcommitted.is_empty());
}

#[test]
#[ignore = "needs ../shared"]
fn commitments_fill_first() {
    for mode in ["", "-automode"] {
        let with = |pool: &str, workload, pods| plan("reserved-capacity", &[&format!("{pool}{mode}"), workload], pods);
        assert_eq!(pods_by(&with("migration-nodeclass", "workload-migration", 5), |node| &node.zone), [(ZONE, 5)]);
        assert_eq!(
            pods_by(&with("reserved-instances", "workload-reserved", 5), |node| &node.instance_type),
            [("c5.2xlarge", 5)]
        );
        let overflow = with("savings-plans", "workload-savings", 25);
        let covered = overflow.new_nodes.iter().filter(|node| node.node_pool == "savings-plans");
        assert!((16..=20).contains(&covered.map(|node| node.capacity.amount("cpu").units()).sum::<i64>()));
        assert!(overflow.new_nodes.iter().any(|node| node.node_pool == "default"));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_reservation_that_cannot_be_resolved_is_named() {
    let unresolved = plan("reserved-capacity", &["odcr", "workload-odcr"], 3);
    assert_eq!(pods_by(&unresolved, |node| &node.instance_type), [("t3.small", 3)]);
    assert!(unresolved.warnings.iter().any(|warning| warning.contains("eservation")));
    // This blueprint asks for t3.small, a size that Auto Mode does not launch.
    let auto_mode = plan_with("", &text("reserved-capacity", &["odcr-automode", "workload-odcr"]));
    assert_eq!(auto_mode.unschedulable.len(), 3);
    assert!(auto_mode.warnings.iter().any(|warning| warning.contains("eservation")));
    assert!(auto_mode.assumptions.iter().any(|assumption| assumption.contains("below medium")));
}

#[test]
#[ignore = "needs ../shared"]
fn a_static_pool_launches_without_pods() {
    for files in [["static-nodeclass", "static-nodepool"], ["static-nodeclass-automode", "static-nodepool-automode"]] {
        assert_eq!(
            plan("static-nodepool", &files, 0).new_nodes.iter().map(|node| &node.instance_type).collect_vec(),
            ["g6e.8xlarge"]
        );
        let gated = plan_with("", &text("static-nodepool", &files));
        assert_eq!(gated.hourly_cost, Money::ZERO);
        assert!(gated.warnings.iter().any(|warning| warning.contains("StaticCapacity")));
    }
}
