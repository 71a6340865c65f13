# yaml-language-server: $schema=../docs/scenario.schema.json
#
# Workers on spot, through a day of interruptions, a price rise and two hours in which spot is sold out.
#
# A pool that also allows on-demand falls back to it. A pool of spot alone leaves the pods pending.
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: spot-interruptions}
description: >-
  A day on spot with interruptions and a two-hour drought, against falling back to on-demand and never using spot.
inputs: [common/platform.yaml]
duration: 24h
seeds: 3
events:
- {at: 0s, spotInterruptions: {percentPerHour: 5}}
- {at: 8h, priceChange: {capacityType: spot, factor: 1.4, for: 6h}}
- {at: 12h, soldOut: {capacityType: spot, for: 2h}}
- {at: 12h, spotInterruptions: {percent: 50}}
- {at: 13h, variants: [spot-only], expect: {pendingPods: {min: 10}}}
- {at: 13h, variants: [on-demand], expect: {pendingPods: 0}}
variants:
- name: spot-only
- name: fallback
  nodePools:
  - spec:
      template:
        spec:
          requirements:
          - {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}
          - &family {key: karpenter.k8s.aws/instance-family, operator: In, values: [c6a, c6i, c7i, m6a, m6i]}
          - &size {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ["4", "8"]}
  expect: {longestPendingSeconds: {max: 300}}
- name: on-demand
  nodePools:
  - spec:
      template:
        spec:
          requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}, *family, *size]
  expect: {interruptions: 0}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
      - {key: kubernetes.io/arch, operator: In, values: [amd64]}
      - {key: karpenter.k8s.aws/instance-family, operator: In, values: [c6a, c6i, c7i, m6a, m6i]}
      - {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ["4", "8"]}
  disruption: {consolidateAfter: 5m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 60
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers:
      - name: worker
        image: example.com/worker:1
        resources: {requests: {cpu: 1, memory: 1536Mi}}
