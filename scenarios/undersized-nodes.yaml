# yaml-language-server: $schema=../docs/scenario.schema.json
#
# A security agent runs as an Advanced DaemonSet, which Karpenter does not count when it sizes a node.
#
# The checkout pods fit a 4-core node only without the agent. Karpenter launches one, the agent gets there first, the
# pod stays pending, and Karpenter launches the same node again.
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: undersized-nodes}
description: >-
  Checkout scales out for lunch. Karpenter does not see the Kruise agent, so it keeps launching nodes that are too
  small.
inputs: [common/platform.yaml]
duration: 3h
events:
- {at: 1h, scale: {workload: Deployment/default/checkout, replicas: 3}}
- {at: 1h5m, variants: [aware], expect: {pendingPods: 0}}
- {at: 1h30m, variants: [stock], expect: {pendingPods: {min: 1}}}
- {at: 2h, scale: {workload: Deployment/default/checkout, replicas: 2}}
variants:
- name: stock
  planner: stock
  expect: {launches: {min: 40}, longestPendingSeconds: 3600}
- name: aware
  planner: aware
  expect: {launches: {max: 8}, longestPendingSeconds: {max: 70}}
expect:
  final: {pendingPods: 0}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: kubernetes.io/arch, operator: In, values: [amd64]}
      - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
      - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
      - {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ["2", "4", "8"]}
  disruption: {consolidateAfter: 5m}
---
# Karpenter reads only apps/v1 DaemonSets.
apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata: {name: security-agent}
spec:
  selector: {matchLabels: {app: security-agent}}
  template:
    metadata: {labels: {app: security-agent}}
    spec:
      tolerations: [{operator: Exists}]
      containers:
      - name: security-agent
        image: example.com/security-agent:1
        resources: {requests: {cpu: 600m, memory: 512Mi}}
---
# Two fit an 8-core node with the agent. A third is what goes wrong.
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout}
spec:
  replicas: 2
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      containers:
      - name: checkout
        image: example.com/checkout:1
        resources: {requests: {cpu: 3500m, memory: 4Gi}}
