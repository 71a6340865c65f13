# yaml-language-server: $schema=../docs/scenario.schema.json
#
# A cache daemon gets a volume of its own on each node, through the volumeClaimTemplates extension.
#
# The claim is named after the node. If it is retained, each node that goes leaves a volume behind that nothing will
# use again.
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: daemon-claims}
description: >-
  Two daily peaks launch nodes, and each gets a 200 GiB cache volume. Retained claims pile up as the nodes go.
inputs: [common/platform.yaml]
duration: 48h
events:
- at: 0s
  load: {workload: Deployment/default/render, curve: [1, 1, 4, 6, 4, 1], step: 30m}
variants:
- name: delete
  expect: {final: {orphanedClaims: 0}}
- name: retain
  inputs: [common/retained-cache.yaml]
  expect: {final: {orphanedClaims: {min: 10}}}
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
apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata: {name: cache}
spec:
  selector: {matchLabels: {app: cache}}
  volumeClaimTemplates:
  - metadata: {name: cache}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 200Gi}}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      tolerations: [{operator: Exists}]
      containers:
      - name: cache
        image: example.com/cache:1
        resources: {requests: {cpu: 200m, memory: 512Mi}}
        volumeMounts: [{name: cache, mountPath: /cache}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: render}
spec:
  replicas: 4
  selector: {matchLabels: {app: render}}
  template:
    metadata: {labels: {app: render}}
    spec:
      containers:
      - name: render
        image: example.com/render:1
        resources: {requests: {cpu: 2, memory: 4Gi}}
