//! What OpenKruise's controllers and webhooks do.

use itertools::Itertools;
use nodecast::workload::{Demand, Role};

use crate::{support::objects, workload_support::*};

fn proxy(cpu: &str) -> String {
    format!("containers: [{}]", container("proxy", cpu))
}

#[test]
fn reserved_ordinals_are_skipped_however_many() {
    let set = |reserved| {
        web(
            KRUISE_BETA,
            "StatefulSet",
            &format!("replicas: 4, ordinals: {{start: 9}}, reserveOrdinals: {reserved}"),
            &app("1"),
        )
    };
    assert_eq!(names(&expand(&[set("[1, 3-4]")]).pods), "web-0 web-2 web-5 web-6");
    assert_eq!(names(&expand(&[set("[5-9, 3-2000000000]")]).pods), "web-0 web-1 web-2 web-2000000001");
    assert!(error(&[set("[1, '3']")]).contains("StatefulSet/default/web: spec.reserveOrdinals[1]"));

    let live = running("web-1", &owned_by(KRUISE_ALPHA, "StatefulSet", "web"), &app("1"));
    assert_eq!(names(&expand(&[set("[1]"), live]).removed), "web-1");
}

#[test]
fn clone_set_claims_are_reused_by_version_and_strategy() {
    let metadata = format!(
        "data-web-x7k2p, labels: {{apps.kruise.io/cloneset-instance-id: x7k2p}}, {}",
        owned_by(KRUISE_ALPHA, "CloneSet", "web")
    );
    let spare = object("v1", "PersistentVolumeClaim", &metadata, "spec: {}");
    let rows = [
        (KRUISE_ALPHA, "", true),
        (KRUISE_ALPHA, "disablePVCReuse: true", false),
        (KRUISE_BETA, "", false),
        (KRUISE_BETA, "enablePVCReuse: true", true),
    ];
    for (version, strategy, reused) in rows {
        let documents = [
            web(version, "CloneSet", &format!("replicas: 2, scaleStrategy: {{{strategy}}}, {DATA}"), &app("1")),
            spare.clone(),
        ];
        let demand = expand(&documents);
        let expected = if reused {
            ("web-0 web-x7k2p", "data-web-0", "")
        } else {
            ("web-0 web-1", "data-web-0 data-web-1", "data-web-0")
        };
        let disposable = pod(&demand, "web-0").disposable_claims.join(" ");
        assert_eq!((&*names(&demand.pods), &*claim_names(&demand), &*disposable), expected, "{version} {strategy}");
        assert_settles(objects(&documents.concat()));
    }
}

#[test]
fn a_clone_set_updates_images_in_place_and_keeps_its_partition() {
    let owner = owned_by(KRUISE_ALPHA, "CloneSet", "web");
    let before = web(KRUISE_ALPHA, "CloneSet", "replicas: 2", &app("1"))
        + &running("a", &owner, &app("1"))
        + &running("b", &owner, &app("1"));
    let new_image = app("1").replace("one", "two");
    let rows = [
        ("type: InPlaceIfPossible", &new_image, "a b"),
        ("type: InPlaceIfPossible", &app("2"), "web-0 web-1"),
        ("type: ReCreate, partition: 99%", &new_image, "a web-0"),
    ];
    for (strategy, spec, pods) in rows {
        let after = web(KRUISE_ALPHA, "CloneSet", &format!("replicas: 2, updateStrategy: {{{strategy}}}"), spec);
        assert_eq!(names(&expand(&[before.clone(), after]).pods), pods, "{strategy}");
    }
}

#[test]
fn an_advanced_daemon_set_is_unseen_and_its_placeholder_never_runs() {
    let never = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: DoesNotExist}]}]}}}";
    let owners = format!(
        "ownerReferences: [{{apiVersion: apps/v1, kind: DaemonSet, name: web}}, {{apiVersion: {KRUISE_ALPHA}, kind: DaemonSet, name: web, controller: true}}]"
    );
    let demand = expand(&[
        web("apps/v1", "DaemonSet", "", &format!("{never}, {}", app("1"))),
        web(KRUISE_BETA, "DaemonSet", DATA, &format!("volumes: [{{name: data}}, {{name: logs}}], {}", app("1"))),
        running("a", &owners, &app("1")),
    ]);
    let [placeholder, advanced] = &demand.daemons[..] else { panic!("two daemons") };
    assert!(!placeholder.runs && placeholder.seen_by_karpenter.is_some());
    assert!(advanced.runs && advanced.seen_by_karpenter.is_none() && !advanced.retains_claims);
    assert_eq!(advanced.claim_name(&advanced.claim_templates[0], "n1"), "data-web-n1");
    assert_eq!(advanced.pod.spec.volumes.iter().map(|volume| &volume.name).join(" "), "logs");
    assert_eq!(demand.pods[0].role, Role::Daemon(Some(1)));
    assert_warns(&demand, "no container mounts data");
}

#[test]
fn daemon_claim_templates_are_checked() {
    let surging = format!("updateStrategy: {{rollingUpdate: {{maxSurge: 1}}}}, {}", DATA.replace("Once", "OncePod"));
    let rows = [
        (DATA.replace("1Gi", "0"), "must be positive"),
        (DATA.replace("ReadWriteOnce", ""), "at least one"),
        (surging, "surge"),
    ];
    for (fields, problem) in rows {
        let message = error(&[web(KRUISE_ALPHA, "DaemonSet", &fields, &app("1"))]);
        assert!(message.contains("spec.volumeClaimTemplates[0]") && message.contains(problem), "{message}");
    }
}

#[test]
fn sidecars_are_injected_in_kruises_order() {
    let rows = [
        ("containers: [{name: b}, {name: a}]", "own b a app"),
        ("containers: [{name: a, podInjectPolicy: AfterAppContainer}]", "own app a"),
        ("initContainers: [{name: z}, {name: b}, {name: y, podInjectPolicy: BeforeAppContainer}]", "y own b z app"),
        ("containers: [{name: app}]", "own app"),
        ("containers: [{name: s, upgradeStrategy: {upgradeType: HotUpgrade}}]", "own s-1 s-2 app"),
        ("containers: [{name: s}], injectionStrategy: {paused: true}", "own app"),
        ("containers: [{name: s}], namespace: other", "own app"),
        (
            "containers: [{name: s}], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}",
            "own s app",
        ),
        ("containers: [{name: s}], namespaceSelector: {matchLabels: {mesh: enabled}}", "own app"),
    ];
    for (fields, expected) in rows {
        let documents =
            [deployment(1, &format!("initContainers: [{{name: own}}], {}", app("1"))), sidecar_set("s", fields)];
        assert_eq!(container_names(&expand(&documents).pods[0].pod.spec), expected, "{fields}");
        assert_settles(objects(&documents.concat()));
    }
}

#[test]
fn only_mounted_sidecar_volumes_are_injected_and_the_pods_own_win() {
    let claim = |name| format!("{{name: {name}, persistentVolumeClaim: {{claimName: of-set}}}}");
    let fields = format!(
        "initContainers: [{{name: i, volumeMounts: [{{name: seed}}]}}], containers: [{{name: c, volumeDevices: [{{name: raw}}], volumeMounts: [{{name: own}}]}}], volumes: [{}]",
        ["seed", "unused", "raw", "own"].map(claim).join(", ")
    );
    let demand =
        expand(&[deployment(1, &format!("volumes: [{{name: own}}], {}", app("1"))), sidecar_set("s", &fields)]);
    let volumes =
        demand.pods[0].pod.spec.volumes.iter().map(|volume| (&*volume.name, volume.persistent_volume_claim.is_some()));
    assert_eq!(volumes.collect_vec(), [("own", false), ("seed", true), ("raw", true)]);
}

#[test]
fn exempt_namespaces_get_no_sidecars() {
    let config = |fields| object("nodecast/v1", "Config", "mine", &format!("kruiseExemptNamespaces: {{{fields}}}"));
    let labelled = object("v1", "Namespace", "team, labels: {control-plane: openkruise}", "spec: {}");
    let rows = [
        ("kube-system", String::new(), "1"),
        ("team", labelled, "1"),
        ("team", config("names: [team]"), "1"),
        ("kube-system", config(""), "3"),
    ];
    for (namespace, others, expected) in rows {
        let workload = deployment(1, &app("1")).replace("name: web", &format!("name: web, namespace: {namespace}"));
        assert_eq!(
            cpu(&expand(&[workload, sidecar_set("s", &proxy("2")), others]).pods[0].pod.spec),
            expected,
            "{namespace}"
        );
    }
}

#[test]
fn a_pinned_revision_or_a_canary_is_injected_instead() {
    let metadata = "s-1, namespace: kruise-system, labels: {kruise.io/sidecarset-name: s, apps.kruise.io/sidecarset-custom-version: v1}";
    let revision = object("apps/v1", "ControllerRevision", metadata, &format!("data: {{spec: {{{}}}}}", proxy("5")));
    let set = |pin: &str, more: &str| {
        sidecar_set(
            "s",
            &format!("{}, injectionStrategy: {{revision: {{{pin}}}}}, updateStrategy: {{{more}}}", proxy("2")),
        )
    };
    let canary = sidecar_set(
        "a, annotations: {apps.kruise.io/sidecarset-canary: 'true', apps.kruise.io/sidecarset-base: s}",
        &proxy("7"),
    );
    let rows = [
        (set("revisionName: s-1", ""), "6"),
        (set("customVersion: v1", ""), "6"),
        (set("customVersion: v0", ""), "3"),
        (set("revisionName: s-1, policy: Partial", ""), "3"),
        (set("revisionName: s-1, policy: Partial", "paused: true"), "6"),
        (set("revisionName: s-1, policy: Partial", "partition: 80%"), "6"),
        (set("", "") + &canary, "8"),
    ];
    for (sets, expected) in rows {
        let demand = expand(&[deployment(1, &app("1")), revision.clone(), sets.clone()]);
        assert_eq!(cpu(&demand.pods[0].pod.spec), expected, "{sets}");
        assert_eq!(demand.warnings.len(), usize::from(sets.contains("v0")));
    }
}

#[test]
fn a_resources_policy_sizes_the_sidecar_by_its_targets() {
    let documents = |policy: &str, expression: &str| {
        let sidecar = format!(
            "containers: [{{name: s, resourcesPolicy: {{{policy} resourcesExpr: {{requests: {{cpu: '{expression}'}}, limits: {{cpu: cpu}}}}}}}}]"
        );
        [
            deployment(1, &format!("containers: [{}, {}]", container("a", "200m"), container("b", "400m"))),
            sidecar_set("s", &sidecar),
        ]
    };
    let rows = [
        ("", "max(cpu*50%, 50m)", "300m"),
        ("targetContainersMode: max,", "max(cpu*50%, 50m)", "200m"),
        ("targetContainersNameRegex: ^a,", "min(cpu, 1) + 2 * 10m", "220m"),
        ("", "-(100m - cpu) / 3 * 3", "498m"),
        ("", "cpu + 0.5", "1100m"),
        ("targetContainersNameRegex: none,", "cpu", "finds no container"),
        ("", "cpu * cpu", "multiplies two quantities"),
        ("", "cpu / 0", "divides by zero"),
        ("", "cpu - 1", "negative"),
    ];
    for (policy, expression, expected) in rows {
        let demand = expand(&documents(policy, expression));
        match demand.pods.first().map(|replica| &replica.pod.spec.containers[0].resources) {
            Some(size) => {
                assert_eq!((size.requests.amount("cpu"), size.limits.is_empty()), (expected.parse().unwrap(), true))
            }
            None => assert!(demand.refused[0].detail.contains(expected), "{}", demand.refused[0].detail),
        }
    }
    for malformed in ["memory", "max(cpu", "cpu cpu", "1Xi", &"(".repeat(256), &"(".repeat(100_000)] {
        assert!(error(&documents("", malformed)).contains("SidecarSet/s: spec.containers[0].resourcesPolicy"));
    }
}

#[test]
fn a_moved_pod_gets_todays_sidecar_sets_and_keeps_other_additions() {
    let spec = format!(
        "containers: [{}, {}, {}]",
        container("proxy", "2"),
        container("app", "1"),
        container("istio-proxy", "100m")
    );
    let metadata =
        format!("annotations: {{kruise.io/sidecarset-injected-list: s}}, {}", owned_by("apps/v1", "Deployment", "web"));
    let cluster = deployment(2, &app("1")) + &running("a", &metadata, &spec) + &sidecar_set("s", &proxy("2"));
    let rows = [
        ("unchanged", String::new(), None, "3100m"),
        ("larger", sidecar_set("s", &proxy("4")), Some("5100m"), "5100m"),
        ("renamed container", sidecar_set("s", &proxy("4").replace("proxy", "envoy")), Some("5100m"), "5100m"),
        (
            "paused",
            sidecar_set("s", &format!("{}, injectionStrategy: {{paused: true}}", proxy("2"))),
            Some("1100m"),
            "1100m",
        ),
        ("another set", sidecar_set("t", &proxy("1").replace("proxy", "logs")), Some("4100m"), "4100m"),
    ];
    for (row, applied, moved, created) in rows {
        let demand = expand(&[cluster.clone(), applied]);
        let old = pod(&demand, "a");
        assert_eq!(
            (cpu(&old.pod.spec), old.successor.as_deref().map(cpu).as_deref()),
            ("3100m".into(), moved),
            "{row}"
        );
        assert_eq!(cpu(&pod(&demand, "web-0").pod.spec), created, "{row}");
    }
}

fn zone_term(zone: &str) -> String {
    format!("{{matchExpressions: [{{key: zone, operator: In, values: [{zone}]}}]}}")
}

/// A UnitedDeployment over the zones a, b and c, with more fields for each subset.
fn united(replicas: u32, kind: &str, subsets: [&str; 3]) -> String {
    let subset = |(zone, fields)| format!("{{{fields} name: {zone}, nodeSelectorTerm: {}}}", zone_term(zone));
    let subsets = ["a", "b", "c"].into_iter().zip(subsets).map(subset).join(", ");
    let spec = format!(
        "spec: {{replicas: {replicas}, template: {{{kind}Template: {{spec: {{{}}}}}}}, topology: {{subsets: [{subsets}]}}}}",
        template(&app("1"))
    );
    object(KRUISE_ALPHA, "UnitedDeployment", "web", &spec)
}

fn zones(demand: &Demand) -> String {
    demand.pods.iter().map(|replica| required_values(&replica.pod.spec)).sorted().join("")
}

#[test]
fn a_united_deployment_divides_its_replicas() {
    let rows = [
        (5, ["", "", ""], "abbcc"),
        (5, ["replicas: 50%,", "", ""], "aaabc"),
        (4, ["replicas: 10%,", "replicas: 1,", ""], "bccc"),
        (6, ["maxReplicas: 2,", "", "minReplicas: 1,"], "aabbbc"),
    ];
    for ((replicas, subsets, expected), kind) in
        rows.into_iter().zip(["deployment", "statefulSet", "advancedStatefulSet", "cloneSet"])
    {
        let document = united(replicas, kind, subsets);
        let demand = expand(std::slice::from_ref(&document));
        assert_eq!(zones(&demand), expected, "{subsets:?}");
        assert_eq!(demand.controllers.iter().map(|each| each.share_of(20)).sum::<u32>(), 20);
        assert_settles(objects(&document));
    }
}

#[test]
fn a_united_deployment_scales_its_existing_children_and_patches_their_pods() {
    let labels = "labels: {apps.kruise.io/subset-name: a}";
    let metadata = format!("web-a-x9z, {labels}, {}", owned_by(KRUISE_ALPHA, "UnitedDeployment", "web"));
    let child = object("apps/v1", "StatefulSet", &metadata, &format!("spec: {{replicas: 1, {}}}", template(&app("1"))));
    let first = running("web-a-x9z-0", &owned_by("apps/v1", "StatefulSet", "web-a-x9z"), &app("1"));
    let patch = "patch: {spec: {containers: [{name: app, resources: {requests: {cpu: 3}}}]}},";
    let demand = expand(&[united(4, "statefulSet", ["", patch, ""]), child, first]);
    assert_eq!(names(&demand.pods), "web-a-x9z-0 web-a-x9z-1 web-b-0 web-c-0");
    assert_eq!(cpu(&pod(&demand, "web-b-0").pod.spec), "3");
    assert!(demand.pods.iter().all(|each| each.owner.as_ref().unwrap().to_string() == "UnitedDeployment/default/web"));
}

fn spread(kind: &str, first: &str, second: &str) -> String {
    let subsets = format!(
        "{{{first} name: a, requiredNodeSelectorTerm: {}}}, {{{second} name: b, requiredNodeSelector: {}}}",
        zone_term("a"),
        zone_term("b")
    );
    let spec = format!("spec: {{targetRef: {{apiVersion: apps/v1, kind: {kind}, name: web}}, subsets: [{subsets}]}}");
    object(KRUISE_ALPHA, "WorkloadSpread", "zones", &spec)
}

#[test]
fn a_workload_spread_fills_its_subsets_in_order() {
    let rows = [
        ("Deployment", "maxReplicas: 2,", "", "aabbb"),
        ("Deployment", "maxReplicas: 50%,", "", "aaabb"),
        ("Deployment", "maxReplicas: 1,", "maxReplicas: 1,", "ab"),
        ("StatefulSet", "maxReplicas: 1,", "", "abbbb"),
    ];
    for (kind, first, second, expected) in rows {
        let documents = [web("apps/v1", kind, "replicas: 5", &app("1")), spread(kind, first, second)];
        let demand = expand(&documents);
        assert_eq!((demand.pods.len(), zones(&demand)), (5, expected.into()), "{kind} {first}");
        assert_settles(objects(&documents.concat()));
    }
}

#[test]
fn a_subsets_labels_can_select_a_sidecar_set() {
    let set = sidecar_set("s", &proxy("2")).replace("app: web", "tier: hot");
    let spread = spread("Deployment", "maxReplicas: 1, patch: {metadata: {labels: {tier: hot}}},", "");
    let demand = expand(&[deployment(2, &app("1")), spread, set]);
    assert_eq!(demand.pods.iter().map(|each| cpu(&each.pod.spec)).join(" "), "3 1");
}

#[test]
fn spread_pods_leave_later_subsets_first_and_are_assigned_afresh() {
    let in_subset = |name, subset| {
        let matched =
            format!(r#"apps.kruise.io/matched-workloadspread: '{{"name":"zones","subset":"{subset}","uid":"x"}}'"#);
        running(name, &format!("annotations: {{{matched}}}, {}", owned_by("apps/v1", "Deployment", "web")), &app("1"))
    };
    let cluster = in_subset("late", "b") + &in_subset("early", "a") + &spread("Deployment", "maxReplicas: 2,", "");
    assert_eq!(names(&expand(&[deployment(1, &app("1")), cluster.clone()]).pods), "early");
    let demand = expand(&[deployment(2, &app("1")), cluster]);
    assert_eq!(required_values(pod(&demand, "late").successor.as_ref().unwrap()), "a");
}

#[test]
fn a_persistent_pod_state_pins_the_next_pod_of_a_name() {
    let state = object(
        KRUISE_ALPHA,
        "PersistentPodState",
        "web",
        "spec: {targetRef: {apiVersion: apps/v1, kind: StatefulSet, name: web}, requiredPersistentTopology: {nodeTopologyKeys: [zone]}}, \
         status: {podStates: {web-1: {nodeTopologyLabels: {zone: b}}}}",
    );
    let set = web("apps/v1", "StatefulSet", "replicas: 3", &app("1"));
    let first =
        node("n1", "zone: a, rack: r1") + &running("web-0", &owned_by("apps/v1", "StatefulSet", "web"), &app("1"));
    let demand = expand(&[set.clone(), state, first.clone()]);
    let zone = |name| pod(&demand, name).pod.spec.node_selector.text("zone");
    assert_eq!(["web-0", "web-1", "web-2"].map(zone), [None, Some("b"), None]);
    assert_eq!(pod(&demand, "web-0").successor.as_ref().unwrap().node_selector.text("zone"), Some("a"));

    let generated = "name: web, annotations: {kruise.io/auto-generate-persistent-pod-state: 'true', kruise.io/preferred-persistent-topology: rack}";
    let demand = expand(&[set.replace("name: web", generated), first]);
    let affinity = pod(&demand, "web-0").successor.as_ref().unwrap().affinity.clone().unwrap();
    assert_eq!(affinity.node_affinity.preferred[0].preference.match_expressions[0].values, ["r1"]);
}

#[test]
fn a_broadcast_job_buys_no_room_and_an_advanced_cron_job_runs_its_job() {
    let pod = format!("template: {{spec: {{{}}}}}", app("2"));
    let broadcast = expand(&[object(KRUISE_BETA, "BroadcastJob", "warm", &format!("spec: {{{pod}}}"))]);
    assert_eq!((broadcast.pods.len(), broadcast.daemons.len()), (0, 0));
    assert_warns(&broadcast, "BroadcastJob/default/warm takes a pod slot and 2 cpu on each node");
    let spec = format!("spec: {{template: {{jobTemplate: {{spec: {{parallelism: 2, {pod}}}}}}}}}");
    assert_eq!(names(&expand(&[object(KRUISE_ALPHA, "AdvancedCronJob", "cron", &spec)]).pods), "cron-0 cron-1");
}
