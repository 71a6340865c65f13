# A node lists all that holds it, each with its object.
given:
- Pool default: {policy: WhenEmpty, budgets: [nodes: "0"]}
- [C8 n1: {annotations: {PROTECT: "true"}}, Local data: {node: n1}]
- Pod batch: {node: n1, annotations: {PROTECT: "true"}}
- Pod db: {node: n1, app: db, volumes: [Mount data: {}]}
- Pod pinned: {node: n1, terms: [Named n1: {}]}
- [Budget native: {app: db, allowed: 0}, KruiseBudget kruise: {app: db, maxUnavailable: 1, allowed: 0}]
consolidate:
  kept blockers kind: [DoNotDisrupt, DoNotDisrupt, ConsolidationPolicy, NodePoolBudget, PodDisruptionBudget, PodUnavailableBudget, LocalVolume, PinnedPod]
  kept blockers kind=DoNotDisrupt object: [Node/n1, Pod/default/batch]
  kept blockers kind=LocalVolume object: PersistentVolumeClaim/default/data
  kept blockers kind=PodUnavailableBudget object: PodUnavailableBudget/default/kruise
---
# Blockers are ranked by what lifting each would save in a month.
given:
- [C8 n1: {}, Pod a: {node: n1, app: a, cpu: 2, select: {ZONE: a}}, Budget dear: {app: a, allowed: 0}]
- [C4 n2: {zone: b}, Pod b: {node: n2, select: {ZONE: b}, annotations: {PROTECT: "true"}}]
- [C2 n3: {zone: c}, Pod c: {node: n3, app: c, select: {ZONE: c}}, Budget harmless: {app: c, allowed: 0}]
consolidate:
  blockers object inOrder: [PodDisruptionBudget/default/dear, Pod/default/b, "", PodDisruptionBudget/default/harmless]
  blockers monthlySaving inOrder: [219, 73, 0, 0]
---
# do-not-disrupt on many pods of one workload is one thing to lift.
given:
- [C4 n1: {}, C4 n2: {zone: b}]
- ReplicaSet web: {replicas: 2, annotations: &held {PROTECT: "true"}, cpu: 2, apart: &apart [App web: {}]}
- [Pod web-1: &web {node: n1, app: web, owner: web, cpu: 2, annotations: *held, apart: *apart}, Pod web-2: {<<: *web, node: n2}]
consolidate: {blockers object: ReplicaSet/default/web, blockers nodes: 2, blockers monthlySaving: 146}
---
# do-not-disrupt may be a time from the pod's start. Other values mean nothing, and daemons count.
given:
- [C2 timed: {}, Pod timed: {node: timed, started: "2027-01-04T11:00:00Z", annotations: {PROTECT: 2h}, cpu: null}]
- [C2 over: {}, Pod over: {node: over, started: "2027-01-04T11:00:00Z", annotations: {PROTECT: 30m}, cpu: null}]
- [C2 unstarted: {}, Pod unstarted: {node: unstarted, annotations: {PROTECT: 1s}, cpu: null}]
- [C2 other: {annotations: {PROTECT: 2h}}, Pod other: {node: other, annotations: {PROTECT: "yes"}, cpu: null}]
- [C2 done: {}, Pod done: {node: done, phase: Succeeded, annotations: {PROTECT: "true"}}]
- [C2 daemon: {}, DaemonPod agent: {node: daemon, annotations: {PROTECT: "true"}}]
consolidate: {kept node: [timed, unstarted, daemon]}
---
# A pod that is pinned by a selector stays, and one that nothing else takes says why.
given:
- [C8 n1: {}, Pod pinned: {node: n1, select: {HOST: n1}}]
- [C8 n2: {labels: {disk: ssd}}, Pod picky: {node: n2, select: {disk: ssd}}]
consolidate: {actions: [], kept node=n1 blockers kind: PinnedPod, kept node=n2 blockers kind: PodUnschedulable, kept node=n2 blockers detail: ~disk}
---
# A node whose pods need two new nodes stays.
given: [Pool default: {requires: [In ZONE: [a, b]]}, C8 n1: {}, Pod a: &port {node: n1, port: 80}, Pod b: *port]
consolidate: {kept blockers kind: SeveralReplacements}
---
# A node of a pool that is not in the input stays.
given: [C2 n1: {pool: gone}]
consolidate: {kept blockers kind: NodePoolMissing, kept blockers object: NodePool/gone}
---
# An allowance of 1 only paces evictions.
given:
- [C8 n1: {}, Pod a: &web {node: n1, app: web, cpu: 500m}, Pod b: *web, Pod c: *web]
- Budget guard: {app: web, maxUnavailable: 1, allowed: 1}
consolidate: {hourlyCostAfter: 0.1, actions moves step: [1, 2, 3]}
---
# So does a Kruise budget's, and it returns for the next node.
given:
- [C2 n1: {}, C2 n2: {}, Unmanaged spare: {}, Pod a: &web {node: n1, app: web}, Pod b: *web, Pod c: {<<: *web, node: n2}]
- KruiseBudget guard: {app: web, maxUnavailable: 1, allowed: 1}
consolidate: {kept node: spare, actions moves step: [1, 2, 3]}
---
# Without a status, the allowance comes from the healthy pods. Percentages round up.
given:
- Unmanaged spare: {cpu: 64}
- [C2 all: {}, Pod all-1: &all {node: all, app: all}, Pod all-2: *all, Budget all: {app: all, minAvailable: 2}]
- [C2 half: {}, Pod half-1: &half {node: half, app: half}, Pod half-2: *half, Budget half: {app: half, minAvailable: 50%}]
- [C2 most: {}, Pod most-1: &most {node: most, app: most}, Pod most-2: *most, Budget most: {app: most, minAvailable: 51%}]
- [C2 sick: {}, Pod sick-1: &sick {node: sick, app: sick}, Pod sick-2: {<<: *sick, ready: "False"}, Budget sick: {app: sick, maxUnavailable: 1}]
- [C2 some: {}, Pod some-1: {node: some, app: some}, Budget some: {app: some, maxUnavailable: 1%}]
consolidate: {kept node: [spare, all, most, sick]}
---
# A Kruise budget without a status counts its target's replicas. Karpenter never reads it.
given:
- [C8 n1: {}, CloneSet web: {replicas: 2}]
- [Pod web-a: &web {node: n1, app: web, owner: web, kind: CloneSet, api: KRUISE}, Pod web-b: *web]
- KruiseBudget guard: {targetRef: {apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet, name: web}, minAvailable: 2}
consolidate: {actions: [], kept blockers kind: PodUnavailableBudget}
consolidate --planner stock: {actions remove: n1, warnings: ~guard}
---
# A Kruise budget for a native StatefulSet does not cover the Advanced one of the same name.
given:
- [C8 n1: {}, StatefulSet db: {api: KRUISE}, Pod db-0: {node: n1, app: db, owner: db, kind: StatefulSet, api: KRUISE}]
- KruiseBudget guard: {targetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}, minAvailable: 1, allowed: 0}
consolidate: {actions remove: n1}
---
# A Kruise budget that guards only updates, and a budget of another namespace, hold nothing.
given:
- [C8 n1: {}, Pod web: {node: n1, app: web}]
- KruiseBudget updates: {app: web, minAvailable: 1, allowed: 0, annotations: {kruise.io/pub-protect-operations: UPDATE}}
- Budget elsewhere: {app: web, namespace: other, allowed: 0}
consolidate: {actions remove: n1}
---
# Kruise enforces no budget in kube-system.
given:
- [C8 n1: {}, Pod dns: {node: n1, app: dns, namespace: kube-system}]
- KruiseBudget guard: {app: dns, namespace: kube-system, minAvailable: 1, allowed: 0}
consolidate: {actions remove: n1}
---
# Two PodDisruptionBudgets on one pod block, whatever they allow.
given: [C8 n1: {}, Pod web: {node: n1, app: web}, Budget one: {app: web, allowed: 5}, Budget two: {app: web, allowed: 5}]
consolidate: {kept blockers object: [PodDisruptionBudget/default/one, PodDisruptionBudget/default/two]}
---
# A budget on a daemon holds an empty node, unless the pod tolerates the drain.
given:
- [C2 n1: {}, C2 n2: {}, Budget guard: {app: agent, allowed: 0}]
- [DaemonPod agent: {node: n1}, DaemonPod agent: {node: n2, tolerations: [operator: Exists]}]
consolidate: {kept node: n1}
---
# The default budget is 10%, rounded up, of the nodes that are left.
given:
- Pool default: {budgets: null}
- [C2 a: {}, C2 b: {}, C2 c: {}, C2 d: {}, C2 e: {}, C2 f: {}, C2 g: {}, C2 h: {}, C2 i: {}, C2 j: {}, C2 k: {}]
consolidate: {actions wave=1 remove count: 2, actions wave=2 remove count: 1, actions last wave: 10}
---
# Each pool has its own budget, and the strictest of a reason counts.
given:
- Pool default: {budgets: [nodes: "3", {nodes: "2", reasons: [Empty]}, {nodes: "0", reasons: [Drifted]}]}
- Pool other: {budgets: [nodes: "1"]}
- [C2 a: {}, C2 b: {}, C2 c: {}, C2 d: {pool: other}, C2 e: {pool: other}]
consolidate: {actions wave=1 remove count: 3, actions wave=2 remove count: 2}
---
# A node that is not ready uses up the budget.
given:
- Pool default: {budgets: [nodes: "1"]}
- [C2 sick: {ready: "False", annotations: {PROTECT: "true"}}, C2 idle: {}]
consolidate: {actions: [], kept node=idle blockers detail: ~1 node.*not ready}
---
# A schedule is in force from its firing until, but not at, the end of its duration.
given: [Pool default: {budgets: [{nodes: "0", schedule: 0 9 * * mon-fri, duration: 8h}]}, C2 n1: {}]
consolidate --now 2027-01-04T08:59:59Z: {actions remove: n1}
consolidate --now 2027-01-04T09:00:00Z: {kept blockers kind: NodePoolBudget}
consolidate --now 2027-01-04T16:59:59Z: {actions: []}
consolidate --now 2027-01-04T17:00:00Z: {actions remove: n1}
consolidate --now 2027-01-03T12:00:00Z: {actions remove: n1}
consolidate --now 2027-01-04T12:00:00+09:00: {actions remove: n1}
---
# Macros are schedules too. The week starts on Sunday.
given: [Pool default: {budgets: [{nodes: "0", schedule: "@weekly", duration: 24h}]}, C2 n1: {}]
consolidate --now 2027-01-03T12:00:00Z: {actions: []}
consolidate: {actions remove: n1}
---
# With a budget of one, two nodes never merge.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1}, Type c4: {cpu: 4, price: 0.15}]
- [Pool default: {budgets: [nodes: "1"]}, C2 n1: {}, C2 n2: {}, Pod a: {node: n1, cpu: 2}, Pod b: {node: n2, cpu: 2}]
consolidate: {actions: []}
---
# A pod that Kruise takes for unavailable may always go, and so may one that opts out.
given:
- [Unmanaged spare: {}, KruiseBudget guard: {app: web, minAvailable: 9, allowed: 0}]
- [C2 n1: {}, Pod unready: {node: n1, app: web, ready: "False"}]
- [C2 n2: {}, Pod marked: {node: n2, app: web, labels: {unavailable-pod.kruise.io/upgrade: "true"}}]
- [C2 n3: {}, Pod exempt: {node: n3, app: web, annotations: {pub.kruise.io/no-protect: "true"}}]
- [C2 n4: {}, Pod healthy: {node: n4, app: web}]
consolidate: {kept node: [spare, n4]}
---
# Freeing a pod from its node saves only what its room elsewhere does not cost.
given:
- [C8 n1: {}, Local small: {node: n1}, Pod small: {node: n1, cpu: 3, volumes: [Mount small: {}]}, Pod filler: {node: n1, cpu: 1}]
- [C8 n2: {taints: [Taint full: {}]}, Pod large: {node: n2, cpu: 7, select: {HOST: n2}}]
consolidate: {blockers kind=LocalVolume monthlySaving: 146, blockers kind=PinnedPod monthlySavingWithOthers: 0}
