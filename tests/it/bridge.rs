//! Placeholders and the dry run, on files.

use serde_json::{Value, json};

use crate::support::{
    control_plane::documents,
    served::{SUPPLY, agent, arg, file, kruise_pod, node, printed, refusal, result, web, workload},
};

/// An Advanced DaemonSet with more fields in its pod spec.
fn agent_with(name: &str, pod: &str) -> String {
    workload("apps.kruise.io/v1alpha1", "DaemonSet", name, "1", ["", pod])
}

fn requiring(terms: &str) -> String {
    format!(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{terms}]}}}}}}"
    )
}

fn placeholders(yaml: &str, more: &[&str]) -> String {
    printed(&[&["overhead", arg(&file(yaml)), "-o", "placeholders"], more].concat())
}

/// The types and the cost of a plan's nodes.
pub fn launched(plan: &Value) -> (Vec<&str>, &Value) {
    let nodes = plan["newNodes"].as_array().unwrap().iter();
    (nodes.map(|node| node["instanceType"].as_str().unwrap()).collect(), &plan["hourlyCost"])
}

#[test]
fn placeholders_make_karpenter_launch_what_we_would() {
    let sidecars = "---\n{apiVersion: apps.kruise.io/v1alpha1, kind: SidecarSet, metadata: {name: mesh}, spec: {selector: \
                    {matchLabels: {app: agent}}, containers: [{name: mesh, resources: {requests: {cpu: 2}}}]}}\n";
    let rule = |key: &str, rest: &str| format!("{{matchExpressions: [{{key: {key}, operator: {rest}}}]}}");
    let (host, size) = ("kubernetes.io/hostname", "node.kubernetes.io/instance-type");
    for (daemon, expected) in [
        (agent("agent", "1"), "c4"),
        (agent("agent", "1") + sidecars, "c8"),
        (agent_with("agent", "initContainers: [{name: init, resources: {limits: {cpu: 3}}}]"), "c8"),
        (agent_with("agent", &format!("nodeSelector: {{{size}: c8}}")), "c2"),
        (agent_with("agent", &format!("nodeSelector: {{{host}: n1}}")), "c2"),
        (agent_with("agent", "nodeName: n1"), "c2"),
        (agent_with("agent", &requiring(&rule(size, "In, values: [c2]"))), "c4"),
        (agent_with("agent", &requiring(&rule(host, "In, values: [n1]"))), "c2"),
        (agent_with("agent", &requiring(&rule(host, "NotIn, values: [n1]"))), "c4"),
        (agent_with("agent", &requiring("{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}")), "c2"),
    ] {
        let cluster = [SUPPLY, &daemon, &web(1, "1500m")].concat();
        let bridged = file(&(placeholders(&cluster, &[]) + "---" + &cluster));
        let unbridged = result(&["plan", arg(&file(&cluster))]);
        assert_eq!(launched(&unbridged).0, [expected], "{daemon}");
        for planner in ["stock", "aware"] {
            let plan = result(&["plan", arg(&bridged), "--planner", planner]);
            assert_eq!((launched(&plan), &plan["overcommitted"]), (launched(&unbridged), &json!([])), "{daemon}");
        }
    }
}

/// A daemon with everything that a placeholder has to carry over, and a name that is too long for a label.
pub fn demanding_agent() -> String {
    let pod = "hostNetwork: true, tolerations: [{key: gpu, operator: Exists}], nodeSelector: {team: a}, initContainers: \
               [{name: side, restartPolicy: Always, ports: [{containerPort: 53, protocol: UDP}], \
               resources: {limits: {example.com/card: 1}}}]";
    agent_with("agent", pod).replace("{name: agent}", &format!("{{name: {}}}", "long".repeat(20)))
}

#[test]
fn a_placeholder_has_the_daemons_needs_and_nothing_else_of_it() {
    let [set] = &documents(&placeholders(&demanding_agent(), &[]))[..] else { panic!("not one placeholder") };
    let (pod, labels) = (&set["spec"]["template"]["spec"], &set["spec"]["template"]["metadata"]["labels"]);
    assert_eq!((labels.as_object().unwrap().len(), labels), (1, &set["spec"]["selector"]["matchLabels"]));
    assert_eq!(labels["nodecast/placeholder-for"].as_str().unwrap().len(), 63);
    assert_eq!(set["metadata"]["ownerReferences"], Value::Null);
    let card = json!({"requests": {"cpu": "1", "example.com/card": "1"}, "limits": {"example.com/card": "1"}});
    assert_eq!(pod["containers"][0]["resources"], card);
    assert_eq!(pod["containers"][0]["ports"], json!([{"containerPort": 53, "hostPort": 53, "protocol": "UDP"}]));
    assert_eq!((&pod["tolerations"][0]["key"], &pod["nodeSelector"]), (&json!("gpu"), &json!({"team": "a"})));
}

#[test]
fn one_daemon_can_be_bridged_at_a_time() {
    let running = |name: &str| [node(name), kruise_pod("DaemonSet", name, name, "1500m")].concat();
    let pinned = |name: &str| agent_with(name, &format!("nodeSelector: {{kubernetes.io/hostname: {name}}}"));
    let cluster = [SUPPLY, &pinned("a"), &pinned("b"), &running("a"), &running("b")].concat();
    assert_eq!(documents(&placeholders(&cluster, &["--only=default/b"]))[0]["metadata"]["name"], "nodecast-b");
    let cluster = file(&cluster);
    let dry_run = result(&["bridge", "dry-run", arg(&cluster), "--only=default/b,default/c"]);
    assert_eq!(dry_run["placeholders"], json!(["DaemonSet/default/nodecast-b"]));
    assert_eq!(dry_run["removed"], json!([{"node": "b", "reason": "Empty", "onlyWithBridge": true}]));
    assert_eq!([&dry_run["hourlyCostWithout"], &dry_run["hourlyCostWith"]], [0.2, 0.1]);
    assert!(dry_run["warnings"].to_string().contains("default/c is no Advanced DaemonSet"));
    assert!(printed(&["bridge", "dry-run", arg(&cluster)]).contains("would remove 2 nodes"));
    assert!(refusal(&["bridge", "dry-run", arg(&cluster), "--only=b"]).contains("namespace"));
}
