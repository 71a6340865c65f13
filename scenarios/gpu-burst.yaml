# yaml-language-server: $schema=../docs/scenario.schema.json
#
# Forty training runs arrive at once. The GPU pool's limit lets eight run at a time, and the nodes go when the last is
# done.
#
# GPU nodes take five minutes to start, for their drivers and images.
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: gpu-burst}
description: >-
  Forty training runs queue behind a limit of eight GPUs, or sixteen. The nodes go once the last run ends.
inputs: [common/platform.yaml]
duration: 6h
settings: {nodeStartup: 5m}
events:
- at: 30m
  apply:
    apiVersion: batch/v1
    kind: Job
    metadata: {name: sweep}
    spec:
      completions: 40
      parallelism: 40
      template:
        metadata: {annotations: {nodecast/duration: 45m}}
        spec:
          restartPolicy: Never
          tolerations: [{key: nvidia.com/gpu, operator: Exists}]
          containers:
          - name: train
            image: example.com/train:1
            resources: {requests: {cpu: 3, memory: 12Gi}, limits: {nvidia.com/gpu: 1}}
- {at: 1h, variants: [eight], expect: {pendingPods: 32}}
- {at: 3h, variants: [sixteen], expect: {completions: 40}}
variants:
- name: eight
- name: sixteen
  nodePools:
  - {name: gpu, spec: {limits: {nvidia.com/gpu: 16}}}
expect: {completions: 40, evictions: 0, final: {nodes: 1, pendingPods: 0}}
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
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: gpu}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: kubernetes.io/arch, operator: In, values: [amd64]}
      - {key: node.kubernetes.io/instance-type, operator: In, values: [g5.xlarge, g6.xlarge]}
  limits: {nvidia.com/gpu: 8}
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 5m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tracker}
spec:
  replicas: 2
  selector: {matchLabels: {app: tracker}}
  template:
    metadata: {labels: {app: tracker}}
    spec:
      containers:
      - name: tracker
        image: example.com/tracker:1
        resources: {requests: {cpu: 500m, memory: 1Gi}}
