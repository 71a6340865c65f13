# yaml-language-server: $schema=../docs/scenario.schema.json
#
# Placeholder pods of low priority keep a node's worth of room warm. A burst preempts them and starts at once, and it
# is the placeholders that wait for new nodes.
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: headroom}
description: >-
  A burst of checkout pods, with and without placeholder pods that keep room warm for it.
inputs: [common/platform.yaml]
duration: 2h
events:
- {at: 0s, variants: [placeholders], scale: {workload: Deployment/default/placeholder, replicas: 6}}
- {at: 1h, scale: {workload: Deployment/default/checkout, replicas: 12}}
- {at: 1h5s, variants: [placeholders], expect: {runningPods: 12, pendingPods: 6}}
- {at: 1h5s, variants: [none], expect: {runningPods: {max: 7}}}
variants:
- name: none
  expect: {preemptions: 0}
- name: placeholders
  expect: {preemptions: {min: 5}}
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
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout}
spec:
  replicas: 6
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      containers:
      - name: checkout
        image: example.com/checkout:1
        resources: {requests: {cpu: 1, memory: 2Gi}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: placeholder}
value: -10
preemptionPolicy: Never
---
# They do nothing, and go at once.
apiVersion: apps/v1
kind: Deployment
metadata: {name: placeholder}
spec:
  replicas: 0
  selector: {matchLabels: {app: placeholder}}
  template:
    metadata: {labels: {app: placeholder}}
    spec:
      priorityClassName: placeholder
      terminationGracePeriodSeconds: 0
      containers:
      - name: placeholder
        image: example.com/placeholder:1
        resources: {requests: {cpu: 1, memory: 2Gi}}
