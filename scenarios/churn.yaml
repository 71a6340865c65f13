# yaml-language-server: $schema=../docs/scenario.schema.json
#
# A day of a shop under three disruption policies. Each dollar that consolidation saves is paid for in evictions.
#
# Compare the column "Evictions/$ saved": the evictions beyond those of the dearest variant, for each dollar saved.
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: churn}
description: >-
  A day of traffic under three disruption policies: what does each save, and how many evictions does that take?
inputs: [common/platform.yaml]
start: 2027-01-04T18:00:00Z
duration: 24h
seeds: 3
events:
# Every two hours from 18:00: the evening peak, a quiet night, and lunch.
- at: 0s
  load:
    workload: Deployment/default/*
    curve: [1.3, 2, 1.1, 0.6, 0.4, 0.4, 0.6, 1, 1.3, 1.8, 1.2, 1.1]
# Search also answers to crawlers, which come every 90 minutes.
- at: 0s
  load: {workload: Deployment/search/*, swing: 0.6, period: 90m}
variants:
- name: eager
  nodePools:
  - spec: {disruption: {consolidateAfter: 0s}}
- name: patient
  nodePools:
  - spec: {disruption: {consolidateAfter: 15m}}
- name: only-empty
  nodePools:
  - spec: {disruption: {consolidationPolicy: WhenEmpty}}
  expect: {evictions: 0}
expect:
  longestPendingSeconds: {max: 300}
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
      - {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ["4", "8", "16"]}
  disruption: {consolidateAfter: 5m}
---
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
        resources: {requests: {cpu: 300m, memory: 512Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront}
spec:
  replicas: 40
  selector: {matchLabels: {app: storefront}}
  template:
    metadata: {labels: {app: storefront}}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
        labelSelector: {matchLabels: {app: storefront}}
      containers:
      - name: storefront
        image: example.com/storefront:1
        resources: {requests: {cpu: 500m, memory: 1Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: storefront}
spec:
  maxUnavailable: 10%
  selector: {matchLabels: {app: storefront}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout}
spec:
  replicas: 12
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: checkout}}
      containers:
      - name: checkout
        image: example.com/checkout:1
        resources: {requests: {cpu: 1, memory: 2Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: checkout}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: checkout}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recommend}
spec:
  replicas: 8
  selector: {matchLabels: {app: recommend}}
  template:
    metadata: {labels: {app: recommend}}
    spec:
      containers:
      - name: recommend
        image: example.com/recommend:1
        resources: {requests: {cpu: 2, memory: 6Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: query, namespace: search}
spec:
  replicas: 10
  selector: {matchLabels: {app: query}}
  template:
    metadata: {labels: {app: query}}
    spec:
      containers:
      - name: query
        image: example.com/query:1
        resources: {requests: {cpu: 1, memory: 3Gi}}
