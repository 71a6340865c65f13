//! What a pod asks of its node and its neighbours.

use serde_json::{Value, json};

use super::{
    ARCH, CAPACITY_TYPE, CORES, Dice, FAMILY, HOSTNAME, INSTANCE_TYPE, NODE_POOL, ZONE, push,
    supply::{Supply, TEAMS},
    text,
};

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn expression(key: &str, operator: &str, values: &[&str]) -> Value {
    match operator {
        "Exists" | "DoesNotExist" => json!({"key": key, "operator": operator}),
        _ => json!({"key": key, "operator": operator, "values": values}),
    }
}

pub fn container(name: &str, millicores: usize, mebibytes: usize) -> Value {
    let requests = json!({"cpu": format!("{millicores}m"), "memory": format!("{mebibytes}Mi")});
    json!({"name": name, "image": "app", "resources": {"requests": requests}})
}

pub fn ports(dice: &mut Dice) -> Value {
    let mut port = json!({"containerPort": 80, "hostPort": dice.pick(&[8080, 8080, 9100])});
    match dice.within(0..=7) {
        0 => port["protocol"] = json!("UDP"),
        1 | 2 => port["hostIP"] = json!(dice.pick(&["10.0.0.1", "10.0.0.2", "0.0.0.0"])),
        _ => {}
    }
    json!([port])
}

/// A node label, and the values that it can have.
fn node_label<'a>(dice: &mut Dice, supply: &'a Supply) -> (&'static str, Vec<&'a str>) {
    match dice.within(0..=10) {
        0..=2 => (ZONE, supply.zones.clone()),
        3 | 4 => (CAPACITY_TYPE, vec!["on-demand", "spot"]),
        5 | 6 => ("team", TEAMS.to_vec()),
        7 => (ARCH, supply.values(ARCH)),
        8 => (FAMILY, supply.values(FAMILY)),
        9 => (INSTANCE_TYPE, supply.types.iter().map(|it| text(&it["name"])).collect()),
        _ => (NODE_POOL, supply.pools.iter().map(|it| text(&it["metadata"]["name"])).collect()),
    }
}

fn node_term(dice: &mut Dice, supply: &Supply) -> Value {
    let one = |dice: &mut Dice, _| {
        let (key, values) = node_label(dice, supply);
        match dice.within(0..=11) {
            0..=5 => expression(key, "In", &dice.some(&values)),
            6 | 7 => expression(key, "NotIn", &[dice.pick(&values)]),
            8 => expression(dice.pick(&["team", "tier"]), dice.pick(&["Exists", "DoesNotExist"]), &[]),
            9 => expression("tier", dice.pick(&["Gt", "Lt"]), &["2"]),
            _ => expression(CORES, dice.pick(&["Gt", "Lt"]), &[dice.pick(&["4", "7"])]),
        }
    };
    let most = dice.pick(&[1, 1, 2]);
    json!({"matchExpressions": dice.several(1..=most, one)})
}

/// Adds a node selector, required node affinity and tolerations.
pub fn choose_nodes(dice: &mut Dice, supply: &Supply, spec: &mut Value) {
    if dice.rule(0.15) {
        let (key, values) = node_label(dice, supply);
        spec["nodeSelector"] = json!({key: dice.pick(&values)});
    }
    if dice.rule(0.2) {
        let terms = dice.several(1..=2, |dice, _| node_term(dice, supply));
        spec["affinity"]["nodeAffinity"][REQUIRED] = json!({"nodeSelectorTerms": terms});
    }
    if dice.chance(0.4) {
        let by_value = json!({"key": "dedicated", "value": dice.pick(&TEAMS)});
        let by_key = json!({"key": "dedicated", "operator": "Exists"});
        let by_effect = json!({"operator": "Exists", "effect": "NoSchedule"});
        spec["tolerations"] = json!([dice.pick(&[by_value, by_key.clone(), by_key, by_effect])]);
    }
}

/// Adds preferences, spread, affinity and anti-affinity to the spec of the `index`th app.
pub fn choose_neighbours(dice: &mut Dice, supply: &Supply, spec: &mut Value, labels: &Value, index: usize) {
    if dice.rule(0.12) {
        let prefer =
            |dice: &mut Dice, _| json!({"weight": dice.pick(&[10, 50]), "preference": node_term(dice, supply)});
        spec["affinity"]["nodeAffinity"][PREFERRED] = json!(dice.several(1..=2, prefer));
    }
    let (first, second) = (topology_key(dice), topology_key(dice));
    if dice.rule(0.3) {
        for key in [first].into_iter().chain((second != first && dice.chance(0.4)).then_some(second)) {
            push(&mut spec["topologySpreadConstraints"], spread(dice, key, labels, index));
        }
    }
    for (side, often) in [("podAffinity", 0.06), ("podAntiAffinity", 0.12)] {
        if dice.rule(often) {
            spec["affinity"][side][REQUIRED] = json!([pod_term(dice, labels, index)]);
        }
        if dice.rule(often / 1.5) {
            let prefer = json!({"weight": 50, "podAffinityTerm": pod_term(dice, labels, index)});
            spec["affinity"][side][PREFERRED] = json!([prefer]);
        }
    }
}

fn topology_key(dice: &mut Dice) -> &'static str {
    if dice.chance(0.85) { dice.pick(&[ZONE, HOSTNAME]) } else { dice.pick(&[CAPACITY_TYPE, ARCH, "team"]) }
}

/// The app itself, its group, or an app before it.
fn selector(dice: &mut Dice, labels: &Value, index: usize) -> Value {
    match dice.within(0..=9) {
        0 | 1 => json!({"matchLabels": {"group": labels["group"]}}),
        2 | 3 => json!({"matchExpressions": [expression("app", "In", &[&format!("app{}", dice.within(0..=index))])]}),
        _ => json!({"matchLabels": {"app": labels["app"]}}),
    }
}

fn spread(dice: &mut Dice, key: &str, labels: &Value, index: usize) -> Value {
    let hard = dice.chance(0.7);
    let mut spread = json!({
        "topologyKey": key, "maxSkew": dice.pick(&[1, 1, 2]), "labelSelector": selector(dice, labels, index),
        "whenUnsatisfiable": if hard { "DoNotSchedule" } else { "ScheduleAnyway" },
    });
    let extras = [("nodeAffinityPolicy", json!("Ignore")), ("nodeTaintsPolicy", json!("Honor"))];
    for (field, value) in extras.into_iter().chain(hard.then(|| ("minDomains", json!(dice.within(2..=3))))) {
        if dice.rule(0.1) {
            spread[field] = value;
        }
    }
    spread
}

fn pod_term(dice: &mut Dice, labels: &Value, index: usize) -> Value {
    let mut term = json!({"topologyKey": topology_key(dice), "labelSelector": selector(dice, labels, index)});
    match dice.within(0..=11) {
        0 => term["namespaces"] = json!(["default", "shop"]),
        1 => term["namespaceSelector"] = dice.pick(&[json!({}), json!({"matchLabels": {"stage": "live"}})]),
        _ => {}
    }
    term
}
