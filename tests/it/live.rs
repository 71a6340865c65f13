//! Reading a real API server: `snapshot` and `--live`.

use serde_json::{Value, json};

use crate::support::{
    control_plane::{ControlPlane, documents},
    served::{SUPPLY, agent, arg, catalog, file, kruise_pod, node, printed, refusal, result, web, workload},
};

const PASSWORD: &str = "hunter2-planted";
const NOW: &str = "--now=2030-01-01T00:00:00Z";

const PRIVATE: &str = "
apiVersion: v1
kind: Pod
metadata: {name: private, annotations: {note: PASSWORD}}
spec:
  containers:
  - {name: app, image: app, command: [PASSWORD], args: [--password=PASSWORD], env: [{name: DB, value: PASSWORD}]}
status: {message: PASSWORD, conditions: [{type: PodScheduled, status: 'False', message: PASSWORD}]}
---
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: PASSWORD}}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: old}
revision: 1
data: {spec: {containers: [{name: app, env: [{name: DB, value: PASSWORD}]}]}}
---
{apiVersion: v1, kind: Event, metadata: {name: probe}, involvedObject: {kind: Node, name: n1}, reason: Unhealthy, message: PASSWORD}
---
{apiVersion: v1, kind: Event, metadata: {name: kept}, involvedObject: {kind: Node, name: n1}, reason: DisruptionBlocked, message: Pdb prevents it}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: karpenter, namespace: kube-system, labels: {app.kubernetes.io/name: karpenter}}
spec:
  replicas: 0
  selector: {matchLabels: {app: karpenter}}
  template:
    metadata: {labels: {app: karpenter}}
    spec:
      containers:
      - name: controller
        image: example.com:5000/karpenter/controller:1.14.1@sha256:0000
        args: [--cluster-ca-bundle=PASSWORD, --preference-policy, Ignore]
        env:
        - {name: CLUSTER_ENDPOINT, value: PASSWORD}
        - {name: PREFERENCE_POLICY, value: Respect}
        - {name: FEATURE_GATES, value: 'SpotToSpotConsolidation=true,Novel=false'}
";

fn record(plane: &ControlPlane, more: &[&str]) -> String {
    printed(&[&["snapshot", "-", "--kubeconfig", arg(&plane.kubeconfig())], more].concat())
}

fn of_kind(snapshot: &str, kind: &str) -> Vec<Value> {
    documents(snapshot).into_iter().filter(|item| item["kind"] == kind).collect()
}

fn snapshot_equals_live_and_holds_no_password(crds: &str) {
    let plane = ControlPlane::start();
    plane.install_crds(crds);
    let running = [node("n1"), agent("agent", "1"), kruise_pod("DaemonSet", "agent", "n1", "1"), web(3, "1500m")];
    plane.create_all(&[SUPPLY, &running.concat(), "---", &PRIVATE.replace("PASSWORD", PASSWORD)].concat());
    // More than a page.
    for index in 0..520 {
        let spec = json!({"containers": [{"name": "app", "image": "app"}]});
        plane.create(
            &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("p{index}")}, "spec": spec}),
        );
    }
    let (snapshot, catalog) = (record(&plane, &[]), file(catalog()));
    assert!(!snapshot.contains(PASSWORD));
    assert_eq!(of_kind(&snapshot, "Pod").len(), 522);
    assert_eq!(of_kind(&snapshot, "Event").iter().map(|it| &it["message"]).collect::<Vec<_>>(), ["Pdb prevents it"]);
    let karpenter = &of_kind(&snapshot, "KarpenterSettings")[0];
    let flags = json!({"feature-gates": "SpotToSpotConsolidation=true,Novel=false", "preference-policy": "Ignore"});
    assert_eq!((&karpenter["version"], &karpenter["flags"]), (&json!("1.14.1"), &flags));

    let saved = plane.path("cluster.json.zst");
    printed(&["snapshot", arg(&saved), "--kubeconfig", arg(&plane.kubeconfig())]);
    for command in ["plan", "consolidate", "overhead"] {
        let live = result(&[command, "--live", "--kubeconfig", arg(&plane.kubeconfig()), arg(&catalog), NOW]);
        assert_eq!(result(&[command, arg(&saved), arg(&catalog), NOW]), live);
    }
    let plan = result(&["plan", arg(&saved), arg(&catalog)]);
    assert_eq!(plan["placements"].as_array().unwrap().len(), 524);
    assert_eq!(plan["newNodes"][0]["kruiseDaemonRequests"]["cpu"], "1");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn a_snapshot_gives_the_answers_of_live_and_holds_no_password() {
    snapshot_equals_live_and_holds_no_password("tests/fixtures/crds");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS and ../shared"]
fn so_does_one_under_the_real_crds() {
    snapshot_equals_live_and_holds_no_password("../shared/crds");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn nothing_is_left_out_in_silence() {
    let mut plane = ControlPlane::start();
    assert_eq!(of_kind(&record(&plane, &[]), "Namespace").len(), 4, "a cluster needs no CRDs");

    let crds = std::fs::read_to_string("tests/fixtures/crds/karpenter.yaml").unwrap();
    let others = crds.replace("NodeClaim", "Agent").replace("nodeclaims", "agents").replace("Cluster", "Namespaced");
    std::fs::write(plane.path("old.yaml"), others.replace("name: v1\n", "name: v1beta1\n")).unwrap();
    plane.install_crds(plane.path("old.yaml"));
    plane.install_crds("tests/fixtures/crds/kruise.yaml");
    plane.create_all(
        &[agent("broken", "lots"), workload("karpenter.sh/v1beta1", "Agent", "spy", "1", ["", ""])].concat(),
    );
    let config = "{apiVersion: nodecast/v1, kind: Config, metadata: {name: mine}, daemonKinds: [{group: karpenter.sh, kind: Agent}]}";
    let (inputs, kubeconfig) = (file(&format!("{SUPPLY}---\n{config}")), plane.kubeconfig());
    let overhead = result(&["overhead", "--live", "--kubeconfig", arg(&kubeconfig), arg(&inputs)]);
    assert_eq!(overhead["rows"][0]["daemons"][0]["owner"], "Agent/default/spy");
    for named in ["serves NodePool as karpenter.sh/v1beta1", "DaemonSet/default/broken: spec.template"] {
        assert!(overhead["warnings"].to_string().contains(named), "{named}: {}", overhead["warnings"]);
    }

    plane.kubectl(&["create", "serviceaccount", "nobody"]);
    let (saved, nobody) = (plane.path("cluster.json"), plane.kubeconfig_of("default", "nobody"));
    let message = refusal(&["snapshot", arg(&saved), "--kubeconfig", arg(&nobody)]);
    assert!(
        message.contains("permission to list pods, ") && message.contains("daemonsets.apps.kruise.io"),
        "{message}"
    );
    assert!(refusal(&["snapshot", arg(&saved), "--kubeconfig", arg(&kubeconfig), "--context=other"]).contains("other"));
    plane.kill("kube-apiserver");
    assert!(refusal(&["snapshot", arg(&saved), "--kubeconfig", arg(&kubeconfig)]).contains("Connection refused"));
    assert!(!saved.exists());
}

#[test]
fn recorded_settings_are_the_defaults_that_flags_override() {
    let apart = "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, \
                 podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}}]}}";
    let recorded = "---\n{apiVersion: nodecast/v1, kind: KarpenterSettings, metadata: {name: karpenter}, version: 1.9.0, \
                    flags: {preference-policy: Ignore, feature-gates: 'Novel=true', reserved-enis: '1', min-values-policy: ''}}";
    let inputs =
        file(&[SUPPLY, &workload("apps/v1", "Deployment", "web", "100m", ["replicas: 2", apart]), recorded].concat());
    let nodes = |plan: &Value| plan["newNodes"].as_array().unwrap().len();
    let plan = result(&["plan", arg(&inputs)]);
    assert_eq!((nodes(&plan), nodes(&result(&["plan", arg(&inputs), "--preference-policy=Respect"]))), (1, 2));
    for named in ["1.9.0", "Novel=true", "--reserved-enis 1", "--min-values-policy from a ConfigMap"] {
        assert!(plan["warnings"].to_string().contains(named), "{named}: {}", plan["warnings"]);
    }
}

#[test]
fn a_context_without_live_is_refused() {
    assert!(refusal(&["plan", arg(&file(SUPPLY)), "--context=production"]).contains("--live"));
}
