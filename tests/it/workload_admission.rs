//! What admission, quotas and other projects do to pods.

use std::sync::Arc;

use nodecast::{
    Settings,
    settings::Planner,
    workload::{self, Role},
};

use crate::{support::objects, workload_support::*};

fn limit_range(item: &str) -> String {
    object("v1", "LimitRange", "bounds", &format!("spec: {{limits: [{{type: Container, {item}}}]}}"))
}

fn quota(spec: &str) -> String {
    object("v1", "ResourceQuota", "team", &format!("spec: {{{spec}}}"))
}

fn runtime_class() -> String {
    object(
        "node.k8s.io/v1",
        "RuntimeClass",
        "kata",
        "overhead: {podFixed: {cpu: 250m}}, scheduling: {nodeSelector: {vm: metal}}",
    )
}

const BARE: &str = "containers: [{name: app}]";
const LIMITED: &str = "containers: [{name: app, resources: {limits: {cpu: 2}}}]";

#[test]
fn requests_are_defaulted_as_the_api_server_does() {
    let rows = [
        ("from limits", LIMITED.into(), String::new(), "2"),
        ("an explicit zero", LIMITED.replace("limits", "requests: {cpu: 0}, limits"), String::new(), "0"),
        ("defaultRequest", BARE.into(), limit_range("defaultRequest: {cpu: 300m}, default: {cpu: 1}"), "300m"),
        ("a limit before defaultRequest", LIMITED.into(), limit_range("defaultRequest: {cpu: 300m}"), "2"),
        ("only a maximum", BARE.into(), limit_range("max: {cpu: 4}"), "4"),
        ("only a minimum", BARE.into(), limit_range("min: {cpu: 50m}"), "50m"),
        (
            "an injected sidecar",
            BARE.into(),
            limit_range("default: {cpu: 1}") + &sidecar_set("s", "containers: [{name: s}]"),
            "2",
        ),
        ("a pod-level limit", format!("resources: {{limits: {{cpu: 3}}}}, {BARE}"), String::new(), "3"),
        (
            "a pod-level limit over requests",
            format!("resources: {{limits: {{cpu: 3}}}}, {}", app("1")),
            String::new(),
            "1",
        ),
        ("runtime overhead", format!("runtimeClassName: kata, {}", app("1")), runtime_class(), "1250m"),
    ];
    for (row, spec, others, expected) in rows {
        let bare_pod = object("v1", "Pod", "alone, labels: {app: web}", &format!("spec: {{{spec}}}"));
        let documents = [deployment(1, &spec), bare_pod, others];
        let demand = expand(&documents);
        assert_eq!(["web-0", "alone"].map(|name| cpu(&pod(&demand, name).pod.spec)), [expected; 2], "{row}");
        assert_settles(objects(&documents.concat()));
    }
}

#[test]
fn a_refused_pod_says_who_refuses_it() {
    let rows = [
        (app("2"), limit_range("default: {cpu: 1}"), "container app requests 2 cpu, above its limit of 1"),
        (LIMITED.into(), limit_range("max: {cpu: 1}"), "LimitRange/default/bounds: container app may use 2 cpu"),
        (app("10m"), limit_range("min: {cpu: 1}"), "below the minimum of 1"),
        (app("1"), limit_range("default: {cpu: 3}, maxLimitRequestRatio: {cpu: 2}"), "more than 2 times its request"),
        (format!("priorityClassName: gold, {BARE}"), String::new(), "PriorityClass/gold is not in the input"),
        (format!("runtimeClassName: kata, {BARE}"), String::new(), "RuntimeClass/kata is not in the input"),
        (format!("runtimeClassName: kata, nodeSelector: {{vm: any}}, {BARE}"), runtime_class(), "conflicts"),
        (app("1"), quota("hard: {limits.cpu: 9}"), "ResourceQuota/default/team: container app must specify limits.cpu"),
    ];
    for (spec, others, detail) in rows {
        let demand = expand(&[deployment(2, &spec), others]);
        assert_eq!((demand.pods.len(), demand.refused.len()), (0, 2), "{detail}");
        assert!(demand.refused[1].detail.contains(detail), "{}", demand.refused[1].detail);
    }
}

#[test]
fn priority_comes_from_the_class_the_default_or_a_sibling() {
    let class = |name, fields| object("scheduling.k8s.io/v1", "PriorityClass", name, fields);
    let classes = class("gold", "value: 9") + &class("usual", "value: 3, globalDefault: true");
    let sibling = running(
        "a",
        &owned_by("apps/v1", "Deployment", "web"),
        &format!("priorityClassName: lost, priority: 7, {BARE}"),
    );
    let rows = [
        ("gold", &classes, 9),
        ("''", &classes, 3),
        ("system-node-critical", &classes, 2_000_001_000),
        ("lost", &sibling, 7),
    ];
    for (name, others, priority) in rows {
        let demand = expand(&[deployment(2, &format!("priorityClassName: {name}, {BARE}")), others.clone()]);
        assert_eq!(pod(&demand, "web-0").pod.spec.priority, Some(priority), "{name}");
    }
}

#[test]
fn existing_pods_are_shared_and_only_hand_written_ones_get_defaults() {
    let on_host =
        "hostNetwork: true, containers: [{name: app, ports: [{containerPort: 80}], resources: {limits: {cpu: 2}}}]";
    let cluster = objects(
        &[
            running("stored", "uid: x", &format!("priority: 0, {BARE}")),
            running("written", "uid: y", on_host),
            limit_range("default: {cpu: 1}"),
            sidecar_set("s", "containers: [{name: s}]"),
        ]
        .concat(),
    );
    let demand = workload::expand(&cluster, &Settings::default()).unwrap();
    assert!(Arc::ptr_eq(&pod(&demand, "stored").pod, cluster.pods.get("default", "stored").unwrap()));
    let written = &pod(&demand, "written").pod.spec;
    assert_eq!(
        (container_names(written), cpu(written), written.containers[0].ports[0].host_port),
        ("app".into(), "2".into(), 80)
    );
}

#[test]
fn label_keys_take_the_revision_of_the_running_pods() {
    let spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [pod-template-hash, absent]}]";
    let spec = |size| format!("{spread}, {}", app(size));
    let old = running("a", &owned_by("apps/v1", "Deployment", "web"), &spec("1"))
        .replace("app: web", "app: web, pod-template-hash: old");
    for (size, counts_the_old_pod) in [("1", true), ("2", false)] {
        let demand = expand(&[deployment(1, &spec("1")), old.clone(), deployment(2, &spec(size))]);
        let new = &pod(&demand, "web-0").pod;
        let selector = new.spec.topology_spread_constraints[0].label_selector.as_ref().unwrap();
        assert!(selector.matches(&new.metadata.labels) && selector.match_expressions.len() == 1);
        assert_eq!(selector.match_expressions[0].values == ["old"], counts_the_old_pod);
    }
}

#[test]
fn a_quota_refuses_the_replicas_beyond_it() {
    let gold = "scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [gold]}]}";
    let rows = [
        ("hard: {requests.cpu: 3500m}", 2),
        ("hard: {cpu: 2}", 1),
        ("hard: {pods: 4}", 3),
        ("hard: {persistentvolumeclaims: 2}", 2),
        ("hard: {requests.storage: 1Gi}", 1),
        ("hard: {other.storageclass.storage.k8s.io/requests.storage: 0, count/secrets: 0}", 5),
        ("hard: {pods: 0}, scopes: [BestEffort]", 5),
        ("hard: {pods: 0}, scopes: [NotTerminating]", 0),
        (&format!("hard: {{pods: 0}}, {gold}"), 5),
    ];
    for (spec, created) in rows {
        let set = web("apps/v1", "StatefulSet", &format!("replicas: 5, {DATA}"), &app("1"));
        let demand = expand(&[set, running("other", "uid: x", &app("1")), quota(spec)]);
        assert_eq!(
            (demand.pods.len() - 1, demand.claims.len(), demand.refused.len()),
            (created, created, 5 - created),
            "{spec}"
        );
    }
}

#[test]
fn a_new_pod_keeps_what_webhooks_gave_a_running_one() {
    let meshed = format!(
        "containers: [{}, {}], nodeSelector: {{team: a}}",
        container("app", "3"),
        container("istio-proxy", "500m")
    );
    let cluster = deployment(1, &app("1")) + &running("a", &owned_by("apps/v1", "Deployment", "web"), &meshed);
    for (row, size, expected) in
        [("a scale-up keeps the resize", "1", "3500m"), ("a new size wins over it", "2", "2500m")]
    {
        let documents = [cluster.clone(), deployment(2, &app(size))];
        let demand = expand(&documents);
        let spec = &pod(&demand, "web-0").pod.spec;
        assert_eq!((container_names(spec), cpu(spec)), ("app istio-proxy".into(), expected.into()), "{row}");
        assert_eq!(spec.node_selector.text("team"), Some("a"));
        assert_settles(objects(&documents.concat()));
    }
}

#[test]
fn what_is_not_modelled_is_named() {
    let meshed = object("v1", "Namespace", "default, labels: {istio-injection: enabled}", "spec: {}");
    let target = "spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}";
    let rows = [
        (BARE.into(), meshed.clone(), "Istio injection is on"),
        (
            BARE.into(),
            object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", target),
            "VerticalPodAutoscaler is on",
        ),
        (format!("resourceClaims: [{{name: gpu}}], {BARE}"), String::new(), "DRA"),
        (format!("schedulerName: volcano, {BARE}"), String::new(), "volcano is not modelled"),
    ];
    for (spec, others, warning) in rows {
        let demand = expand(&[deployment(3, &spec), others]);
        assert_warns(&demand, warning);
        assert!(demand.warnings.len() == 1 && demand.warnings[0].ends_with(": Deployment/default/web"));
    }
    let opted_out =
        deployment(1, BARE).replace("labels: {app: web}", "labels: {app: web, sidecar.istio.io/inject: 'false'}");
    let with_sibling = deployment(2, BARE) + &running("a", &owned_by("apps/v1", "Deployment", "web"), BARE);
    for quiet in [opted_out, with_sibling] {
        assert_eq!(expand(&[quiet, meshed.clone()]).warnings, [""; 0]);
    }
}

#[test]
fn pods_that_are_bound_for_fargate_are_left_out() {
    let profile = |selector| {
        object("nodecast/v1", "Config", "mine", &format!("fargateProfiles: [{{name: p, selectors: [{{{selector}}}]}}]"))
    };
    let rows = [
        (deployment(1, BARE) + &profile("namespace: 'def*', labels: {app: 'w?b'}"), 0),
        (deployment(1, BARE) + &profile("namespace: default, labels: {app: db}"), 1),
        (deployment(1, &format!("schedulerName: fargate-scheduler, {BARE}")), 0),
        (
            deployment(1, BARE)
                .replace("labels: {app: web}", "labels: {app: web, eks.amazonaws.com/fargate-profile: p}"),
            0,
        ),
        (running("a", "uid: x", BARE) + &profile("namespace: default"), 1),
    ];
    for (documents, pods) in rows {
        let demand = expand(std::slice::from_ref(&documents));
        assert_eq!((demand.pods.len(), demand.warnings.len()), (pods, 1 - pods), "{documents}");
    }
}

#[test]
fn a_rollout_borrows_the_template_of_its_workload() {
    for (scale_down, pods) in [("never", "canary-0 canary-1 web-0"), ("onsuccess", "canary-0 canary-1")] {
        let spec = format!(
            "spec: {{replicas: 2, workloadRef: {{apiVersion: apps/v1, kind: Deployment, name: web, scaleDown: {scale_down}}}}}"
        );
        let demand = expand(&[deployment(1, &app("3")), object("argoproj.io/v1alpha1", "Rollout", "canary", &spec)]);
        assert_eq!((names(&demand.pods), cpu(&pod(&demand, "canary-1").pod.spec)), (pods.into(), "3".into()));
    }
}

#[test]
fn a_prometheus_and_its_stateful_set_are_expanded_once() {
    let prometheus = |fields| {
        object(
            "monitoring.coreos.com/v1",
            "Prometheus",
            "k8s",
            &format!("spec: {{resources: {{requests: {{cpu: 1}}}}, {fields}}}"),
        )
    };
    let storage =
        "replicas: 1, shards: 2, storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}}";
    let alone = expand(&[prometheus(storage)]);
    assert_eq!(names(&alone.pods), "prometheus-k8s-0 prometheus-k8s-shard-1-0");
    assert_eq!(claim_names(&alone), "prometheus-k8s-db-prometheus-k8s-0 prometheus-k8s-db-prometheus-k8s-shard-1-0");

    let spec = format!("containers: [{}, {}]", container("prometheus", "1"), container("config-reloader", "200m"));
    let metadata = format!("prometheus-k8s, {}", owned_by("monitoring.coreos.com/v1", "Prometheus", "k8s"));
    let set = object("apps/v1", "StatefulSet", &metadata, &format!("spec: {{replicas: 1, {}}}", template(&spec)));
    let first = running("prometheus-k8s-0", &owned_by("apps/v1", "StatefulSet", "prometheus-k8s"), &spec);
    let demand = expand(&[prometheus("replicas: 1"), set, first, prometheus("replicas: 2")]);
    assert_eq!((names(&demand.pods), names(&demand.removed)), ("prometheus-k8s-0 prometheus-k8s-1".into(), "".into()));
    let second = pod(&demand, "prometheus-k8s-1");
    assert_eq!(
        (cpu(&second.pod.spec), second.owner.as_ref().unwrap().to_string()),
        ("1200m".into(), "Prometheus/default/k8s".into())
    );
}

#[test]
fn a_capacity_buffer_adds_virtual_pods_behind_its_gate() {
    let documents = |fields| {
        let spec = format!("spec: {{scalableRef: {{apiGroup: apps, kind: StatefulSet, name: web}}, {fields}}}");
        let set = web("apps/v1", "StatefulSet", &format!("replicas: 10, {DATA}"), &app("2"));
        [
            set,
            object("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", "spare", &spec),
            sidecar_set("s", &app("1").replace("app", "s")),
        ]
    };
    let gated = Settings { gates: "CapacityBuffer=true".parse().unwrap(), ..Settings::default() };
    let rows = [
        ("replicas: 2", 2),
        ("replicas: 2, percentage: 25", 3),
        ("replicas: 9, limits: {cpu: 9}", 4),
        ("limits: {cpu: 3}", 1),
    ];
    for (fields, count) in rows {
        let demand = expand_with(&documents(fields), &gated);
        assert_eq!(demand.pods.iter().filter(|each| each.role == Role::Buffer).count(), count, "{fields}");
    }
    for (planner, size) in [(Planner::Aware, "3"), (Planner::Stock, "2")] {
        let demand = expand_with(&documents("replicas: 1"), &Settings { planner, ..gated.clone() });
        assert_eq!(cpu(&pod(&demand, "capacity-buffer-spare-1").pod.spec), size);
    }
    assert_warns(&expand(&documents("replicas: 2")), "feature gate is off");
}

#[test]
fn a_config_names_other_daemon_kinds_in_either_order() {
    let config = |path| {
        let kinds = format!("daemonKinds: [{{group: example.com, kind: Agent, templatePath: {path}}}]");
        object("nodecast/v1", "Config", "mine", &kinds)
    };
    let spec = "containers: [{name: app, env: [{name: KEY, value: hunter2}], resources: {limits: {cpu: 2}}}]";
    let agent = object("example.com/v1", "Agent", "logs", &format!("spec: {{node: {{pod: {{spec: {{{spec}}}}}}}}}"))
        + &running("a", &owned_by("example.com/v1", "Agent", "logs"), LIMITED);
    for documents in [config("spec.node.pod") + &agent, agent.clone() + &config("spec.node.pod")] {
        let read = objects(&documents);
        assert!(read.warnings.is_empty() && !format!("{read:?}").contains("hunter2"));
        let demand = workload::expand(&saved(read, &Default::default()), &Settings::default()).unwrap();
        let daemon = &demand.daemons[0];
        assert_eq!((daemon.owner.to_string(), cpu(&daemon.pod.spec)), ("Agent/default/logs".into(), "2".into()));
        assert_eq!((demand.pods[0].role, &daemon.seen_by_karpenter), (Role::Daemon(Some(0)), &None));
    }
    assert!(objects(&agent).warnings[0].contains("Agent.example.com is not modelled"));
    let error = nodecast::input::Objects::from_yaml(&(config("spec.pod") + &agent)).unwrap_err();
    assert!(error.to_string().starts_with("input: Agent/default/logs: spec.pod: is required"), "{error}");
}
