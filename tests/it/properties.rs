//! What must hold of `consolidate`, `explain` and `diff` on any cluster.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use nodecast::{
    Cluster, Settings,
    analyse::{self, Answer, Consolidation, Explanation, Subject},
    api::{DisruptionReason, Money},
    input::{Loader, Objects, snapshot},
};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::random::{self, NODE_POOL, NOW, Options, seeds, text};

fn settings() -> Settings {
    Settings { now: NOW.parse().unwrap(), ..Settings::default() }
}

fn cluster(objects: Objects) -> Arc<Cluster> {
    Cluster::new(objects, settings()).unwrap()
}

fn consolidate(items: &[Value]) -> Answer<Consolidation> {
    analyse::consolidate(&cluster(random::load(items)))
}

/// Checks running clusters. One that fails is left under `target/tmp` as an input.
fn for_each_cluster(name: &str, adjust: fn(&mut Value, u64), check: impl Fn(&[Value]) -> Result<(), String> + Sync) {
    let fault = |seed: u64| {
        let mut items = random::cluster(seed, Options::mixed_running(seed));
        items.iter_mut().for_each(|item| adjust(item, seed));
        let fault = check(&items).err()?;
        let path = format!("{}/{name}-{seed}.json", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, random::list(&items)).unwrap();
        Some(format!("{path}: {fault}"))
    };
    let faults: Vec<String> = seeds(40).into_par_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{} fail:\n{}", faults.len(), faults.iter().take(8).join("\n"));
}

fn as_it_is(_: &mut Value, _: u64) {}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

fn of_kind<'a>(items: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items.iter().filter(move |item| item["kind"] == kind)
}

fn path(pod: &Value) -> String {
    format!("{}/{}", pod["metadata"]["namespace"].as_str().unwrap_or("default"), text(&pod["metadata"]["name"]))
}

#[test]
fn no_pod_is_lost() {
    for_each_cluster("lost", as_it_is, |items| {
        let result = consolidate(items).result;
        let lasts = |pod: &&Value| {
            pod["metadata"]["deletionTimestamp"].is_null()
                && pod["status"]["phase"] == "Running"
                && pod["metadata"]["ownerReferences"][0]["kind"] != "DaemonSet"
        };
        let running = of_kind(items, "Pod").filter(lasts).map(|pod| (path(pod), text(&pod["spec"]["nodeName"])));
        let mut homes: BTreeMap<String, &str> = running.collect();
        homes.extend(result.placements.iter().map(|it| (it.pod.clone(), it.node.as_str())));
        for it in result.actions.iter().flat_map(|action| &action.moves) {
            let from = homes.insert(it.pod.clone(), &it.to);
            require(from == Some(&it.from), || format!("{} leaves {}, but is on {from:?}", it.pod, it.from))?;
        }
        homes.iter().try_for_each(|(pod, node)| {
            let waits = result.unschedulable.iter().any(|it| it.pod == *pod);
            let evicted_anyway = waits && result.already_deleting.iter().any(|it| it == node);
            require(evicted_anyway || result.kept.iter().any(|it| it.node == node), || {
                format!("{pod} went with {node}")
            })
        })
    });
}

#[test]
fn no_wave_exceeds_a_budget() {
    let budgeted = |item: &mut Value, seed: u64| {
        if item["kind"] == "NodePool" {
            item["spec"]["disruption"]["budgets"] = json!([{"nodes": (1 + seed % 3).to_string()}]);
        }
    };
    for_each_cluster("waves", budgeted, |items| {
        let result = consolidate(items).result;
        let budget = &of_kind(items, "NodePool").next().unwrap()["spec"]["disruption"]["budgets"][0]["nodes"];
        let given = of_kind(items, "Node").map(|it| &it["metadata"]);
        let planned = result.new_nodes.iter().chain(result.actions.iter().flat_map(|action| &action.launch));
        let pools: BTreeMap<&str, &str> = given
            .map(|it| (text(&it["name"]), text(&it["labels"][NODE_POOL])))
            .chain(planned.map(|it| (it.name.as_str(), it.node_pool.as_str())))
            .collect();
        let going = result.actions.iter().flat_map(|it| it.remove.iter().map(|node| (it.wave, pools[node.as_str()])));
        going.counts().into_iter().try_for_each(|(wave, nodes)| {
            require(nodes <= text(budget).parse().unwrap(), || format!("{nodes} nodes go in {wave:?}"))
        })
    });
}

#[test]
fn each_consolidation_step_is_cheaper_and_every_kept_node_has_a_blocker() {
    for_each_cluster("cheaper", as_it_is, |items| {
        let result = consolidate(items).result;
        let mut steps = result.actions.iter().filter(|action| action.reason != DisruptionReason::Drifted);
        steps
            .try_for_each(|it| require(it.hourly_saving > Money::ZERO, || format!("{:?} saves nothing", it.remove)))?;
        require(result.violations.is_empty(), || format!("{:?}", result.violations))?;
        result.kept.iter().try_for_each(|it| require(!it.blockers.is_empty(), || format!("nothing holds {}", it.node)))
    });
}

#[test]
fn consolidating_the_saved_result_changes_nothing() {
    for_each_cluster("again", as_it_is, |items| {
        let (first, folder) = (consolidate(items), tempfile::tempdir().unwrap());
        let file = folder.path().join("settled.json");
        snapshot::save(&first.objects_after(), first.now(), &file).unwrap();
        let mut loader = Loader::onto(Objects::default(), "default");
        loader.load_path(&file).unwrap();
        let again = analyse::consolidate(&cluster(loader.finish().unwrap())).result;
        let acts = again.actions.iter().map(|it| &it.remove).collect_vec();
        require(acts.is_empty(), || format!("{acts:?} go the second time"))?;
        require(again.placements.is_empty(), || format!("{:?} is placed the second time", again.placements[0]))?;
        let costs = [first.result.hourly_cost_after, again.hourly_cost_before, again.hourly_cost_after];
        require(costs.iter().all_equal(), || format!("the costs are {costs:?}"))
    });
}

#[test]
fn a_funnel_ends_at_zero_exactly_for_pending_pods() {
    for_each_cluster("funnel", as_it_is, |items| {
        let cluster = cluster(random::load(items));
        let plan = analyse::plan(&cluster).result;
        let pending = plan.unschedulable.iter().filter(|it| it.owner.as_ref().is_none_or(|it| it.kind != "DaemonSet"));
        let pending = pending.unique_by(|it| &it.owner).map(|it| (&it.pod, true));
        let placed = plan.placements.iter().unique_by(|it| &it.owner).map(|it| (&it.pod, false));
        pending.chain(placed).try_for_each(|(pod, is_pending)| {
            let subject: Subject = format!("pod/{pod}").parse().unwrap();
            let Explanation::Pod(it) = analyse::explain(&cluster, &subject, "default").unwrap().result else {
                unreachable!("a pod was asked about")
            };
            let left: usize = it.funnels.iter().chain(&it.running_nodes).map(|funnel| funnel.left()).sum();
            require((left == 0) == is_pending, || format!("{pod} is {}, with {left} left", it.state))
        })
    });
}

#[test]
fn the_costs_of_a_diff_are_those_of_two_settled_runs() {
    for_each_cluster("diff", as_it_is, |items| {
        let mut change = items.iter().filter(|it| it["spec"]["replicas"].is_u64()).take(2).cloned().collect_vec();
        change.iter_mut().for_each(|it| it["spec"]["replicas"] = (it["spec"]["replicas"].as_u64().unwrap() + 3).into());
        change.extend(of_kind(items, "NodePool").take(1).cloned().update(|pool| {
            pool["spec"]["template"]["metadata"]["labels"]["revision"] = "2".into();
        }));
        let diff = analyse::diff(random::load(items), &random::load(&change), &Objects::default(), settings());
        let diff = diff.unwrap().result;
        let found = [diff.hourly_cost_before, diff.hourly_cost_after];
        let settled = [items, &[items, &change].concat()].map(|items| consolidate(items).result.hourly_cost_after);
        require(found == settled, || format!("diff says {found:?}, consolidate {settled:?}"))
    });
}
