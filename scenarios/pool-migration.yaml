# yaml-language-server: $schema=../docs/scenario.schema.json
#
# The NodePool moves from x86 to Graviton at noon, which makes every node drift.
#
# Its budgets hold the replacement until 17:00 and then let one node go at a time. The database's budget paces its own
# pods.
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: pool-migration}
description: >-
  A NodePool moves to Graviton at noon. Budgets hold the drift until the evening, then replace one node at a time.
inputs: [common/platform.yaml]
start: 2027-01-04T10:00:00Z # a Monday
duration: 10h
events:
- {at: 2h, apply: common/graviton-pool.yaml}
- {at: 6h59m, expect: {driftedNodes: {min: 5}}}
- {at: 8h, expect: {driftedNodes: 0}}
expect:
  podsLost: 0
  final: {pendingPods: 0, runningPods: 51}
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
  disruption:
    consolidateAfter: 5m
    budgets:
    - {nodes: "1"}
    # No node is replaced during office hours.
    - {nodes: "0", reasons: [Drifted, Underutilized], schedule: 0 9 * * mon-fri, duration: 8h}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 48
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: api}}
      containers:
      - name: api
        image: example.com/api:1
        resources: {requests: {cpu: 750m, memory: 1536Mi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api}
spec:
  maxUnavailable: 10%
  selector: {matchLabels: {app: api}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  replicas: 3
  selector: {matchLabels: {app: postgres}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Gi}}}
  template:
    metadata: {labels: {app: postgres}}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: postgres}}
      containers:
      - name: postgres
        image: example.com/postgres:1
        resources: {requests: {cpu: 2, memory: 8Gi}}
        volumeMounts: [{name: data, mountPath: /data}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: postgres}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: postgres}}
