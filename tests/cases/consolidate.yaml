# Nodes with nothing but daemons of any kind, mirror pods and finished pods are empty. Karpenter keeps two of them.
given:
- C2 native: {labels: {runs: native}}
- C2 kruise: {labels: {runs: kruise}}
- C2 marked: {}
- C2 mirror: {}
- DaemonSet native: {select: {runs: native}}
- DaemonSet kruise: {api: KRUISE, select: {runs: kruise}}
- DaemonPod native: {node: native, select: {runs: native}}
- DaemonPod kruise: {node: kruise, api: KRUISE, select: {runs: kruise}, port: 80}
- Pod marked: {node: marked, select: {HOST: marked}, annotations: {cluster-autoscaler.kubernetes.io/daemonset-pod: "true"}}
- Pod mirror: {node: mirror, owner: mirror, api: v1, kind: Node}
- Pod done: {node: mirror, phase: Succeeded}
- Pod leaving: {node: mirror, owner: web, deleted: "2027-01-04T12:00:20Z"}
consolidate:
  hourlyCostAfter: 0
  actions reason: Empty
  actions moves: []
  onlyOurs node: [kruise, marked]
  onlyOurs blockers object: [DaemonSet/default/kruise, Pod/default/marked]
---
# A node whose pods cost nothing to disrupt is empty to Karpenter. We keep their room.
given: [C2 n1: {}, Pod filler: {node: n1, priority: -40000000}]
consolidate: {actions: []}
consolidate --planner stock: {actions reason: Empty}
---
# A node goes when its pods fit on the others.
given: [C4 n1: {}, C4 n2: {}, Pod one: {node: n1}, Pod two: {node: n2, cpu: 2}, Pod three: {node: n2}]
consolidate: {actions remove: n1, actions launch: [], actions moves to: n2, actions reason: Underutilized, hourlyCostBefore: 0.4, hourlyCostAfter: 0.2}
---
# Pods move onto an unmanaged node, which itself never goes.
given: [Unmanaged n1: {}, Unmanaged idle: {}, C2 n2: {}, Pod web: {node: n2}]
consolidate: {actions remove: n2, kept blockers kind: [Unmanaged, Unmanaged]}
---
# A node is replaced by a cheaper one that has room for the daemons too, whose pods do not move.
given: [C8 n1: {}, DaemonSet agent: {api: KRUISE}, DaemonPod agent: {api: KRUISE, node: n1}, Pod web: {node: n1, cpu: 1500m}]
consolidate: {actions launch instanceType: c4, actions moves pod: default/web, kept blockers kind: NoCheaperReplacement}
---
# Several nodes merge into one that is cheaper than their sum.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1}, Type c8: {cpu: 8, price: 0.15}]
- [C2 n1: {}, C2 n2: {}, C2 n3: {}, Pod a: {node: n1, cpu: 2}, Pod b: {node: n2, cpu: 2}, Pod c: {node: n3, cpu: 2}]
consolidate: {actions count: 1, actions remove: [n1, n2, n3], hourlyCostAfter: 0.15}
---
# An equal price is no saving, though Karpenter's floats make it one.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1}, Type c4: {cpu: 4, price: 0.2}, Type c6: {cpu: 6, price: 0.3}]
- [C2 n1: {}, C4 n2: {}, Pod a: {node: n1, cpu: 2}, Pod b: {node: n2, cpu: 4}]
consolidate: {actions: []}
consolidate --planner stock: {actions launch instanceType: c6}
---
# A type is judged at its dearest zone.
given:
- Catalog: [Type c4: {cpu: 4, price: 0.2}, Type c2: {cpu: 2, also: [Offer a: {price: 0.1}, Offer b: {price: 0.25}]}]
- [C4 n1: {}, Pod web: {node: n1}]
consolidate: {actions: [], kept blockers detail: "~dearest zone"}
---
# An on-demand node is replaced by spot where the pool allows both.
given: [Pool default: {bought: [spot, on-demand]}, C2 n1: {}, Pod web: {node: n1}]
consolidate: {actions launch capacityType: spot, hourlyCostAfter: 0.04}
---
# Where no cheaper type has spot, we take on-demand. Karpenter's replacement never launches.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1}, Type c4: {cpu: 4, price: 0.2}]
- [Pool default: {bought: [spot, on-demand]}, C4 n1: {}, Pod web: {node: n1}]
consolidate: {hourlyCostAfter: 0.1, onlyOurs blockers kind: ReplacementFails}
---
# A spot node is not replaced with the gate off, nor with it on and under 15 cheaper types.
given: [Pool default: {bought: [spot, on-demand]}, C8 n1: {bought: spot}, Pod web: {node: n1}]
consolidate: {actions: [], kept blockers kind: [SpotToSpotDisabled, TooFewSpotTypes]}
consolidate --feature-gates SpotToSpotConsolidation=true: {actions: [], kept blockers detail: "~2 .*15"}
---
# With 15 cheaper types it is.
given:
- Catalog:
  - Type c8: {cpu: 8, spot: 0.16}
  - [Type t1: &small {cpu: 2, spot: 0.05}, Type t2: *small, Type t3: *small, Type t4: *small, Type t5: *small, Type t6: *small, Type t7: *small]
  - [Type t8: *small, Type t9: *small, Type t10: *small, Type t11: *small, Type t12: *small, Type t13: *small, Type t14: *small, Type t15: *small]
- [Pool default: {bought: [spot]}, C8 n1: {bought: spot}, Pod web: {node: n1}]
consolidate: {actions: [], blockers kind: SpotToSpotDisabled, blockers monthlySaving: 80.3}
consolidate --feature-gates SpotToSpotConsolidation=true: {hourlyCostAfter: 0.05}
---
# Several spot nodes need only one cheaper type. Without the gate, one of them can still be deleted.
given: [Pool default: {bought: [spot]}, C8 n1: {bought: spot}, C8 n2: {bought: spot}, Pod a: {node: n1}, Pod b: {node: n2}]
consolidate: {hourlyCostAfter: 0.16}
consolidate --feature-gates SpotToSpotConsolidation=true: {hourlyCostAfter: 0.04}
---
# The cheaper types must meet minValues by themselves.
given: [Pool default: {requires: [Exists TYPE: {minValues: 2}]}, C4 n1: {}, Pod web: {node: n1}]
consolidate: {actions: [], kept blockers kind: MinValues}
consolidate --min-values-policy BestEffort: {actions: []}
---
# The replacement comes from the heaviest pool.
given: [Pool heavy: {weight: 10}, C8 n1: {}, Pod web: {node: n1}]
consolidate: {actions launch nodePool: heavy}
---
# A pool at its limit can replace a node. One above it cannot.
given:
- [Pool default: {limits: {cpu: 8}}, C8 n1: {}, Pod a: {node: n1, select: {POOL: default}}]
- [Pool over: {limits: {cpu: 4}}, C8 n2: {pool: over}, Pod b: {node: n2, select: {POOL: over}}]
consolidate: {actions remove: n1, kept node=n2 blockers kind: NodePoolLimit}
---
# A pending pod that needs the limit that an empty node uses up is placed once that node is gone.
given: [Pool default: {limits: {cpu: 4}}, C2 n1: {}, Pod big: {cpu: 4}]
consolidate: {actions remove: n1, actions wave: 1, placements afterWave: 1, newNodes instanceType: c4}
---
# WhenEmpty removes only empty nodes.
given: [Pool default: {policy: WhenEmpty}, C8 n1: {}, C8 n2: {}, Pod web: {node: n1}]
consolidate: {actions remove: n2, kept blockers kind: ConsolidationPolicy, kept blockers object: NodePool/default}
---
# Balanced takes a move that saves half of the pool's price for all of its disruption, and no less.
given:
- Catalog: [Tiny: {}, Type c6: {cpu: 6, price: 0.3}]
- [Pool default: {policy: Balanced}, C8 n1: {}, Pod a: {node: n1, cpu: 4, select: {POOL: default}}]
- [Pool other: {policy: Balanced}, C8 n2: {pool: other}, Pod b: {node: n2, cpu: 5, select: {POOL: other}}]
consolidate: {actions remove: n1, kept node=n2 blockers kind: ConsolidationPolicy}
---
# consolidateAfter Never keeps even an empty node.
given: [Pool default: {after: Never}, C2 n1: {}]
consolidate: {actions: [], kept blockers kind: ConsolidateAfter}
---
# consolidateAfter runs from the last pod event. A node within it takes no moved pods.
given:
- Pool default: {after: 10m}
- [Claimed n1: {lastPodEventTime: "2027-01-04T11:55:00Z"}, Pod a: {node: n1}]
- [C2 n2: {}, Pod b: {node: n2}]
consolidate: {actions: [], kept node=n1 blockers kind: ConsolidateAfter, kept node=n2 blockers kind: ConsolidateAfter}
consolidate --now 2027-01-04T12:05:00Z: {hourlyCostAfter: 0.1}
---
# Without a pod event it runs from initialization.
given:
- Pool default: {after: 1h}
- Claimed n1: {conditions: [Is Initialized: {since: "2027-01-04T11:30:00Z"}]}
consolidate: {actions: []}
consolidate --now 2027-01-04T12:31:00Z: {actions remove: n1}
---
# A node that is still starting stays, and so does one whose pods would go there.
given: [NodeClaim early: {conditions: [Is Launched: {}]}, C2 n1: {}, Pod web: {node: n1}]
consolidate: {actions: [], kept blockers kind: [NotInitialized, NotInitialized]}
---
# Pending pods are provisioned first, and one that fits nowhere stops nothing.
given: [C8 n1: {}, C2 idle: {taints: [Taint busy: {}]}, Pod web: {node: n1}, Pod huge: {cpu: 9}, Pod far: {select: {ZONE: b}, cpu: 2}]
consolidate: {hourlyCostBefore: 0.5, hourlyCostAfter: 0.2, newNodes zone: b, unschedulable pod: default/huge}
---
# An empty node that a pending pod needs is not removed from under it.
given: [C2 n1: {}, Pod web: {}]
consolidate: {actions: [], newNodes: [], kept node: n1}
---
# Anti-affinity, host ports and spread hold through a move.
given:
- [C2 n1: {}, C2 n2: {}, Pod a1: &apart {node: n1, app: a, cpu: 100m, apart: [App a: {}]}, Pod a2: {<<: *apart, node: n2}]
- [C2 n3: {zone: b}, C2 n4: {zone: b}, Pod b1: &port {node: n3, port: 80, cpu: 100m, select: {ZONE: b}}, Pod b2: {<<: *port, node: n4}]
- [C2 n5: {zone: c}, Pod c1: &spread {node: n5, app: c, cpu: 100m, spread: [Spread c: {}]}, Pod c2: {<<: *spread, node: n1}, Pod c3: {<<: *spread, node: n3}]
consolidate: {actions remove: n2, actions moves to: n3}
---
# A pod whose affinity is to a pod of the same node moves after it.
given: [C8 n1: {}, Pod db: {node: n1, app: db, cpu: 500m}, Pod web: {node: n1, near: [App db: {}]}]
consolidate: {hourlyCostAfter: 0.1, actions moves pod inOrder: [default/db, default/web]}
---
# A move must fit the attach limit of where it goes.
given:
- Catalog: [Tiny: {volumeLimits: {disk.csi.test: 1}}]
- [C2 n1: {}, C2 n2: {}, Slots n1: {count: 1}, Slots n2: {count: 1}, Bound a: {}, Bound b: {}]
- [Pod a: {node: n1, volumes: [Mount a: {}]}, Pod b: {node: n2, volumes: [Mount b: {}]}]
consolidate: {actions: []}
---
# Pods that share a ReadWriteOnce claim move together.
given:
- [C2 n1: {}, C2 n2: {}, C8 n3: {}, Bound data: {}]
- [Pod a: &held {node: n1, annotations: {PROTECT: "true"}}, Pod b: {<<: *held, node: n2}]
- [Pod one: &shares {node: n3, volumes: [Mount data: {}]}, Pod two: *shares]
consolidate: {actions remove: n3, actions moves to distinct count: 1, actions moves step: [1, 1]}
---
# A ReadWriteOncePod claim moves with its pod.
given: [C8 n1: {}, Bound data: {mode: ReadWriteOncePod, where: [In ZONE: [a]]}, Pod db: {node: n1, volumes: [Mount data: {}]}]
consolidate: {hourlyCostAfter: 0.1, then: {consolidate: {actions: []}}}
---
# An ephemeral volume does not tie its pod's successor to the zone.
given:
- [C2 n1: {}, C2 n2: {zone: b, annotations: {PROTECT: "true"}}, Bound web-tmp: {where: [In ZONE: [a]]}]
- Pod web: {node: n1, volumes: [Scratch tmp: {}]}
consolidate: {actions moves to: n2}
---
# A terminating pod of either StatefulSet kind already needs its room, in its volume's zone.
given:
- [C8 n1: {zone: b}, Bound data-db-0: {where: [In ZONE: [b]]}, StatefulSet db: {api: KRUISE, cpu: 3, claims: [Request data: {}]}]
- Pod db-0: {node: n1, app: db, owner: db, kind: StatefulSet, api: KRUISE, cpu: 3, volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}], deleted: "2027-01-04T12:00:20Z"}
- [C8 n2: {zone: c}, StatefulSet log: {select: {ZONE: c}}]
- Pod log-0: {node: n2, app: log, owner: log, kind: StatefulSet, select: {ZONE: c}, deleted: "2027-01-04T12:00:20Z"}
consolidate: {actions launch zone=b instanceType: c4, actions launch zone=c instanceType: c2, actions moves pod: [default/db-0, default/log-0]}
---
# A moved pod gets the sidecar that it lacks today.
given: [C8 n1: {}, SidecarSet proxy: {app: web, cpu: 1500m}, Pod web: {node: n1, app: web, owner: web}]
consolidate: {actions launch instanceType: c4}
---
# A daemon's claims go with the node, unless they are retained.
given:
- [C2 n1: {}, Bound logs-deleted-n1: {}, Bound logs-retained-n1: {}]
- DaemonSet deleted: {api: KRUISE, claims: [Request logs: {}]}
- DaemonSet retained: {api: KRUISE, claims: [Request logs: {}], spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Retain}}}
consolidate: {actions deletedClaims: default/logs-deleted-n1, actions orphanedClaims: default/logs-retained-n1}
---
# A daemon's local volume holds nothing.
given:
- [C8 n1: {}, Local logs-agent-n1: {node: n1}, Pod web: {node: n1}]
- DaemonSet agent: {api: KRUISE, cpu: 100m, claims: [Request logs: {}]}
consolidate: {hourlyCostAfter: 0.1, actions deletedClaims: default/logs-agent-n1}
---
# A node whose type has no price is kept, and said to be.
given: [Node n1: {type: odd, cpu: 4}, Pod web: {node: n1}]
consolidate: {actions: [], kept blockers kind: Unpriced}
---
# An empty one goes all the same.
given: [Node n1: {type: odd, cpu: 4}]
consolidate: {actions remove: n1}
---
# The node that saves most for each pod moved goes first. A pod's deletion cost weighs in.
given:
- [Pool default: {budgets: [nodes: "1"]}, Unmanaged spare: {cpu: 2}]
- [C2 n1: {}, Pod a: {node: n1, cpu: 2, annotations: {controller.kubernetes.io/pod-deletion-cost: "999999999"}}]
- [C2 n2: {}, Pod b: {node: n2, cpu: 2}]
consolidate: {actions remove: n2}
---
# Two nodes do not merge into one of the same type as either: one is deleted.
given: [C4 n1: {}, C4 n2: {}, Pod a: {node: n1, cpu: 2}, Pod b: {node: n2, cpu: 2}]
consolidate: {actions launch: [], actions moves count: 1}
---
# A preference that a move would break holds the node, unless preferences are ignored.
given: [C2 n1: {}, C2 n2: {}, Pod a: &web {node: n1, app: web, ratherApart: [Weigh 1: {App web: {}}]}, Pod b: {<<: *web, node: n2}]
consolidate: {actions: [], kept blockers kind: [Preference, Preference], kept hourlySaving: [0.1, 0.1]}
consolidate --preference-policy Ignore: {hourlyCostAfter: 0.1}
---
# A pod does not move next to one whose anti-affinity repels it.
given: [C4 n1: {annotations: {PROTECT: "true"}}, C2 n2: {}, Pod strict: {node: n1, apart: [App web: {}]}, Pod web: {node: n2, app: web}]
consolidate: {actions: []}
---
# A cordoned node takes no pods, and goes itself like any other.
given: [C8 n1: {unschedulable: true}, C2 n2: {}, Pod web: {node: n2}]
consolidate: {actions remove: n1, actions count: 1}
---
# A move leaves room for a daemon that has yet to start on its destination.
given: [C2 n1: {annotations: {PROTECT: "true"}}, C2 n2: {}, DaemonSet agent: {api: KRUISE, cpu: 500m}, Pod a: {node: n1}, Pod b: {node: n2}]
consolidate: {actions: []}
---
# A replacement has an attach slot for its daemon's claim, and the claim goes again with the node.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1, volumeLimits: {disk.csi.test: 1}}, Type c4: {cpu: 4, price: 0.2, volumeLimits: {disk.csi.test: 2}}, Type c8: {cpu: 8, price: 0.4}]
- [C8 n1: {}, Bound data: {}, Pod db: {node: n1, volumes: [Mount data: {}]}, DaemonSet agent: {api: KRUISE, cpu: 100m, claims: [Request logs: {}]}]
consolidate: {actions launch instanceType: c4, actions deletedClaims: default/logs-agent-n1, then: {plan: {newClaims: []}}}
---
# An on-demand node moves into a free reservation.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1, also: [Offer a: {as: reserved, price: 0.05, reservationId: cr-1, count: 1}]}]
- [Pool default: {bought: [reserved, on-demand]}, C2 n1: {}, C2 n2: {}, Pod a: {node: n1, cpu: 2}, Pod b: {node: n2, cpu: 2}]
consolidate: {actions launch capacityType: reserved, hourlyCostAfter: 0.15, then: {consolidate: {actions: []}}}
---
# A reservation that costs more than the node is no saving, though Karpenter takes it for free.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1}, Type c4: {cpu: 4, price: 0.2, also: [Offer a: {as: reserved, price: 0.2, reservationId: cr-1, count: 1}]}]
- [Pool default: {bought: [reserved, on-demand]}, C2 n1: {}, Pod a: {node: n1, cpu: 2}]
consolidate: {hourlyCostAfter: 0.1}
consolidate --planner stock: {hourlyCostAfter: 0.2}
---
# A spot node whose pod needs on-demand is no spot-to-spot case.
given: [Pool default: {bought: [spot, on-demand]}, Pool steady: {weight: 10}, C8 n1: {bought: spot}, Pod web: {node: n1}]
consolidate: {actions launch capacityType: on-demand, hourlyCostAfter: 0.1}
---
# A node whose offering is sold out keeps its price.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1}, Type c8: {cpu: 8, also: [Offer a: {price: 0.4, available: false}]}]
- [C8 n1: {}, Pod web: {node: n1}]
consolidate: {hourlyCostBefore: 0.4, hourlyCostAfter: 0.1}
---
# A scale-down frees its node.
given:
- [C2 n1: {}, C2 n2: {}, StatefulSet db: {replicas: 2, cpu: 2}]
- [Pod db-0: &db {node: n1, app: db, owner: db, kind: StatefulSet, cpu: 2}, Pod db-1: {<<: *db, node: n2}]
- StatefulSet db: {replicas: 1, cpu: 2}
consolidate: {actions remove: n2, actions reason: Empty}
---
# A CloneSet pod keeps its volume's zone where claims are reused, and not where they are not.
given:
- [C2 spare: {zone: b, annotations: {PROTECT: "true"}}, C2 n1: {}, C2 n2: {}]
- CloneSet keeps: {api: apps.kruise.io/v1alpha1, cpu: 1500m, claims: [Request data: {}]}
- CloneSet drops: {cpu: 1500m, claims: [Request data: {}]}
- [Bound data-keeps-x: &a {where: [In ZONE: [a]]}, Bound data-drops-x: *a]
- Pod keeps-x: &clone {node: n1, app: keeps, owner: keeps, kind: CloneSet, api: KRUISE, cpu: 1500m, labels: {apps.kruise.io/cloneset-instance-id: x}, volumes: [{name: data, persistentVolumeClaim: {claimName: data-keeps-x}}]}
- Pod drops-x: {<<: *clone, node: n2, app: drops, owner: drops, volumes: [{name: data, persistentVolumeClaim: {claimName: data-drops-x}}]}
consolidate: {actions remove: n2}
