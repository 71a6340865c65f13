# A production cluster in eu-west-1, recorded with `nodecast snapshot` and replayed. It has:
#
# - Kruise: a UnitedDeployment, a WorkloadSpread, a PersistentPodState, a SidecarSet that sizes itself, a BroadcastJob
#   and an AdvancedCronJob. There are three kinds of daemon: native, Kruise and a vendor's.
# - Karpenter: a NodeOverlay, a static NodePool, a CapacityBuffer and a capacity reservation.
# - Beside them: Istio, KEDA, an Argo Rollout, Prometheus, a quota, a managed node group and Fargate.
# - Money: a reservation, a Savings Plan, a discount, and a node whose type the catalog lacks.
#
# tests/fixtures/eu-west-1.yaml has the commented manifests that it was recorded from.
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: eu-west-1}
description: A recorded production cluster takes a busy morning and loses a zone.
inputs: [cluster.json]
start: 2030-01-01T00:00:00Z
duration: 12h
settings:
  featureGates: NodeOverlay=true,StaticCapacity=true,CapacityBuffer=true
events:
# One pod needs a device that is not modelled, and the quota refuses three.
- {at: 30m, expect: {pendingPods: 1, refusedPods: 3}}
- {at: 6h, scale: {workload: Deployment/shop/checkout, replicas: 20}}
- {at: 6h10m, expect: {pendingPods: 1}}
# Two search pods and the ledger are tied to zone c, and wait for it.
- {at: 8h, zoneOutage: {zone: eu-west-1c, for: 1h}}
- {at: 8h30m, expect: {pendingPods: 4}}
- {at: 10h, scale: {workload: Deployment/shop/checkout, replicas: 3}}
expect:
  completions: {min: 1}
  final: {pendingPods: 1, refusedPods: 3, stuckDaemons: 0}
