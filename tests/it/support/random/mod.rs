//! Small random clusters that mix every rule. nodecast, Karpenter and kube-apiserver all accept them.

mod apps;
mod dice;
mod rules;
mod running;
mod shrink;
mod supply;
mod trial;

pub use apps::{claim, pod, volume};
use dice::Dice;
use nodecast::input::Objects;
pub use running::{milli, node};
use serde_json::{Value, json};
pub use trial::{Trial, seeds};

/// The clock that the clusters are made for: a Monday noon.
pub const NOW: &str = "2026-01-05T12:00:00Z";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
pub const NODE_POOL: &str = "karpenter.sh/nodepool";
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
const ARCH: &str = "kubernetes.io/arch";
const FAMILY: &str = "karpenter.k8s.aws/instance-family";
const CORES: &str = "karpenter.k8s.aws/instance-cpu";
const DRIVER: &str = "disk.csi.test";

/// What a cluster has besides a catalog, NodePools, DaemonSets and workloads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Nodes with pods on them, and disruption budgets.
    pub running: bool,
    /// With `running`: no pod waits for a node.
    pub settled: bool,
    /// With `running`: nodes that are starting or being deleted, and pods that are terminating.
    pub in_flux: bool,
    /// Advanced DaemonSets and StatefulSets, CloneSets and a SidecarSet.
    pub kruise: bool,
}

impl Options {
    /// Every combination in turn, as the seeds count up.
    pub fn mixed(seed: u64) -> Self {
        Self { running: seed % 2 == 1, settled: false, in_flux: seed % 5 < 2, kruise: seed.is_multiple_of(3) }
    }

    /// The same, with something to consolidate.
    pub fn mixed_running(seed: u64) -> Self {
        Self { running: true, settled: seed % 2 == 1, ..Self::mixed(seed) }
    }
}

/// The objects of one cluster. The same seed and options give the same objects.
pub fn cluster(seed: u64, options: Options) -> Vec<Value> {
    let dice = &mut Dice::new(seed);
    let supply = supply::Supply::roll(dice);
    let daemons = apps::daemons(dice, &supply, options);
    let mut objects = [supply.objects(), apps::fittings(&supply, options), daemons.clone()].concat();
    let mut nodes = running::Nodes::roll(dice, &supply, options);
    objects.extend(daemons.iter().flat_map(|daemon| nodes.start_daemon(dice, daemon)));
    objects.extend(apps::apps(dice, &supply, &mut nodes, options));
    objects.extend(nodes.objects);
    objects
}

/// The objects as one `List`, which is an input.
pub fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// The objects, loaded.
pub fn load(objects: &[Value]) -> Objects {
    super::objects(&list(objects))
}

/// The elements of an array that may be absent.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string that may be absent.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Adds to an array that may be absent.
pub fn push(array: &mut Value, item: Value) {
    *array = items(array).iter().cloned().chain([item]).collect();
}

/// Adds the fields of `more` to an object.
pub fn merge(object: &mut Value, more: &Value) {
    for (key, value) in more.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
}

/// Whether labels meet a node selector requirement. It is written apart from nodecast's, so that it can check that.
pub fn meets(labels: &Value, requirement: &Value) -> bool {
    let (label, values) = (&labels[text(&requirement["key"])], items(&requirement["values"]));
    let order = || Some(text(label).parse::<i64>().ok()?.cmp(&text(&values[0]).parse().ok()?));
    match text(&requirement["operator"]) {
        "In" => values.contains(label),
        "NotIn" => !values.contains(label),
        "Exists" => !label.is_null(),
        "DoesNotExist" => label.is_null(),
        "Gt" => order().is_some_and(|order| order.is_gt()),
        "Gte" => order().is_some_and(|order| order.is_ge()),
        "Lt" => order().is_some_and(|order| order.is_lt()),
        "Lte" => order().is_some_and(|order| order.is_le()),
        other => panic!("no operator {other}"),
    }
}
