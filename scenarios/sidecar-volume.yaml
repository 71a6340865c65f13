# yaml-language-server: $schema=../docs/scenario.schema.json
#
# A SidecarSet adds an init container that unpacks a model into a volume of its own.
#
# The manifests of the Deployment show no volume, yet each new pod takes an EBS attach slot. Karpenter sizes new nodes
# by cpu and memory alone, so it plans more pods on one than can attach.
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: sidecar-volume}
description: >-
  A SidecarSet gives every ranker pod a volume. On the restart, attach limits decide how many nodes are needed.
inputs: [common/platform.yaml]
duration: 2h
events:
- {at: 20m, expect: {nodes: 1, claims: 0}}
- at: 30m
  apply:
    apiVersion: apps.kruise.io/v1alpha1
    kind: SidecarSet
    metadata: {name: model-loader}
    spec:
      selector: {matchLabels: {app: ranker}}
      initContainers:
      - name: unpack
        image: example.com/unpack:1
        volumeMounts: [{name: model, mountPath: /model}]
      volumes:
      - name: model
        ephemeral:
          volumeClaimTemplate:
            spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
# Running pods stay as they are. Only new ones get the sidecar.
- {at: 35m, expect: {claims: 0}}
- {at: 40m, restart: {workload: Deployment/default/ranker}}
- {at: 1h, scale: {workload: Deployment/default/ranker, replicas: 100}}
variants:
- {name: stock, planner: stock}
- {name: aware, planner: aware}
expect:
  final: {pendingPods: 0, outdatedPods: 0, claims: 100, nodes: {min: 4}}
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
metadata: {name: ranker}
spec:
  replicas: 40
  selector: {matchLabels: {app: ranker}}
  template:
    metadata: {labels: {app: ranker}}
    spec:
      containers:
      - name: ranker
        image: example.com/ranker:1
        resources: {requests: {cpu: 50m, memory: 128Mi}}
