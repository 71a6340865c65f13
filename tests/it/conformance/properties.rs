//! What holds of every `aware` result on random clusters. These need neither Go nor Kubernetes.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::random::{NODE_POOL, Trial, items, milli, seeds, text};

/// The files of the trials that break a property. `SHRINK=1` cuts them down first.
fn breaking(name: &str, command: &str, holds: impl Fn(&Trial) -> Result<bool, String>) -> Vec<String> {
    let broken = seeds(60).map(|seed| (seed, Trial::roll(command, seed))).filter(|(_, trial)| holds(trial) != Ok(true));
    let keep = |(seed, trial): (u64, Trial)| {
        let answer = holds(&trial);
        let trial = trial.shrink_if_asked(|smaller| holds(smaller) == answer);
        format!("{} {}", trial.keep(&format!("{name}-{seed}"), &[]).display(), answer.err().unwrap_or_default())
    };
    broken.map(keep).collect()
}

#[track_caller]
fn always(name: &str, command: &str, holds: impl Fn(&Trial) -> Result<bool, String>) {
    let broken = breaking(name, command, holds);
    assert!(broken.is_empty(), "{broken:#?}");
}

fn of_kind<'a>(trial: &'a Trial, kinds: &'a [&str]) -> impl Iterator<Item = &'a Value> {
    trial.items.iter().filter(|object| kinds.contains(&text(&object["kind"])))
}

/// The pods in one of a result's lists, daemons' aside.
fn pods<'a>(result: &'a Value, list: &str) -> Vec<&'a str> {
    items(&result[list]).iter().map(|it| text(&it["pod"])).filter(|pod| !pod.contains("/agent")).collect()
}

/// Whether each pool that gets a node stays within its limits.
fn keeps_limits(trial: &Trial, plan: &Value) -> bool {
    of_kind(trial, &["NodePool"]).all(|pool| {
        let name = &pool["metadata"]["name"];
        let stays = |node: &&Value| {
            node["metadata"]["labels"][NODE_POOL] == *name && node["metadata"]["deletionTimestamp"].is_null()
        };
        let new = items(&plan["newNodes"]).iter().filter(|node| node["nodePool"] == *name).collect_vec();
        let all = of_kind(trial, &["Node"]).filter(stays).map(|node| &node["status"]).chain(new.clone()).collect_vec();
        let within = |(resource, limit): (&String, &Value)| {
            let charge =
                |node: &&Value| if resource == "nodes" { milli(&json!(1)) } else { milli(&node["capacity"][resource]) };
            all.iter().map(charge).sum::<i128>() <= milli(limit)
        };
        new.is_empty() || pool["spec"]["limits"].as_object().into_iter().flatten().all(within)
    })
}

#[test]
fn every_pod_that_waits_is_accounted_for_once() {
    always("accounts", "plan", |trial| {
        let path = |it: &Value| format!("{}/{}", text(&it["metadata"]["namespace"]), text(&it["metadata"]["name"]));
        let (waiting, running): (Vec<_>, Vec<_>) =
            of_kind(trial, &["Pod"]).partition(|pod| pod["spec"]["nodeName"].is_null());
        let replicas = of_kind(trial, &["Deployment", "StatefulSet", "CloneSet"]).flat_map(|it| {
            (0..it["spec"]["replicas"].as_u64().unwrap()).map(move |ordinal| format!("{}-{ordinal}", path(it)))
        });
        let waiting: BTreeSet<String> = waiting.into_iter().map(path).chain(replicas).collect();
        let drains = |pod: &&Value| {
            of_kind(trial, &["Node"]).any(|it| {
                it["metadata"]["name"] == pod["spec"]["nodeName"] && it["metadata"]["deletionTimestamp"].is_string()
            })
        };
        let drained = running.into_iter().filter(drains).map(path).collect_vec();
        let plan = trial.ask("aware")?;
        let listed = [pods(&plan, "placements"), pods(&plan, "unschedulable")].concat();
        let not_drained: BTreeSet<String> =
            listed.iter().map(|it| it.to_string()).filter(|it| !drained.contains(it)).collect();
        Ok(listed.iter().all_unique() && not_drained == waiting)
    });
}

#[test]
fn new_nodes_hold_their_pods_and_keep_within_limits() {
    always("holds", "plan", |trial| {
        let plan = trial.ask("aware")?;
        let sound = |node: &Value| {
            let mut requested = node["requested"].as_object().into_iter().flatten();
            requested.all(|(resource, amount)| milli(amount) <= milli(&node["allocatable"][resource]))
                && items(&plan["overcommitted"]).iter().all(|it| it["node"] != node["name"])
                && items(&plan["placements"]).iter().any(|it| it["node"] == node["name"])
        };
        Ok(items(&plan["newNodes"]).iter().all(sound)
            && items(&plan["violations"]).is_empty()
            && keeps_limits(trial, &plan))
    });
}

#[test]
fn a_saved_result_leaves_nothing_to_do() {
    for command in Trial::commands() {
        always(&format!("saved-{command}"), command, |trial| {
            let folder = tempfile::tempdir().unwrap();
            let file = folder.path().join("after.json");
            trial.print(&["--save", file.to_str().unwrap()])?;
            let saved: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
            let again = Trial { args: trial.args.clone(), items: items(&saved["items"]).to_vec() }.ask("aware")?;
            Ok(["newNodes", "placements", "actions"].iter().all(|list| items(&again[list]).is_empty()))
        });
    }
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    for command in Trial::commands() {
        always(&format!("repeats-{command}"), command, |trial| Ok(trial.print(&[])? == trial.print(&[])?));
    }
}

/// Both planners are greedy, so now and then `stock`'s choices leave room for a pod that `aware`'s do not.
#[test]
fn aware_seldom_places_fewer_pods_than_a_stock_plan_that_holds() {
    let fewer = breaking("fewer", "plan", |trial| {
        let (aware, stock) = (trial.ask("aware")?, trial.ask("stock")?);
        let holds = ["violations", "overcommitted"].iter().all(|it| items(&stock[it]).is_empty())
            && keeps_limits(trial, &stock);
        Ok(!holds || pods(&aware, "unschedulable").len() <= pods(&stock, "unschedulable").len())
    });
    println!("{fewer:#?}");
    assert!(50 * fewer.len() <= seeds(60).count(), "{fewer:#?}");
}
