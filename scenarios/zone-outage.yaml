# yaml-language-server: $schema=../docs/scenario.schema.json
#
# A zone is lost for half an hour. Stateless pods move to the other zones within a node's start-up time.
#
# A database pod cannot follow: its volume is in the zone that is gone.
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: zone-outage}
description: >-
  us-east-1a is lost for half an hour. The web pods move; the database pod waits for the zone that has its volume.
inputs: [common/platform.yaml]
duration: 3h
events:
- {at: 55m, expect: {pendingPods: 0, runningPods: 27}}
- {at: 1h, zoneOutage: {zone: us-east-1a, for: 30m}}
- {at: 1h10m, expect: {pendingPods: 1}}
- {at: 1h35m, expect: {pendingPods: 0}}
expect:
  longestPendingSeconds: {min: 1800, max: 1900}
  final: {pendingPods: 0, runningPods: 27, claims: 3}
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
metadata: {name: web}
spec:
  replicas: 24
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
        labelSelector: {matchLabels: {app: web}}
      containers:
      - name: web
        image: example.com/web:1
        resources: {requests: {cpu: 500m, memory: 1Gi}}
---
# One replica in each zone.
apiVersion: apps.kruise.io/v1beta1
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
