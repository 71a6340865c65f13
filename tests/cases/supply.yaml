# The heaviest pool wins whatever it costs, and among equals the last by name.
given:
- Pool heavy-a: {weight: 10}
- Pool heavy-b: {weight: 10, requires: [In TYPE: [c8]]}
- Pool light: {weight: 1}
- Pod web: {}
plan: {newNodes nodePool: heavy-b, hourlyCost: 0.4}
---
# A node that is being opened takes a pod that a heavier pool would have had.
given: [Pool heavy: {weight: 10}, Pod first: {cpu: 2, select: {POOL: default}}, Pod second: {}]
plan: {newNodes nodePool: default}
---
# A limit counts running nodes and rules out the types that would pass it. The rest spills to the next pool.
given:
- Pool default: {weight: 10, limits: {cpu: 6}}
- Pool spill: {}
- C4 n1: {}
- Pod old: {node: n1, cpu: 4}
- Deployment web: {replicas: 2, cpu: 2}
plan: {newNodes nodePool=default instanceType: c2, newNodes nodePool=spill instanceType: c2}
---
# Limits are on capacity, not on what is left of it for pods.
given:
- Catalog: [Tiny: {reserved: {cpu: 500m}}]
- Pool default: {limits: {cpu: 3500m}}
- Pod web: {cpu: 3}
plan: {newNodes: [], unschedulable reason: NodePoolLimit, unschedulable detail: "~cpu limit of 3.5"}
---
# A limit is filled exactly, though Karpenter first charges each node as its largest type.
given: [Pool default: {limits: {memory: 16Gi}}, Deployment web: {replicas: 5, apart: [App web: {}]}]
plan: {newNodes instanceType: [c2, c2, c2, c2], unschedulable reason: NodePoolLimit}
---
# A node that is being deleted no longer counts against a limit.
given: [Pool default: {limits: {cpu: 4}}, C4 n1: {deleted: "2027-01-04T11:59:00Z"}, Pod web: {cpu: 3}]
plan: {newNodes instanceType: c4}
---
# A node limit counts running nodes. Karpenter overshoots it within one pass.
given: [Pool default: {limits: {nodes: 2}}, C2 n1: {}, Deployment web: {replicas: 4, apart: [App web: {}]}]
plan: {newNodes count: 1, unschedulable count: 2}
plan --planner stock: {newNodes count: 3}
---
# A pool that is not ready, or is being deleted, launches nothing.
given:
- Pool default: {patch: {status: {conditions: [Is Ready: {status: "False"}]}}}
- Pool leaving: {patch: {metadata: {deletionTimestamp: "2027-01-04T11:00:00Z"}}}
- Pod web: {}
plan: {newNodes: [], unschedulable reason: NoNodePool}
---
# Spot is taken where it is allowed, and one on-demand pod makes its whole node on-demand.
given:
- Pool default: {bought: [spot, on-demand]}
- Pod any: {select: {ZONE: a}}
- Pod steady: {select: {ZONE: b, BOUGHT: on-demand}}
- Pod beside: {select: {ZONE: b}}
plan: {newNodes zone=a capacityType: spot, newNodes zone=b capacityType: on-demand, hourlyCost: 0.14}
---
# A pool with no capacity-type requirement allows spot.
given: [Pool default: {patch: {spec: {template: {spec: {requirements: []}}}}}, Pod web: {}]
plan: {newNodes capacityType: spot}
---
# The cheapest available offering is launched, and spot that is dearer than on-demand is not.
given:
- Catalog:
  - Type c2: {cpu: 2, also: [Offer a: {price: 0.3}, Offer b: {price: 0.1, available: false}, Offer c: {price: 0.2}, Offer a: {as: spot, price: 0.25}]}
- Pool default: {bought: [spot, on-demand]}
- Pod web: {}
plan: {newNodes zone: c, newNodes capacityType: on-demand, hourlyCost: 0.2}
---
# A larger type is launched where it is the cheaper.
given: [Catalog: [Type small: {cpu: 2, price: 0.2}, Type large: {cpu: 8, price: 0.15}], Pod web: {}]
plan: {newNodes instanceType: large}
---
# A reservation is used first, as often as it has room.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1}, Type c4: {cpu: 4, price: 0.2, also: [Offer b: {as: reserved, price: 0.2, reservationId: cr-1, count: 2}]}]
- Pool default: {bought: [reserved, on-demand]}
- Deployment web: {replicas: 3, apart: [App web: {}]}
plan: {newNodes capacityType=reserved zone: [b, b], newNodes capacityType=on-demand instanceType: c2}
plan --feature-gates ReservedCapacity=false: {newNodes instanceType: [c2, c2, c2]}
---
# A pool of reserved nodes only stops at the reservation's size.
given:
- Catalog: [Type c4: {cpu: 4, price: 0.2, also: [Offer b: {as: reserved, price: 0.2, reservationId: cr-1, count: 1}]}]
- Pool default: {bought: [reserved]}
- Deployment web: {replicas: 2, cpu: 3}
plan: {newNodes capacityType: reserved, unschedulable count: 1, unschedulable detail: ~reserv}
---
# --zones narrows where nodes launch.
given: [Pod any: {}, Pod elsewhere: {select: {ZONE: a}}]
plan --zones c: {newNodes zone: c, unschedulable pod: default/elsewhere}
---
# GPUs are counted, also when only a limit names them, and an unknown resource fits nowhere.
given:
- Catalog: [Tiny: {}, Type g1: {cpu: 8, price: 1, has: {GPU: 1}}, Type g4: {cpu: 8, price: 3, has: {GPU: 4}}]
- Deployment train: {replicas: 5, limits: {GPU: 1}}
- Pod exotic: {limits: {example.com/fpga: 1}}
plan: {newNodes instanceType: [g4, g1], unschedulable detail: ~example.com/fpga 1}
---
# A GPU type is not launched for an ordinary pod, even where it is the cheapest.
given:
- Catalog: [Tiny: {}, Type g1: {cpu: 2, price: 0.05, has: {GPU: 1}}]
- Pod web: {}
plan: {newNodes instanceType: c2}
---
# A limit on GPUs holds.
given:
- Catalog: [Type g1: {cpu: 8, price: 1, has: {GPU: 1}}]
- Pool default: {limits: {GPU: 2}}
- Deployment train: {replicas: 3, limits: {GPU: 1}}
plan: {newNodes count: 2, unschedulable reason: NodePoolLimit}
---
# Pod slots, memory and what the kubelet reserves all size a node.
given:
- Catalog: [Tiny: {pods: 3, reserved: {memory: 1Gi}}]
- Deployment many: {replicas: 4, cpu: 10m, select: {ZONE: a}}
- Pod heavy: {memory: 3073Mi, select: {ZONE: b}}
plan: {newNodes zone=a instanceType: [c2, c2], newNodes zone=b instanceType: c4, newNodes zone=b allocatable memory: 7Gi}
---
# The largest pods go first, each onto the new node with the fewest pods.
given: [Pod a: {cpu: 1}, Pod b: {cpu: 6}, Pod c: {cpu: 5}, Pod d: {cpu: 2}]
plan: {newNodes requested pods: ["2", "2"]}
---
# Running nodes fill by name, unmanaged ones too.
given: [C4 n2: {}, Unmanaged n1: {}, Deployment web: {replicas: 3, cpu: 2}]
plan: {newNodes: [], placements node: [n1, n1, n2], hourlyCost: 0}
---
# A node without allocatable has its capacity.
given: [C4 n1: {patch: {status: {allocatable: null}}}, Pod web: {cpu: 4}]
plan: {placements node: n1}
---
# A node that is still starting takes pods, after those that run.
given: [NodeClaim early: {conditions: [Is Launched: {}]}, C2 n1: {}, Deployment web: {replicas: 3, cpu: 2}]
plan: {newNodes: [], placements node=n1 count: 1, placements count: 3}
---
# A starting node's startup and not-ready taints are waited out.
given:
- Pool default: {startupTaints: [Taint booting: {}]}
- NodeClaim n1: {conditions: [Is Launched: {}, Is Registered: {}], spec: {startupTaints: [Taint booting: {}]}, nodeName: n1}
- C4 n1: {ready: "False", labels: {karpenter.sh/registered: "true"}, taints: [Taint booting: {}, Taint node.kubernetes.io/not-ready: {}]}
- Pod web: {}
plan: {newNodes: [], placements node: n1}
---
# Cordoned, unready and disrupted nodes take nothing.
given:
- C4 cordoned: {unschedulable: true, taints: [Taint node.kubernetes.io/unschedulable: {}]}
- C4 cordoned-by-hand: {unschedulable: true}
- C4 unready: {ready: "False", taints: [Taint node.kubernetes.io/not-ready: {}]}
- C4 disrupted: {taints: [Taint karpenter.sh/disrupted: {}]}
- Pod web: {}
plan: {newNodes instanceType: c2}
---
# A deleting node takes nothing, and its pods need a new home, but not its daemons.
given:
- C8 n1: {deleted: "2027-01-04T11:59:00Z"}
- DaemonSet agent: {api: KRUISE}
- DaemonPod agent: {api: KRUISE, node: n1}
- Pod old: {node: n1, cpu: 2, owner: old}
- Pod web: {}
plan: {newNodes instanceType: c4, placements pod: [default/old, default/web]}
---
# A terminating pod still holds its room, and a finished one does not.
given:
- C2 n1: {}
- C2 n2: {}
- Pod leaving: {node: n1, cpu: 2, deleted: "2027-01-04T12:00:20Z"}
- Pod done: {node: n2, cpu: 2, phase: Succeeded}
- Pod web: {cpu: 2}
plan: {placements node: n2}
---
# A plan's saved result needs no more nodes, and costs what the plan said.
given:
- DaemonSet agent: {api: KRUISE, cpu: 500m, claims: [Request cache: {}]}
- StatefulSet db: {replicas: 3, claims: [Request data: {}], spread: [Spread db: {}]}
- Deployment web: {replicas: 2, cpu: 250m}
- Pod huge: {cpu: 9}
plan:
  hourlyCost: 0.3
  unschedulable pod: default/huge
  then:
    plan: {newNodes: [], placements: [], newClaims: [], runningHourlyCost: 0.3, unschedulable pod: default/huge}
    explain pod/default/db-2: {state: Running}
---
# Pending pods are an answer, until a gate says otherwise.
given: [C2 n1: {}, Pod huge: {cpu: 9}, Pod web: {cpu: 3}]
plan: {unschedulable count: 1}
plan --fail-on pending: {status: 1, unschedulable count: 1, stderr: ~1 pod cannot run}
plan --fail-on overcommitted,cost=200%: {unschedulable count: 1}
plan --fail-on cost=199%: {status: 1, unschedulable count: 1}
plan --fail-on cost=0.19: {status: 1, unschedulable count: 1}
plan --fail-on lunch: {status: 2, stderr: ~the gates are}
---
# Bad input names its file, object and field.
given: [Pod web: {cpu: lots}]
plan: {status: 2, stderr: "~given.json.*web.*cpu"}
---
# Existing nodes offer only the extended resources, storage and hugepages that they list.
given:
- [C8 n1: {has: {GPU: 1, ephemeral-storage: 10Gi}}, C8 n2: {has: {hugepages-2Mi: 1Gi}}]
- [Deployment train: {replicas: 2, limits: {GPU: 1}}, Pod pages: {limits: {hugepages-2Mi: 1Gi}}, Pod scratch: {needs: {ephemeral-storage: 11Gi}}]
plan: {placements node: [n1, n2], unschedulable count: 2}
---
# A node that is over its allocatable in any resource takes nothing more.
given: [C4 n1: {}, Pod hog: {node: n1, memory: 9Gi}, Pod web: {}]
plan: {newNodes instanceType: c2, overcommitted short memory: 1Gi}
---
# A pod that names its node in the manifest takes room there, and is not planned.
given: [C2 n1: {}, Deployment tied: {nodeName: n1, cpu: 2}, Pod web: {}]
plan: {newNodes instanceType: c2}
---
# A pod of another scheduler gets a node too.
given: [Pod other: {schedulerName: mine, cpu: 3}]
plan: {newNodes instanceType: c4}
---
# A pool's labels are on its nodes, with the implied ones.
given: [Pool default: {labels: {team: red}}, Pod web: {select: {team: red, OS: linux, ARCH: amd64, POOL: default, BOUGHT: on-demand}}]
plan: {newNodes labels team: red, newNodes labels TYPE: c2, newNodes labels HOST count: 1}
---
# A NodeOverlay's price decides only with its gate on.
given:
- {apiVersion: karpenter.sh/v1alpha1, kind: NodeOverlay, metadata: {name: deal}, spec: {requirements: [In TYPE: [c4]], priceAdjustment: -60%}}
- Pod web: {}
plan: {newNodes instanceType: c2}
plan --feature-gates NodeOverlay=true: {newNodes instanceType: c4}
---
# A static pool's nodes take pods, and it launches no more for them.
given: [Pool default: {patch: {spec: {replicas: 1}}}, C2 n1: {}, Deployment web: {replicas: 3}]
plan: {newNodes: [], unschedulable count: 1}
