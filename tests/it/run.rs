//! The simulation, against arithmetic on small clusters.
//!
//! A pod that needs a node waits 1 s for the batch and 60 s for the node. It is ready 10 s later, and takes 30 s to go.

use nodecast::{
    Cluster, Settings,
    analyse::consolidate,
    api::Totals,
    input::{Loader, Objects},
    settings::Planner,
    simulate::{Run, Sweep},
};

use serde_json::{Value, json};

use crate::support::{objects, random, shapes::Shape};

/// Types of 2, 4 and 8 cores at 5 cents a core in zones a and b, and at 2 cents as spot.
pub fn catalog() -> String {
    let types = [2, 4, 8].map(|cpu| {
        let offering =
            |zone, bought, cents| format!("{{zone: {zone}, capacityType: {bought}, price: 0.{:02}}}", cpu * cents);
        let offerings =
            ["a", "b"].map(|zone| format!("{}, {}", offering(zone, "on-demand", 5), offering(zone, "spot", 2)));
        format!(
            "{{name: c{cpu}, capacity: {{cpu: {cpu}, memory: 32Gi, pods: 30}}, offerings: [{}]}}",
            offerings.join(", ")
        )
    });
    let class = "kind: StorageClass, metadata: {name: disk}, provisioner: ebs.csi.aws.com, volumeBindingMode: WaitForFirstConsumer";
    format!(
        "---\n{{apiVersion: nodecast/v1, kind: InstanceCatalog, metadata: {{name: tiny}}, instanceTypes: [{}]}}\n\
         ---\n{{apiVersion: storage.k8s.io/v1, {class}}}\n",
        types.join(", ")
    )
}

/// A NodePool of some types, bought one way, with more fields of its template and of its spec.
pub fn pool_of(types: &str, bought: &str, template: &str, spec: &str) -> String {
    format!(
        "{{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {{name: default}}, spec: {{template: {{spec: {{requirements: [\
         {{key: karpenter.sh/capacity-type, operator: In, values: [{bought}]}}, \
         {{key: node.kubernetes.io/instance-type, operator: In, values: [{types}]}}], {template}}}}}, {spec}}}}}"
    )
}

pub fn pool(types: &str, spec: &str) -> String {
    pool_of(types, "on-demand", "", spec)
}

/// A workload called `name` whose pods ask for `cpu`, with more fields of its spec and of its pods' spec.
pub fn workload(kind: &str, name: &str, cpu: &str, spec: &str, pod: &str) -> String {
    let (group, kind) = kind.strip_prefix("Kruise").map_or(("apps/v1", kind), |kind| ("apps.kruise.io/v1alpha1", kind));
    let group = if kind == "Job" { "batch/v1" } else { group };
    format!(
        "{{apiVersion: {group}, kind: {kind}, metadata: {{name: {name}}}, spec: {{selector: {{matchLabels: {{app: {name}}}}}, \
         template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{containers: [{{name: app, resources: {{requests: {{cpu: {cpu}}}}}}}], \
         {pod}}}}}, {spec}}}}}"
    )
}

pub fn web(replicas: u32, cpu: &str) -> String {
    workload("Deployment", "web", cpu, &format!("replicas: {replicas}"), "")
}

const CLAIMS: &str = "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk, \
                      accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]";
const ANYWHERE: &str = "tolerations: [{operator: Exists}]";
const NEVER: &str = "disruption: {consolidateAfter: Never}";

fn budget(kind: &str, most: u32) -> String {
    let group = if kind == "PodDisruptionBudget" { "policy/v1" } else { "policy.kruise.io/v1alpha1" };
    let spec = format!("{{maxUnavailable: {most}, selector: {{matchLabels: {{app: web}}}}}}");
    format!("{{apiVersion: {group}, kind: {kind}, metadata: {{name: web}}, spec: {spec}}}")
}

fn priority(name: &str, value: i32) -> String {
    format!("{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: {name}}}, value: {value}}}")
}

/// The text of a file with the catalog, some documents and a Scenario with these fields.
pub fn file(documents: &[String], scenario: &str) -> String {
    let header = "apiVersion: nodecast/v1, kind: Scenario, metadata: {name: test}";
    format!("{}---\n{}\n---\n{{{header}, {scenario}}}\n", catalog(), documents.join("\n---\n"))
}

fn sweep(objects: &Objects) -> Sweep {
    Sweep::of(objects, "default", &|_| Ok(Settings::default())).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs a scenario, whose expectations must hold.
#[track_caller]
fn holds(documents: &[String], scenario: &str) -> Run {
    let runs = sweep(&objects(&file(documents, scenario))).run(None).unwrap_or_else(|error| panic!("{error}"));
    for run in &runs.scenarios {
        let story = run.detail.iter().flat_map(|it| &it.decisions).take(40).map(|it| format!("\n{it:?}"));
        assert!(run.passed, "{}: {:?}{}", run.title(), run.failures, story.collect::<String>());
    }
    runs.scenarios[0].clone()
}

/// When decisions of one kind were made.
fn times(run: &Run, kind: &str) -> Vec<i64> {
    run.detail.iter().flat_map(|it| &it.decisions).filter(|it| it.kind == kind).map(|it| it.at).collect()
}

/// What nodes cost, given each one's hourly price and seconds of life.
fn cost(nodes: &[(f64, u32)]) -> f64 {
    (nodes.iter().map(|(price, seconds)| price * f64::from(*seconds) / 3600.0).sum::<f64>() * 1e6).round() / 1e6
}

#[test]
fn a_node_is_billed_from_its_launch_and_its_pods_wait_for_it() {
    let run = holds(
        &[pool("c2, c4", ""), web(3, "1")],
        "duration: 1h, expect: {final: {nodes: 1, hourlyCost: 0.2, runningPods: 3}}",
    );
    let total_cost = cost(&[(0.2, 3599)]);
    let waits =
        Totals { pending_pod_seconds: 3 * 61, longest_pending_seconds: 61, peak_pending_pods: 3, ..Totals::default() };
    assert_eq!(run.totals, Totals { total_cost, billed_cost: total_cost, launches: 1, peak_nodes: 1, ..waits });
    holds(
        &[pool("c4", ""), web(3, "1")],
        "duration: 1h, settings: {nodeStartup: 5m}, expect: {pendingPodSeconds: 903}",
    );
}

#[test]
fn an_empty_node_goes_after_consolidate_after_validation_and_a_drain() {
    let documents = [pool("c2", "disruption: {consolidateAfter: 10m}"), web(1, "2")];
    let run = holds(&documents, "duration: 2h, events: [{at: 1h, scale: {workload: Deployment/web, replicas: 0}}]");
    // The poll after 4200 s is at 4210. Validation takes 15 s, and the shortest drain 5.
    assert_eq!((times(&run, "Empty"), run.totals.total_cost), (vec![4225], cost(&[(0.1, 4229)])));
}

#[test]
fn a_replacement_starts_before_the_old_node_drains() {
    let events = "duration: 2h, events: [{at: 1h, scale: {workload: Deployment/web, replicas: 1}}]";
    let run = holds(
        &[pool("c2, c8", ""), web(4, "2")],
        &format!("{events}, expect: {{evictions: 1, pendingPodSeconds: 244}}"),
    );
    // Found at 3610, launched at 3625, started at 3685, and the evicted pod is gone at 3715.
    assert_eq!(run.totals.total_cost, cost(&[(0.4, 3714), (0.1, 7200 - 3625)]));
}

#[test]
fn pods_that_keep_coming_hold_a_batch_open_for_ten_seconds_at_most() {
    let events = (0..14).map(|at| format!("{{at: {at}s, scale: {{workload: Deployment/web, replicas: {}}}}}", at + 1));
    let scenario = format!("duration: 1m, events: [{}]", events.collect::<Vec<_>>().join(", "));
    let mut launches = times(&holds(&[pool("c2", ""), web(0, "1")], &scenario), "Launched");
    launches.dedup();
    assert_eq!(launches, [10, 14]);
}

#[test]
fn a_drain_keeps_to_both_kinds_of_budget() {
    for (kind, planner) in
        [("PodDisruptionBudget", "aware"), ("PodUnavailableBudget", "aware"), ("PodUnavailableBudget", "stock")]
    {
        // One goes at once. Its successor runs at 661 and is ready at 671, and then one goes every 10 s.
        let scenario = format!(
            "planner: {planner}, duration: 1h, expect: {{evictions: 4, podsLost: 0}}, events: [{{at: 10m, delete: Node/new00001}}, \
             {{at: 670s, expect: {{evictions: 1}}}}, {{at: 682s, expect: {{evictions: 3}}}}]"
        );
        holds(&[pool("c4", NEVER), web(4, "1"), budget(kind, 1)], &scenario);
    }
}

#[test]
fn a_blocked_drain_ends_only_with_a_termination_grace_period() {
    for (template, nodes) in
        [("", "nodes: 1}, removals: 0"), ("terminationGracePeriod: 10m", "nodes: 1}, removals: 1, evictions: 1")]
    {
        let pool = pool_of("c2", "on-demand", &format!("expireAfter: 1h, {template}"), "");
        let run = holds(
            &[pool, web(1, "1"), budget("PodDisruptionBudget", 0)],
            &format!("duration: 90m, expect: {{final: {{{nodes}}}"),
        );
        assert_eq!(times(&run, "Expired"), [3601]);
    }
}

#[test]
fn a_timed_protection_runs_out() {
    let protected = web(1, "2").replace("{labels:", "{annotations: {karpenter.sh/do-not-disrupt: 30m}, labels:");
    let other = workload("Deployment", "other", "6", "replicas: 1", "");
    let run =
        holds(&[pool("c2, c8", ""), protected, other], "duration: 1h, events: [{at: 5m, delete: Deployment/other}]");
    assert_eq!(times(&run, "Underutilized"), [1885]);
}

#[test]
fn a_budget_schedule_holds_nodes_until_its_window_ends() {
    let pool = pool("c2", "disruption: {budgets: [{nodes: '0', schedule: '0 0 * * *', duration: 2h}]}");
    let scenario =
        "start: 2027-01-04T00:00:00Z, duration: 3h, events: [{at: 1h, scale: {workload: Deployment/web, replicas: 0}}]";
    assert_eq!(times(&holds(&[pool, web(1, "2")], scenario), "Empty"), [7215]);
}

#[test]
fn a_changed_pool_drifts_its_nodes_once() {
    let changed = pool("c4", "disruption: {consolidateAfter: Never, budgets: [{nodes: '1'}]}")
        .replace("template: {", "template: {metadata: {labels: {v: two}}, ");
    let scenario = format!(
        "duration: 2h, events: [{{at: 30m, apply: {changed}}}, {{at: 30m, expect: {{driftedNodes: 2}}}}, {{at: 1h, apply: {}}}], \
         expect: {{launches: 4, evictions: 2, peakNodes: 3, final: {{driftedNodes: 0}}}}",
        priority("unrelated", 1)
    );
    holds(&[pool("c4", NEVER), web(2, "4")], &scenario);
}

#[test]
fn rollouts_keep_to_their_strategy() {
    let rows = [
        ("rollingUpdate: {maxSurge: 1, maxUnavailable: 0}", "runningPods: 5, outdatedPods: 4", "outdatedPods: 2"),
        ("rollingUpdate: {maxSurge: 0, maxUnavailable: 2}", "runningPods: 4, outdatedPods: 2", "outdatedPods: 0"),
        ("type: Recreate", "runningPods: 0, pendingPods: 0", "runningPods: 0"),
    ];
    for (strategy, at_once, later) in rows {
        let web = |cpu| workload("Deployment", "web", cpu, &format!("replicas: 4, strategy: {{{strategy}}}"), "");
        for event in ["restart: {workload: Deployment/web}".to_owned(), format!("apply: {}", web("200m"))] {
            let scenario = format!(
                "duration: 1h, events: [{{at: 10m, {event}}}, {{at: 601s, expect: {{{at_once}}}}}, {{at: 621s, expect: {{{later}}}}}], \
                 expect: {{evictions: 0, launches: 1, final: {{runningPods: 4, outdatedPods: 0}}}}"
            );
            holds(&[pool("c2", NEVER), web("100m")], &scenario);
        }
    }
}

#[test]
fn an_apply_keeps_the_scale_unless_it_names_replicas() {
    for (spec, pods) in [("", 5), ("replicas: 2", 2)] {
        let scenario = format!(
            "duration: 1h, expect: {{final: {{runningPods: {pods}}}}}, events: [{{at: 5m, scale: {{workload: Deployment/web, replicas: 5}}}}, \
             {{at: 10m, apply: {}}}]",
            workload("Deployment", "web", "100m", spec, "")
        );
        holds(&[pool("c2", ""), web(2, "100m")], &scenario);
    }
}

#[test]
fn ordered_ready_starts_one_pod_at_a_time() {
    for (policy, by_then) in [("OrderedReady", 2), ("Parallel", 3)] {
        let set = workload("StatefulSet", "db", "2", &format!("replicas: 3, podManagementPolicy: {policy}"), "");
        let scenario = format!(
            "duration: 1h, events: [{{at: 202s, expect: {{runningPods: {by_then}}}}}, {{at: 203s, expect: {{runningPods: 3}}}}]"
        );
        holds(&[pool("c2", ""), set], &scenario);
    }
}

#[test]
fn claims_follow_their_retention_policy() {
    let (scale, delete) = ("scale: {workload: StatefulSet/db, replicas: 1}", "delete: StatefulSet/db");
    let rows = [
        ("", scale, 3, 2),
        ("whenScaled: Delete", scale, 1, 0),
        ("", delete, 3, 3),
        ("whenDeleted: Delete", delete, 0, 0),
    ];
    for (policy, event, claims, orphaned) in rows {
        let set = workload(
            "StatefulSet",
            "db",
            "100m",
            &format!("replicas: 3, persistentVolumeClaimRetentionPolicy: {{{policy}}}, {CLAIMS}"),
            "",
        );
        let scenario = format!(
            "duration: 1h, events: [{{at: 10m, {event}}}], expect: {{final: {{claims: {claims}, orphanedClaims: {orphaned}}}}}"
        );
        holds(&[pool("c2", ""), set], &scenario);
    }
}

#[test]
fn each_node_gets_a_daemon_pod_and_its_claim() {
    for (policy, left) in [("Delete", 1), ("Retain", 3)] {
        let daemon = workload(
            "KruiseDaemonSet",
            "cache",
            "500m",
            &format!("persistentVolumeClaimRetentionPolicy: {{whenScaled: {policy}}}, {CLAIMS}"),
            ANYWHERE,
        );
        let scenario = format!(
            "duration: 1h, expect: {{final: {{nodes: 1, claims: {left}}}}}, events: [{{at: 5m, restart: {{workload: DaemonSet/cache}}}}, \
             {{at: 6m, apply: {}}}, {{at: 9m, expect: {{claims: 3, orphanedClaims: 0, outdatedPods: 0}}}}, \
             {{at: 10m, scale: {{workload: Deployment/web, replicas: 1}}}}]",
            priority("unrelated", 1)
        );
        holds(&[pool("c2", ""), daemon, web(3, "1")], &scenario);
    }
}

#[test]
fn jobs_run_to_their_completions() {
    let job = workload("Job", "work", "1", "completions: 5, parallelism: 2", "");
    // Three rounds of ten minutes, from second 61.
    let scenario = "duration: 1h, events: [{at: 1860s, expect: {completions: 4}}, {at: 1862s, expect: {completions: 5}}], \
                    expect: {completions: 5, final: {nodes: 0}}";
    holds(&[pool("c2", ""), job], scenario);
}

#[test]
fn cron_jobs_keep_their_schedule_and_concurrency_policy() {
    for (policy, completions) in [("Allow", 4), ("Forbid", 2), ("Replace", 0)] {
        let template = "{metadata: {annotations: {nodecast/duration: 90m}}, spec: {containers: [{name: app}]}}";
        let cron = format!(
            "{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: hourly}}, spec: {{schedule: '@hourly', \
             concurrencyPolicy: {policy}, jobTemplate: {{spec: {{template: {template}}}}}}}}}"
        );
        holds(
            &[pool("c2", ""), cron],
            &format!("start: 2027-01-04T00:00:00Z, duration: 5h, expect: {{completions: {completions}}}"),
        );
    }
}

#[test]
fn stock_launches_again_and_again_for_a_pod_that_a_kruise_daemon_crowds_out() {
    let documents = [pool("c2, c4", NEVER), workload("KruiseDaemonSet", "agent", "500m", "", ANYWHERE), web(1, "2")];
    // A node every 61 s.
    holds(&documents, "planner: stock, duration: 10m, expect: {launches: 10, pendingPodSeconds: 600}");
    holds(&documents, "planner: aware, duration: 10m, expect: {launches: 1, pendingPodSeconds: 61}");
}

#[test]
fn a_new_daemon_preempts_or_is_stuck_by_its_priority() {
    for (class, outcome) in [
        ("", "preemptions: 0, final: {stuckDaemons: 1, nodes: 1"),
        ("high", "preemptions: 1, final: {stuckDaemons: 0, nodes: 2"),
    ] {
        let daemon = workload("DaemonSet", "agent", "500m", "", &format!("priorityClassName: '{class}'"));
        let scenario =
            format!("duration: 1h, events: [{{at: 10m, apply: {daemon}}}], expect: {{{outcome}, runningPods: 2}}}}");
        holds(&[pool("c2", NEVER), priority("high", 100), web(2, "1")], &scenario);
    }
}

#[test]
fn placeholders_give_way_at_once_and_wait_for_the_new_node() {
    let spare =
        workload("Deployment", "spare", "2", "replicas: 1", "priorityClassName: low, terminationGracePeriodSeconds: 0");
    let scenario = "duration: 1h, events: [{at: 10m, scale: {workload: Deployment/web, replicas: 1}}], \
                    expect: {preemptions: 1, pendingPodSeconds: 122, final: {nodes: 2}}";
    let run = holds(&[pool("c2", ""), priority("low", -10), spare, web(0, "2")], scenario);
    assert!(run.detail.unwrap().decisions.last().unwrap().detail.ends_with("of Deployment/default/spare"));
}

#[test]
fn pods_land_by_the_schedulers_scores_and_not_on_the_first_node_that_fits() {
    let node = |name: &str| {
        let labels = format!("{{kubernetes.io/hostname: {name}, rack: {name}}}");
        format!(
            "{{apiVersion: v1, kind: Node, metadata: {{name: {name}, labels: {labels}}}, status: {{allocatable: {{cpu: 8, memory: 8Gi, pods: 9}}}}}}"
        )
    };
    let wish = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: \
                {matchExpressions: [{key: rack, operator: In, values: [two]}]}}]}}";
    for (pod, expected) in [("", [2000, 2000]), (wish, [0, 4000])] {
        let run =
            holds(&[node("one"), node("two"), workload("Deployment", "web", "1", "replicas: 4", pod)], "duration: 1m");
        assert_eq!(run.detail.unwrap().nodes.iter().map(|it| it.cpu[3]).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn an_outage_moves_what_can_move_and_strands_what_has_a_volume() {
    let db = workload("StatefulSet", "db", "1", &format!("replicas: 1, {CLAIMS}"), "");
    let scenario = "duration: 2h, events: [{at: 1h, zoneOutage: {zone: a, for: 30m}}, {at: 3662s, expect: {pendingPods: 1, runningPods: 1}}], \
                    expect: {podsLost: 2, evictions: 0, longestPendingSeconds: 1870, final: {pendingPods: 0}}";
    holds(&[pool("c2", NEVER), db, web(1, "1")], scenario);
}

#[test]
fn the_market_decides_what_is_launched_and_billed() {
    let documents = [pool("c2, c4", ""), web(1, "2")];
    let sold_out = holds(
        &documents,
        "duration: 2h, events: [{at: 0s, soldOut: {instanceType: c2, for: 1h}}], expect: {final: {hourlyCost: 0.1}}",
    );
    assert_eq!(times(&sold_out, "Underutilized"), [3625]);
    let dearer = holds(&documents, "duration: 3h, events: [{at: 1h, priceChange: {factor: 3, for: 1h}}]");
    assert_eq!(dearer.totals.total_cost, cost(&[(0.1, 7199), (0.3, 3600)]));
}

#[test]
fn a_spot_node_has_two_minutes_whatever_its_budgets_say() {
    let documents = [pool_of("c2", "spot", "", ""), web(2, "1"), budget("PodDisruptionBudget", 0)];
    let scenario = "duration: 1h, events: [{at: 10m, spotInterruptions: {percent: 100}}, {at: 719s, expect: {podsLost: 0}}], \
                    expect: {interruptions: 1, podsLost: 2, final: {runningPods: 2}}";
    holds(&documents, scenario);
}

#[test]
fn interruptions_come_at_their_rate_and_follow_the_seed() {
    let scenario = "duration: 50h, seeds: [1, 1, 2], events: [{at: 0s, spotInterruptions: {percentPerHour: 10}}]";
    let runs =
        sweep(&objects(&file(&[pool_of("c2", "spot", "", ""), web(20, "2")], scenario))).run(None).unwrap().scenarios;
    assert_eq!(runs[0].totals, runs[1].totals);
    assert_ne!(runs[0].totals, runs[2].totals);
    // 20 nodes for 50 hours at 10% make 100, with a standard deviation of 10.
    assert!(runs.iter().all(|run| (70..130).contains(&run.totals.interruptions)));
}

#[test]
fn a_load_curve_repeats_and_ends() {
    let at = [("30m", 15), ("1h", 20), ("2h", 10), ("3h", 20), ("210m", 10)];
    let at = at.map(|(time, pods)| format!("{{at: {time}1s, expect: {{runningPods: {pods}}}}}")).join(", ");
    let load = "{at: 0s, load: {workload: 'Deployment/*', curve: [1, 2], period: 2h, step: 30m, for: 210m}}";
    holds(&[pool("c2", ""), web(10, "10m")], &format!("duration: 4h, events: [{load}, {at}]"));
}

#[test]
fn a_quota_refuses_pods_until_it_has_room() {
    let quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: 3}}}".to_owned();
    let scenario = format!(
        "duration: 1h, events: [{{at: 5m, apply: {}}}, {{at: 6m, expect: {{refusedPods: 1}}}}, \
         {{at: 10m, scale: {{workload: Deployment/web, replicas: 1}}}}], expect: {{final: {{refusedPods: 0, runningPods: 3}}}}",
        workload("Deployment", "other", "100m", "replicas: 2", "")
    );
    holds(&[pool("c2", ""), quota, web(2, "100m")], &scenario);
}

#[test]
fn pods_for_fargate_launch_nothing() {
    let serverless = workload("Deployment", "web", "1", "replicas: 2", "schedulerName: fargate-scheduler");
    holds(&[pool("c2", ""), serverless], "duration: 1h, expect: {launches: 0, pendingPodSeconds: 0}");
}

#[test]
fn cheapest_chooses_what_to_launch() {
    // Karpenter packs all five on a c8.
    let scenario = "duration: 1h, variants: [{name: a, expect: {final: {hourlyCost: 0.4}}}, \
                    {name: b, planner: cheapest, expect: {final: {hourlyCost: 0.3}}}]";
    holds(&[pool("c2, c4, c8", NEVER), web(5, "1")], scenario);
}

#[test]
fn a_static_pool_keeps_its_size() {
    let scenario = "duration: 1h, settings: {featureGates: StaticCapacity=true}, events: [{at: 10m, delete: Node/new00001}], \
                    expect: {launches: 3, final: {nodes: 2}}";
    holds(&[pool("c2", "replicas: 2")], scenario);
}

#[test]
fn variants_are_compared_with_the_dearest() {
    let scenario = "duration: 2h, events: [{at: 1h, scale: {workload: Deployment/web, replicas: 1}}], \
                    variants: [{name: eager}, {name: never, nodePools: [{spec: {disruption: {consolidateAfter: Never}}}]}]";
    let runs = sweep(&objects(&file(&[pool("c2, c8", ""), web(4, "2")], scenario))).run(None).unwrap();
    let [eager, never] = &runs.comparisons[0].variants[..] else { panic!("two variants") };
    let saving = cost(&[(0.4, 7199)]) - cost(&[(0.4, 3714), (0.1, 3575)]);
    assert!((eager.evictions_per_dollar_saved.unwrap() - 1.0 / saving).abs() < 1e-5);
    assert_eq!((never.saving, never.evictions_per_dollar_saved), (0.0, None));
}

#[test]
fn without_events_nothing_is_left_to_consolidate() {
    let shapes = [Shape::Running, Shape::Services, Shape::Mixed, Shape::Unique];
    for (shape, planner, seed) in itertools::iproduct!(shapes, [Planner::Aware, Planner::Stock], 0..2) {
        let mut loader = Loader::onto(crate::support::shapes::Recipe { seed, ..shape.of(200) }.objects(), "default");
        loader.load_bytes("quiet", b"{apiVersion: nodecast/v1, kind: Scenario, duration: 12h}").unwrap();
        let settings = Settings { planner, ..Settings::default() };
        let sweep = Sweep::of(&loader.finish().unwrap(), "default", &|_| Ok(settings.clone())).unwrap();
        let (runs, left, now) = sweep.run_and_keep().unwrap();
        let rest = consolidate(&Cluster::new(left, Settings { now, ..settings }).unwrap()).result;
        let case = format!("{shape:?}, {planner:?}, seed {seed}");
        assert_eq!((rest.actions.len(), rest.new_nodes.len()), (0, 0), "{case}");
        assert_eq!(rest.kept.len() as u64, runs.scenarios[0].at_end.nodes, "{case}");
    }
}

/// A random cluster, run with some events. Returns the run and the cluster at its end.
fn random_run(seed: u64, planner: Planner, events: Value) -> (Run, std::sync::Arc<Cluster>) {
    let mut cluster = random::cluster(seed, random::Options::mixed(seed));
    cluster.push(json!({"apiVersion": "nodecast/v1", "kind": "Scenario", "duration": "6h", "events": events}));
    let settings = Settings { planner, seed, ..Settings::default() };
    let sweep = Sweep::of(&random::load(&cluster), "default", &|_| Ok(settings.clone())).unwrap();
    let (mut runs, left, now) = sweep.run_and_keep().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    (runs.scenarios.remove(0), Cluster::new(left, Settings { now, ..settings }).unwrap())
}

#[test]
fn random_clusters_come_to_rest_where_consolidate_does() {
    let restless =
        (0..100).filter(|seed| !consolidate(&random_run(*seed, Planner::Aware, json!([])).1).result.actions.is_empty());
    assert_eq!(restless.collect::<Vec<_>>(), [0u64; 0]);
}

#[test]
fn nodes_add_up_in_random_clusters_whatever_happens() {
    let class = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "spare"}});
    let applies = [30, 70, 620, 3620, 3700].map(|at| json!({"at": format!("{at}s"), "apply": class}));
    let others = [
        json!({"at": "0s", "spotInterruptions": {"percentPerHour": 50}}),
        json!({"at": "10m", "restart": {"workload": "*"}}),
        json!({"at": "20m", "load": {"workload": "*", "swing": 1, "period": "2h", "step": "20m"}}),
        json!({"at": "1h", "soldOut": {"for": "10m"}}),
    ];
    for (seed, planner) in itertools::iproduct!(0..40, [Planner::Aware, Planner::Stock]) {
        let cluster = random::cluster(seed, random::Options::mixed(seed));
        if !cluster.iter().any(|it| it["spec"]["replicas"].is_number() && it["kind"] != "NodePool") {
            continue;
        }
        let (run, left) = random_run(seed, planner, json!([&applies[..], &others[..]].concat()));
        let given = cluster.iter().filter(|it| it["kind"] == "Node").count() as u64;
        let in_flight = cluster.iter().filter(|it| it["kind"] == "NodeClaim").count() as u64;
        let at_start = run.at_end.nodes + run.totals.removals - run.totals.launches;
        assert!((given..=given + in_flight).contains(&at_start), "seed {seed}, {planner:?}");
        let detail = run.detail.unwrap();
        assert_eq!(detail.nodes.len() as u64, run.at_end.nodes, "seed {seed}, {planner:?}");
        assert_eq!(detail.pending.iter().map(|it| it.pods as u64).sum::<u64>(), run.at_end.pending_pods);
        let by_timeline = detail.timeline.iter().map(|point| point.hourly_cost).sum::<f64>() * 6.0 / 288.0;
        assert!(
            (by_timeline - run.totals.total_cost).abs() < 1e-4 && left.objects.nodes.len() as u64 <= run.at_end.nodes
        );
    }
}
