//! A control plane that says whether one pod can go on one node.
//!
//! Each node has a numbered seat, and each seat a scheduler profile that allows only that node. Unlike a pin in the
//! pod's own affinity, that leaves the nodes over which spread is measured as they are.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{
    control_plane::{ControlPlane, eventually},
    random::{items, text},
};

pub const SEAT: &str = "nodecast.test/seat";
const SEATS: usize = 64;
/// A first refusal may come from a cache that lags, so it must stand for this long.
const APPEAL: Duration = Duration::from_secs(4);

pub fn start() -> ControlPlane {
    let no_preemption = json!({"postFilter": {"disabled": [{"name": "*"}]}});
    let seat = |seat: usize| {
        let term = json!({"matchExpressions": [{"key": SEAT, "operator": "In", "values": [seat.to_string()]}]});
        let only = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
        let config = json!([{"name": "NodeAffinity", "args": {"addedAffinity": only}}]);
        json!({"schedulerName": profile(&seat.to_string()), "plugins": no_preemption, "pluginConfig": config})
    };
    let daemons = json!({"schedulerName": "default-scheduler", "plugins": no_preemption});
    let profiles: Vec<Value> = (0..SEATS).map(seat).chain([daemons]).collect();
    let mut plane = ControlPlane::start();
    plane.start_scheduler(&json!({"profiles": profiles, "podMaxBackoffSeconds": 1}));
    plane.start_controllers("daemonset");
    plane
}

pub fn profile(seat: &str) -> String {
    format!("seat-{seat}")
}

/// Why the scheduler last turned a pod down, if it is still unbound.
pub fn refusal(pod: &Value) -> Option<String> {
    let refused = items(&pod["status"]["conditions"]).iter().find(|it| it["reason"] == "Unschedulable")?;
    pod["spec"]["nodeName"].is_null().then(|| text(&refused["message"]).to_owned())
}

/// Asks until the answer is yes, or has been no for a while.
pub fn verdict(what: &str, mut ask: impl FnMut() -> Option<Result<(), String>>) -> Result<(), String> {
    let mut first_refusal = None;
    let stands = eventually(what, || {
        ask().filter(|answer| answer.is_ok() || first_refusal.get_or_insert_with(Instant::now).elapsed() > APPEAL)
    });
    stands.map_err(|why| format!("{what}: {why}"))
}
