//! What the native controllers create and delete.

use std::sync::Arc;

use nodecast::{
    Settings,
    api::{Labels, Taint},
    settings::Scale,
    workload::{ClusterView, Member, Role},
};

use crate::{support::objects, workload_support::*};

fn replica_set(name: &str, pod: &str) -> String {
    let metadata = format!("{name}, {}", owned_by("apps/v1", "Deployment", "web"));
    object("apps/v1", "ReplicaSet", &metadata, &format!("spec: {{replicas: 2, {}}}", template(pod)))
}

/// A Deployment that runs the pods `a` and `b`.
fn two_running() -> String {
    let owner = owned_by("apps/v1", "ReplicaSet", "web-rs");
    [
        deployment(2, &app("1")),
        replica_set("web-rs", &app("1")),
        running("a", &owner, &app("1")),
        running("b", &owner, &app("1")),
    ]
    .concat()
}

#[test]
fn replicas_share_their_template() {
    let demand = expand(&[deployment(3, &app("1"))]);
    assert_eq!(names(&demand.pods), "web-0 web-1 web-2");
    let (first, last) = (&demand.pods[0], &demand.pods[2]);
    assert!(Arc::ptr_eq(&first.pod.spec, &last.pod.spec));
    assert!(first.pod.metadata.labels.is_clone_of(&last.pod.metadata.labels));
    let owner = first.owner.as_ref().unwrap();
    assert_eq!((owner.to_string(), owner.replicas), ("Deployment/default/web".into(), Some(3)));
}

#[test]
fn a_later_deployment_is_applied_to_the_running_pods() {
    let stored_form =
        format!("{}, schedulerName: default-scheduler, terminationGracePeriodSeconds: 30, affinity: {{}}", app("1"));
    let rows = [
        ("nothing", String::new(), "a b", ""),
        ("more replicas", deployment(3, &app("1")), "a b web-0", ""),
        ("fewer replicas", deployment(1, &app("1")), "a", "b"),
        ("omitted replicas", web("apps/v1", "Deployment", "", &app("1")), "a b", ""),
        ("the API server's defaults", deployment(2, &stored_form), "a b", ""),
        ("a larger template", deployment(2, &app("2")), "web-0 web-1", "a b"),
        ("another image", deployment(2, &app("1").replace("one", "two")), "web-0 web-1", "a b"),
        ("a paused rollout", web("apps/v1", "Deployment", "replicas: 2, paused: true", &app("2")), "a b", ""),
    ];
    for (change, applied, pods, removed) in rows {
        let documents = [two_running(), applied];
        let demand = expand(&documents);
        assert_eq!((names(&demand.pods), names(&demand.removed)), (pods.into(), removed.into()), "{change}");
        assert_settles(objects(&documents.concat()));
    }
}

#[test]
fn pods_of_an_older_replica_set_are_replaced() {
    let old = running("a", &owned_by("apps/v1", "ReplicaSet", "web-old"), &app("1"));
    let demand = expand(&[deployment(1, &app("2")), replica_set("web-old", &app("1")), old]);
    assert_eq!(names(&demand.removed), "a");
    assert_eq!(cpu(&pod(&demand, "web-0").pod.spec), "2");
}

#[test]
fn pods_are_attributed_as_adoption_would() {
    let rows = [
        ("a ReplicaSet that is not in the input", "Deployment", owned_by("apps/v1", "ReplicaSet", "web-7d9"), "a"),
        ("an orphan and a ReplicaSet", "ReplicaSet", "uid: x".into(), "a"),
        ("an orphan and a Deployment", "Deployment", "uid: x".into(), "a web-0"),
        ("a namesake in another group", "Deployment", owned_by("example.com/v1", "Deployment", "web"), "a web-0"),
    ];
    for (row, kind, owner, pods) in rows {
        let demand = expand(&[web("apps/v1", kind, "replicas: 1", &app("1")), running("a", &owner, &app("1"))]);
        assert_eq!(names(&demand.pods), pods, "{row}");
    }
}

#[test]
fn a_scale_down_takes_the_least_valuable_pods() {
    let owner = owned_by("apps/v1", "Deployment", "web");
    let costing = |name, cost| {
        running(
            name,
            &format!("annotations: {{controller.kubernetes.io/pod-deletion-cost: '{cost}'}}, {owner}"),
            &app("1"),
        )
    };
    let unready = costing("unready", 9).replace("'True'", "'False'");
    let demand = expand(&[deployment(1, &app("1")), costing("cheap", -1), unready, costing("dear", 5)]);
    assert_eq!(names(&demand.pods), "dear");
}

#[test]
fn a_terminating_pod_is_replaced_at_once_unless_it_is_stateful() {
    for (kind, pods) in [("Deployment", "web-0 web-1"), ("StatefulSet", "web-0")] {
        let metadata = format!("deletionTimestamp: '2026-01-01T00:00:00Z', {}", owned_by("apps/v1", kind, "web"));
        let demand = expand(&[web("apps/v1", kind, "replicas: 1", &app("1")), running("web-0", &metadata, &app("1"))]);
        assert_eq!(names(&demand.pods), pods, "{kind}");
    }
}

#[test]
fn workloads_of_one_name_give_out_different_names() {
    let demand = expand(&[deployment(2, &app("1")), web("apps/v1", "StatefulSet", "replicas: 2", &app("1"))]);
    assert_eq!(names(&demand.pods), "web-0 web-1 web-2 web-3");
    assert_eq!(pod(&demand, "web-1").role, Role::Stateful);
    assert_eq!(pod(&demand, "web-2").role, Role::Replaceable);
}

#[test]
fn a_stateful_set_creates_the_claims_that_it_lacks_with_the_newest_default_class() {
    let class = |name, year| {
        let metadata = format!(
            "{name}, creationTimestamp: '{year}-01-01T00:00:00Z', annotations: {{storageclass.kubernetes.io/is-default-class: 'true'}}"
        );
        object("storage.k8s.io/v1", "StorageClass", &metadata, "provisioner: disk")
    };
    let scratch = "volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: ''}}}}]";
    let documents = [
        web(
            "apps/v1",
            "StatefulSet",
            &format!("replicas: 2, ordinals: {{start: 5}}, {DATA}"),
            &format!("{}, {scratch}", app("1")),
        ),
        object("v1", "PersistentVolumeClaim", "data-web-5", "spec: {}"),
        class("a-old", 2024),
        class("new", 2025),
    ];
    let demand = expand(&documents);
    let claims: Vec<_> =
        demand.claims.iter().map(|claim| (&*claim.metadata.name, claim.spec.storage_class_name.as_deref())).collect();
    assert_eq!(claims, [("web-5-scratch", Some("")), ("data-web-6", Some("new")), ("web-6-scratch", Some(""))]);
    assert_eq!(pod(&demand, "web-6").pod.metadata.labels.text("apps.kubernetes.io/pod-index"), Some("6"));
    assert_settles(objects(&documents.concat()));
}

#[test]
fn a_stateful_rollout_stops_at_its_partition() {
    let owner = owned_by("apps/v1", "StatefulSet", "web");
    let before = [
        web("apps/v1", "StatefulSet", "replicas: 2", &app("1")),
        running("web-0", &owner, &app("1")),
        running("web-1", &owner, &app("1")),
    ];
    let rows = [
        ("rollingUpdate: {partition: 0}", "web-0 web-1"),
        ("rollingUpdate: {partition: 1}", "web-1"),
        ("type: OnDelete", ""),
    ];
    for (strategy, replaced) in rows {
        let after = web("apps/v1", "StatefulSet", &format!("replicas: 2, updateStrategy: {{{strategy}}}"), &app("2"));
        let demand = expand(&[before.concat(), after]);
        assert_eq!(
            (names(&demand.pods), names(&demand.removed)),
            ("web-0 web-1".into(), replaced.into()),
            "{strategy}"
        );
        let successor = pod(&demand, "web-0").successor.as_deref().map(cpu);
        assert_eq!(successor.as_deref(), replaced.is_empty().then_some("2"), "{strategy}");
    }
}

#[test]
fn a_job_runs_what_it_has_left() {
    let rows = [
        ("", "", 1),
        ("parallelism: 3,", "", 3),
        ("parallelism: 3,", "succeeded: 1", 0),
        ("completions: 5,", "", 1),
        ("parallelism: 3, completions: 5,", "succeeded: 3", 2),
        ("suspend: true,", "", 0),
        ("", "conditions: [{type: Failed, status: 'True'}]", 0),
    ];
    for (fields, status, pods) in rows {
        let job = object(
            "batch/v1",
            "Job",
            "work",
            &format!("spec: {{{fields} template: {{spec: {{{}}}}}}}, status: {{{status}}}", app("1")),
        );
        assert_eq!(expand(&[job]).pods.len(), pods, "{fields} {status}");
    }
}

#[test]
fn the_scale_setting_sizes_autoscaled_and_scheduled_workloads() {
    let target = "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}";
    let hpa = object(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        "web",
        &format!("spec: {{{target}, minReplicas: 2, maxReplicas: 6}}"),
    );
    let keda =
        object("keda.sh/v1alpha1", "ScaledObject", "web", "spec: {scaleTargetRef: {name: web}, maxReplicaCount: 9}");
    let cron = |metadata| {
        object(
            "batch/v1",
            "CronJob",
            metadata,
            &format!("spec: {{jobTemplate: {{spec: {{template: {{spec: {{{}}}}}}}}}}}", app("1")),
        )
    };
    let rows = [
        ("within bounds", deployment(4, &app("1")) + &hpa, [2, 4, 6]),
        ("omitted replicas", web("apps/v1", "Deployment", "", &app("1")) + &hpa, [2, 2, 6]),
        ("switched off", deployment(0, &app("1")) + &hpa, [0, 0, 0]),
        ("KEDA over its own autoscaler", deployment(1, &app("1")) + &keda + &hpa, [0, 1, 9]),
        ("a CronJob manifest", cron("nightly"), [0, 1, 1]),
        ("a CronJob of a cluster", cron("nightly, uid: x"), [0, 0, 1]),
    ];
    for (row, documents, counts) in rows {
        for (scale, count) in [Scale::Minimum, Scale::Current, Scale::Maximum].into_iter().zip(counts) {
            let demand = expand_with(std::slice::from_ref(&documents), &Settings { scale, ..Settings::default() });
            assert_eq!(demand.pods.len(), count, "{row} at {scale:?}");
            assert_warns(&demand, "assumed");
        }
    }
}

#[test]
fn input_past_the_limit_or_without_containers_is_refused_by_name() {
    let many = deployment(3_000_000, &app("1"));
    assert_eq!(
        error(&[many.clone(), many.replace("name: web", "name: more")]),
        "input: Deployment/default/more: spec.replicas: this makes 6000000 pods in all, and the limit is 5000000"
    );
    assert!(error(&[deployment(1, "")]).ends_with("spec.template.spec.containers: at least one is required"));
}

#[test]
fn a_role_follows_the_controller_that_a_pod_names() {
    let rows = [
        (owned_by("apps/v1", "DaemonSet", "x"), Role::Daemon(None)),
        (owned_by(KRUISE_ALPHA, "DaemonSet", "x"), Role::Daemon(None)),
        (owned_by(KRUISE_ALPHA, "BroadcastJob", "x"), Role::Daemon(None)),
        (owned_by("example.com/v1", "DaemonSet", "x"), Role::Replaceable),
        (owned_by(KRUISE_BETA, "StatefulSet", "x"), Role::Stateful),
        (owned_by("v1", "Node", "n1"), Role::Mirror),
        ("annotations: {cluster-autoscaler.kubernetes.io/daemonset-pod: 'true'}".into(), Role::Daemon(None)),
    ];
    for (metadata, role) in rows {
        assert_eq!(expand(&[running("a", &metadata, &app("1"))]).pods[0].role, role, "{metadata}");
    }
}

#[test]
fn karpenter_sees_a_daemon_by_its_newest_pod_or_else_its_bare_template() {
    let set = web("apps/v1", "DaemonSet", "", "containers: [{name: app, resources: {limits: {cpu: 1}}}]");
    let sidecars = sidecar_set("mesh", &format!("containers: [{}]", container("proxy", "2")));
    let cordon = Taint::no_schedule("node.kubernetes.io/unschedulable");
    let bare = expand(&[set.clone(), sidecars.clone()]).daemons.remove(0);
    let seen = bare.seen_by_karpenter.unwrap();
    assert_eq!((cpu(&bare.pod.spec), cpu(&seen.spec)), ("3".into(), "1".into()));
    assert!(bare.pod.spec.tolerations.iter().any(|each| each.tolerates(&cordon)) && seen.spec.tolerations.is_empty());

    let born = |name, year, size| {
        let metadata =
            format!("creationTimestamp: '{year}-01-01T00:00:00Z', {}", owned_by("apps/v1", "DaemonSet", "web"));
        running(name, &metadata, &app(size))
    };
    let demand = expand(&[set, sidecars, born("new", 2026, "5"), born("old", 2025, "4")]);
    assert_eq!(cpu(&demand.daemons[0].seen_by_karpenter.as_ref().unwrap().spec), "5");
    assert_eq!(cpu(&demand.daemons[0].pod.spec), "3");
    assert_eq!(pod(&demand, "old").role, Role::Daemon(Some(0)));
}

#[test]
fn a_changed_daemon_drops_its_pods_if_it_rolls_out() {
    let before =
        web("apps/v1", "DaemonSet", "", &app("1")) + &running("a", &owned_by("apps/v1", "DaemonSet", "web"), &app("1"));
    for (strategy, pods, seen) in [("RollingUpdate", "", "2"), ("OnDelete", "a", "1")] {
        let after = web("apps/v1", "DaemonSet", &format!("updateStrategy: {{type: {strategy}}}"), &app("2"));
        let demand = expand(&[before.clone(), after]);
        let daemon = &demand.daemons[0];
        assert_eq!((names(&demand.pods), cpu(&daemon.pod.spec)), (pods.into(), "2".into()), "{strategy}");
        assert_eq!(cpu(&daemon.seen_by_karpenter.as_ref().unwrap().spec), seen, "{strategy}");
    }
}

#[test]
fn a_template_with_a_node_name_gives_pods_that_stay_there() {
    let documents = [deployment(1, &format!("nodeName: n1, {}", app("1")))];
    let demand = expand(&documents);
    assert_eq!(demand.pods[0].pod.spec.node_name, "n1");
    let successor = demand.pods[0].successor.as_ref().unwrap();
    let terms = &successor.affinity.as_ref().unwrap().node_affinity.required.as_ref().unwrap().node_selector_terms;
    assert_eq!(terms[0].match_fields[0].values, ["n1"]);
}

/// The pods that a simulation holds.
struct Running(Vec<Member>);

impl ClusterView for Running {
    fn has_pod(&self, _: &str, name: &str) -> bool {
        self.0.iter().any(|member| member.pod.metadata.name == name)
    }

    fn has_claim(&self, _: &str, _: &str) -> bool {
        false
    }

    fn node_labels(&self, _: &str) -> Option<&Labels> {
        None
    }
}

#[test]
fn a_controller_scales_without_another_expansion() {
    let demand = expand(&[deployment(2, &app("1"))]);
    let controller = &demand.controllers[0];
    let cluster = Running(demand.pods.iter().map(|each| Member { pod: each.pod.clone(), outdated: false }).collect());
    let grown = controller.reconcile(3, &cluster.0, &cluster).create;
    assert_eq!(grown.iter().map(|new| &*new.replica.pod.metadata.name).collect::<Vec<_>>(), ["web-2"]);
    assert!(Arc::ptr_eq(&grown[0].replica.pod.spec, &demand.pods[0].pod.spec));
    assert_eq!(controller.reconcile(1, &cluster.0, &cluster).delete, [1]);
}

#[test]
fn rollouts_have_their_kinds_defaults_and_rounding() {
    let rows = [
        ("apps/v1", "Deployment", "", (3, 2)),
        ("apps/v1", "Deployment", "strategy: {type: Recreate}", (0, 11)),
        ("apps/v1", "StatefulSet", "", (0, 1)),
        (KRUISE_ALPHA, "CloneSet", "", (0, 3)),
        (KRUISE_ALPHA, "CloneSet", "updateStrategy: {maxSurge: 10%}", (2, 2)),
        (KRUISE_BETA, "CloneSet", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", (1, 0)),
        ("argoproj.io/v1alpha1", "Rollout", "strategy: {blueGreen: {activeService: web}}", (11, 0)),
    ];
    for (api_version, kind, fields, expected) in rows {
        let behaviour = expand(&[web(api_version, kind, fields, &app("1"))]).controllers.remove(0).behaviour;
        assert_eq!((behaviour.rollout.surge(11), behaviour.rollout.unavailable(11)), expected, "{kind} {fields}");
        let stateful = kind == "StatefulSet";
        assert_eq!((behaviour.ordered, behaviour.retains_claims_when_scaled), (stateful, stateful), "{kind}");
    }
}
