//! What is refused, what is pointed out, and what is let be.

use itertools::Itertools;
use serde_json::json;

use super::*;
use crate::support::objects;

#[track_caller]
fn assert_starts(message: &str, start: &str) {
    assert!(message.starts_with(start), "{message}\ndoes not start with\n{start}");
}

fn node_affinity(expression: &str) -> String {
    format!(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: \
         {{nodeSelectorTerms: [{{matchExpressions: [{{{expression}}}]}}]}}}}}}"
    )
}

#[test]
#[rustfmt::skip]
fn invalid_pod_templates() {
    let spread = |fields: &str| format!("topologySpreadConstraints: [{{{fields}}}]");
    let container = |fields: &str| format!("containers: [{{name: a}}, {{{fields}}}]");
    let rows = [
        (spread("topologyKey: z, whenUnsatisfiable: DoNotSchedule"), "[0].maxSkew: must be given, and at least 1"),
        (spread("maxSkew: 1, whenUnsatisfiable: DoNotSchedule"), "[0].topologyKey: is required"),
        (spread("maxSkew: 1, topologyKey: z"), "[0].whenUnsatisfiable: must be"),
        (spread("maxskew: 1"), "Did you mean maxSkew?"),
        (node_affinity("key: k, operator: In"), "matchExpressions[0].values: is required"),
        (node_affinity("key: k, operator: Gt, values: ['1', '2']"), "values: must be one integer"),
        (node_affinity("key: k, operator: Gte, values: ['1']"), "operator: Gte and Lte exist only"),
        (node_affinity("key: k, operator: in"), "operator: unknown variant `in`"),
        (node_affinity("key: k"), "matchExpressions[0].operator: is required"),
        (container("resources: {requests: {memory: 1GB}}"), "containers[1].resources.requests.memory: `1GB` is not a quantity"),
        (container("resources: {requests: {cpu: 2}, limits: {cpu: 1}}"), "requests.cpu: is above the limit of 1"),
        (container("resources: {requests: {cpu: <<CPU>>}}"), "cpu: `<<CPU>>` is an unfilled placeholder"),
        (container("ports: [{hostPort: 70000}]"), "hostPort: must be a whole number from 0 to 65535"),
        ("tolerations: [{effect: NoSchedule}]".into(), "tolerations[0].operator: must be Exists"),
        ("tolerations: {key: a}".into(), "tolerations: must be a list, not a map"),
    ];
    for (spec, expected) in rows {
        let message = refusal(deployment(&spec));
        assert_starts(&message, "input: Deployment/default/web: spec.template.spec.");
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
#[rustfmt::skip]
fn invalid_node_pools() {
    let requirement = |fields: &str| format!("template: {{spec: {{requirements: [{{{fields}}}]}}}}");
    let budget = |fields: &str| format!("disruption: {{budgets: [{{{fields}}}]}}");
    let rows = [
        ("weight: 101".into(), "weight"),
        ("replicas: 2, limits: {cpu: 4}".into(), "limits"),
        ("template: {metadata: {labels: {karpenter.sh/nodepool: a}}}".into(), "template.metadata.labels"),
        ("template: {spec: {taints: [{key: a}]}}".into(), "template.spec.taints[0].effect"),
        ("template: {spec: {expireAfter: 30d}}".into(), "template.spec.expireAfter"),
        (requirement("key: kubernetes.io/hostname, operator: Exists"), "template.spec.requirements[0].key"),
        (requirement("key: k, operator: Gt, values: [big]"), "template.spec.requirements[0].values"),
        (requirement("key: k, operator: In, values: [a], minValues: 2"), "template.spec.requirements[0].minValues"),
        (requirement("key: k, operator: Exists, minValues: 51"), "template.spec.requirements[0].minValues"),
        (budget("nodes: 120%"), "disruption.budgets[0].nodes"),
        (budget("nodes: '0', schedule: '@daily'"), "disruption.budgets[0].duration"),
    ];
    for (spec, field) in rows {
        assert_starts(&refusal(node_pool(&spec)), &format!("input: NodePool/main: spec.{field}: "));
    }
}

#[test]
#[rustfmt::skip]
fn files_that_cannot_be_read() {
    let catalog = |types: &str| format!("{{apiVersion: nodecast/v1, kind: InstanceCatalog, metadata: {{name: c}}, instanceTypes: [{types}]}}");
    let spot = "{zone: a, capacityType: spot, price: 1}";
    let rows: [(String, &str); _] = [
        ("{apiVersion: v1, kind: Pod}".into(), "Pod/default: metadata.name: is required"),
        ("{kind: Pod, metadata: {name: a}}".into(), "Pod/a: apiVersion: is required"),
        ("replicas: 2".into(), "holds something that is not a Kubernetes object"),
        ("{apiVersion: karpenter.sh/v1alpha5, kind: Provisioner}".into(), "Provisioner: apiVersion: karpenter.sh/v1alpha5 Provisioner is not Karpenter's v1 API"),
        ("{apiVersion: karpenter.sh/v1beta1, kind: NodePool}".into(), "NodePool: apiVersion: karpenter.sh/v1beta1 NodePool is not Karpenter's v1 API"),
        ("{apiVersion: apps/v1beta2, kind: Deployment}".into(), "Deployment: apiVersion: apps/v1beta2 is not a version"),
        ("kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n".into(), "line 3: this is an unrendered template"),
        ("{{- if .Values.enabled }}\napiVersion: v1\nkind: Pod\n{{- end }}\n".into(), "line 1: this is an unrendered template"),
        ("kind: Pod\nmetadata: {name: a}\nkind: Pod\n".into(), "line 3: a second `kind` in one document"),
        ("a: 1\nb: c: d\n".into(), "line 2: invalid YAML"),
        ("{\"kind\": \"List\",\n\"items\": [".into(), "line 2: the JSON ends early"),
        ("bundle/\0\0\0".into(), "is not YAML or JSON text"),
        (catalog(&format!("{{offerings: [{spot}, {spot}]}}")), "InstanceCatalog/c: instanceTypes[0].offerings[1]: repeats the zone"),
        (catalog("{offerings: [{zone: a, capacityType: spot}]}"), "InstanceCatalog/c: instanceTypes[0].offerings[0].price: is required"),
    ];
    for (text, start) in rows {
        assert_starts(&refusal(text), &format!("input: {start}"));
    }
}

#[test]
fn large_files_name_the_first_fault() {
    let mut pods = many_pods();
    let documents = pods.iter().join("\n---\n");
    assert_starts(&refusal(format!("{documents}\n---\na: b: c\n")), "input: line 1401: invalid YAML");
    assert_starts(&refusal(format!("{}\n{{\"a\" 1}}", pods.iter().join("\n"))), "input: line 701: invalid JSON");
    for index in [300, 600] {
        pods[index]["spec"]["priority"] = json!("high");
    }
    for text in [list(&pods), pods.iter().join("\n---\n")] {
        assert_starts(&refusal(text), "input: Pod/default/p300: spec.priority: must be a whole number");
    }
}

#[test]
#[rustfmt::skip]
fn slips_that_change_the_answer_are_pointed_out() {
    let rows = [
        (deployment("nodeSelecter: {a: b}"), "nodeSelecter: is not a field, so it has no effect. Did you mean nodeSelector?"),
        (deployment("containers: [{resources: {request: {cpu: 1}}}]"), "Did you mean requests?"),
        (deployment("containers: [{resources: {requests: {memroy: 1}}}]"), "Did you mean memory?"),
        (deployment("containers: [{resources: {cpu: 1}}]"), "resources.cpu: is not a field here"),
        (deployment("containers: [{nodeSelector: {a: b}}]"), "containers[0].nodeSelector: is not a field here"),
        (deployment("nodeSelector: {zone: $ZONE}"), "nodeSelector.zone: `$ZONE` is an unfilled placeholder"),
        (deployment(&node_affinity("key: k, operator: In, values: [<<AZ>>]")), "values[0]: `<<AZ>>` is an unfilled placeholder"),
        (node_pool("template: {spec: {requirments: [{key: a}]}}"), "Did you mean requirements?"),
        (node_pool("disruption: {expireAfter: 1h}"), "spec.disruption.expireAfter: is not a field here"),
        ("{apiVersion: v1, kind: Deployment}".into(), "Did you mean apps/v1 Deployment?"),
        ("# nothing yet".into(), "input: holds no Kubernetes objects"),
    ];
    for (text, expected) in rows {
        let warnings = objects(&text).warnings;
        assert!(matches!(&warnings[..], [only] if only.contains(expected)), "{text}: {warnings:?}");
    }
}

#[test]
fn slips_that_change_nothing_are_let_be() {
    let rows = [
        deployment("containers: [{imagee: x, livenesProbe: {}, env: [{name: A, value: '${A}'}], args: ['{{ x }}']}]"),
        deployment("containers: [{image: '<<REGISTRY>>/app'}], serviceAcountName: a, hostPID: true, nodeSelecter: {}"),
        deployment("tolerations: [{operator: Exists, tolerationSeconds: 5}]"),
        node_pool("template: {metadata: {annotations: {owner: <<TEAM>>}}}"),
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role}\n---\n{apiVersion: v1, kind: Service}".into(),
    ];
    for text in rows {
        assert_eq!(objects(&text).warnings, [""; 0], "{text}");
    }
}

#[test]
fn an_unknown_kind_is_named_once() {
    let cluster = |name| format!("{{apiVersion: example.com/v1, kind: Database, metadata: {{name: {name}}}}}");
    assert_eq!(
        objects(&["a", "b", "c"].map(cluster).join("\n---\n")).warnings,
        [
            "input: Database/a and 2 more: Database.example.com is not modelled, so any pods that it would create or change are left out"
        ]
    );
}
