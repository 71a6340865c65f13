# yaml-language-server: $schema=../docs/scenario.schema.json
#
# Karpenter takes the pod of an Advanced DaemonSet for an ordinary pod, so a node that has one is never empty.
#
# Under WhenEmpty that is the only way a node goes: the nodes of the nightly batch are billed all day.
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: never-empty}
description: >-
  A nightly batch needs extra nodes for an hour. With a Kruise daemon on them, Karpenter never finds them empty.
inputs: [common/platform.yaml]
start: 2027-01-04T00:00:00Z
duration: 24h
variants:
- name: stock
  planner: stock
  expect: {removals: 0}
- name: aware
  planner: aware
  expect: {final: {nodes: 1}}
expect: {completions: 24, evictions: 0, final: {pendingPods: 0}}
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
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 2m}
---
apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata: {name: log-agent}
spec:
  selector: {matchLabels: {app: log-agent}}
  template:
    metadata: {labels: {app: log-agent}}
    spec:
      tolerations: [{operator: Exists}]
      containers:
      - name: log-agent
        image: example.com/log-agent:1
        resources: {requests: {cpu: 100m, memory: 128Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 3
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
      - name: api
        image: example.com/api:1
        resources: {requests: {cpu: 500m, memory: 1Gi}}
---
# 24 reports, 12 at a time, half an hour each.
apiVersion: batch/v1
kind: CronJob
metadata: {name: reports}
spec:
  schedule: 0 2 * * *
  jobTemplate:
    spec:
      completions: 24
      parallelism: 12
      template:
        metadata: {annotations: {nodecast/duration: 30m}}
        spec:
          restartPolicy: Never
          containers:
          - name: report
            image: example.com/report:1
            resources: {requests: {cpu: 3, memory: 6Gi}}
