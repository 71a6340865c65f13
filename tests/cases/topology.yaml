# A zonal spread opens a node in each zone.
given: [Deployment web: {replicas: 7, spread: [Spread web: {}]}]
plan: {newNodes requested cpu: ["3", "2", "2"], newNodes zone: [a, b, c]}
---
# maxSkew on hostnames is a cap on each node.
given: [Deployment web: {replicas: 5, spread: [Spread web: {by: HOST, maxSkew: 2}]}]
plan: {newNodes requested pods: ["2", "2", "1"]}
---
# Running pods count, but not those that are terminating, finished or in another namespace.
given:
- C2 n1: {zone: a}
- C2 n2: {zone: b}
- C4 n3: {zone: c}
- Pod one: {node: n1, app: web}
- Pod two: {node: n2, app: web}
- Pod leaving: {node: n3, app: web, deleted: "2027-01-04T12:00:20Z"}
- Pod done: {node: n3, app: web, phase: Failed}
- Pod foreign: {node: n3, app: web, namespace: other}
- Pod new: {app: web, spread: [Spread web: {}]}
plan: {placements node: n3}
---
# Too few domains for minDomains cap each at maxSkew.
given: [Deployment web: {replicas: 5, spread: [Spread web: {minDomains: 4}]}]
plan: {placements count: 3, unschedulable reason: [TopologySpread, TopologySpread], unschedulable detail: ~minDomains}
---
# ScheduleAnyway spreads while it can, and then gives way.
given: [Deployment web: {replicas: 5, spread: [Spread web: {whenUnsatisfiable: ScheduleAnyway}]}]
plan: {newNodes zone: [a, b, c]}
plan --preference-policy Ignore: {newNodes instanceType: c8}
---
# By default, zones that the pod's own affinity rules out are no domains.
given:
- Unmanaged n1: {zone: c}
- Deployment web: {replicas: 4, terms: [Term: [In ZONE: [a, b]]], spread: [Spread web: {}]}
plan: {newNodes zone: [a, b], newNodes requested pods: ["2", "2"]}
---
# With nodeAffinityPolicy Ignore, an empty zone that the pod cannot use holds the others at maxSkew.
given:
- Unmanaged n1: {zone: c}
- Deployment web: {replicas: 4, terms: [Term: [In ZONE: [a, b]]], spread: [Spread web: {nodeAffinityPolicy: Ignore}]}
plan: {placements count: 2, unschedulable count: 2}
---
# A tainted node's zone is a domain by default.
given:
- Pool default: {requires: [In ZONE: [a, b]]}
- Unmanaged n1: {zone: c, taints: [Taint theirs: {}]}
- Deployment web: {replicas: 4, spread: [Spread web: {}]}
plan: {placements count: 2, unschedulable count: 2}
---
# With nodeTaintsPolicy Honor it is not.
given:
- Pool default: {requires: [In ZONE: [a, b]]}
- Unmanaged n1: {zone: c, taints: [Taint theirs: {}]}
- Deployment web: {replicas: 4, spread: [Spread web: {nodeTaintsPolicy: Honor}]}
plan: {placements count: 4}
---
# A zone with no node and nothing to launch holds nobody back, except in Karpenter's count.
given:
- Catalog: [Type c4: {cpu: 4, also: [Offer a: {price: 0.2}, Offer b: {price: 0.2}, Offer c: {price: 0.2, available: false}]}]
- Deployment web: {replicas: 4, spread: [Spread web: {}]}
plan: {newNodes zone: [a, b]}
plan --planner stock: {unschedulable: ~web}
---
# matchLabelKeys leaves the old revision's pods out of the count.
given:
- C8 n1: {}
- Pod old: {node: n1, app: web, labels: {revision: "1"}}
- Pod new: {app: web, labels: {revision: "2"}, spread: [Spread web: {matchLabelKeys: [revision]}]}
plan: {placements node: n1}
---
# A spread that does not select its own pod does not count it.
given: [Deployment web: {replicas: 4, spread: [Spread db: {}]}]
plan: {newNodes instanceType: c4}
---
# Spread works over capacity types and custom keys, and over two keys at once.
given:
- Pool default: {bought: [spot, on-demand], requires: [In rack: [r1, r2]]}
- Deployment web: {replicas: 4, spread: [Spread web: {by: BOUGHT}, Spread web: {by: rack}]}
plan: {newNodes capacityType distinct: [spot, on-demand], newNodes labels rack distinct: [r1, r2]}
---
# A key that no node has strands a hard spread, and passes anti-affinity. Karpenter fails both.
given:
- Pod spread: {app: spread, spread: [Spread spread: {by: rack}]}
- Deployment apart: {replicas: 2, apart: [App apart: {by: rack}]}
plan: {newNodes instanceType: c2, unschedulable pod: default/spread}
plan --planner stock: {unschedulable count: 3}
---
# Zonal anti-affinity places one pod in each zone, in one plan.
given: [Deployment web: {replicas: 4, apart: [App web: {by: ZONE}]}]
plan: {newNodes zone: [a, b, c], unschedulable reason: PodAntiAffinity}
---
# A running pod's required anti-affinity repels others. Its preferred one does not.
given:
- C4 n1: {}
- C4 n2: {}
- Pod strict: {node: n1, apart: [App web: {}]}
- Pod mild: {node: n2, ratherApart: [Weigh 1: {App web: {}}]}
- Pod web: {app: web}
plan: {placements node: n2}
---
# Preferred anti-affinity is kept while nodes can be had.
given: [Pool default: {limits: {nodes: 2}}, Deployment web: {replicas: 3, cpu: 500m, ratherApart: [Weigh 1: {App web: {}}]}]
plan: {newNodes count: 2}
plan --preference-policy Ignore: {newNodes count: 1}
---
# Affinity follows a running pod into its zone, and waits for one that does not exist.
given:
- C2 n1: {zone: c}
- Pod db: {node: n1, app: db, cpu: 2}
- Pod web: {near: [App db: {by: ZONE}]}
- Pod same-node: {near: [App db: {}]}
- Pod lonely: {near: [App cache: {by: ZONE}]}
plan: {newNodes zone: c, unschedulable pod: [default/same-node, default/lonely], unschedulable reason distinct: PodAffinity}
---
# Affinity to a smaller pod of the same plan works, and that pod is listed first.
given: [Pod web: {cpu: 2, near: [App db: {}]}, Pod db: {app: db}]
plan: {newNodes instanceType: c4, placements pod inOrder: [default/db, default/web]}
---
# Zonal affinity to a pod of the same plan that could go anywhere.
given: [Pod db: {app: db, cpu: 8}, Pod web: {near: [App db: {by: ZONE}]}]
plan: {newNodes count: 2, newNodes zone distinct count: 1}
---
# Pods that attract each other start somewhere, and stay in that zone.
given: [Deployment web: {replicas: 3, cpu: 5, near: [App web: {by: ZONE}]}]
plan: {newNodes count: 3, newNodes zone distinct count: 1}
---
# Pods that must share a node fill one, and no more.
given: [Deployment web: {replicas: 3, cpu: 3, near: [App web: {}]}]
plan: {newNodes instanceType: c8, unschedulable count: 1}
---
# A term reads its own namespace, unless it lists or selects others.
given:
- Namespace data: {tier: storage}
- C2 n1: {zone: b}
- Pod db: {node: n1, app: db, namespace: data, cpu: 2}
- Pod own: {near: [App db: {by: ZONE}]}
- Pod listed: {near: [App db: {by: ZONE, namespaces: [data]}]}
- Pod selected: {near: [App db: {by: ZONE, namespaceSelector: {matchLabels: {tier: storage}}}]}
- Pod by-name: {near: [App db: {by: ZONE, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: data}}}]}
- Pod everywhere: {near: [App db: {by: ZONE, patch: {namespaceSelector: {}}}]}
plan: {newNodes zone: b, unschedulable pod: default/own}
---
# A term without a selector selects nothing.
given: [Deployment web: {replicas: 2, apart: [topologyKey: HOST]}]
plan: {newNodes count: 1}
---
# mismatchLabelKeys keeps tenants apart, and each together.
given:
- Deployment red: {replicas: 2, labels: {tenant: red}, apart: &others [{topologyKey: HOST, labelSelector: {matchExpressions: [Exists tenant: {}]}, mismatchLabelKeys: [tenant]}]}
- Deployment blue: {replicas: 2, labels: {tenant: blue}, apart: *others}
plan: {newNodes instanceType: [c2, c2]}
---
# A daemon's pod satisfies affinity on a new node, and offends anti-affinity.
given:
- DaemonSet agent: {cpu: 100m}
- Pod friend: {near: [App agent: {}]}
- Pod foe: {apart: [App agent: {}]}
plan: {placements pod: default/friend, unschedulable pod: default/foe}
---
# Spread and limits together: each zone gets a node before any gets two.
given: [Pool default: {limits: {cpu: 6}}, Deployment web: {replicas: 6, spread: [Spread web: {}]}]
plan: {newNodes zone: [a, b, c]}
---
# Spread over zones and hostnames at once.
given: [Deployment web: {replicas: 4, spread: [Spread web: {}, Spread web: {by: HOST}]}]
plan: {newNodes count: 4, newNodes zone distinct count: 3}
---
# Replicas whose volumes are all in one zone cannot spread, and wait.
given:
- [Unmanaged n2: {zone: b}, Bound data-db-0: &a {where: [In ZONE: [a]]}, Bound data-db-1: *a]
- StatefulSet db: {replicas: 2, claims: [Request data: {}], spread: [Spread db: {}]}
plan: {placements count: 1, unschedulable reason: TopologySpread}
---
# The emptiest zone may have no type that is large enough; another within the skew is tried. Karpenter tries one.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1}, Type c8: {cpu: 8, also: [Offer c: {price: 0.4}]}]
- [C2 n1: {zone: c}, Pod old: {node: n1, app: web}, Pod new: {app: web, cpu: 5, spread: [Spread web: {maxSkew: 2}]}]
plan: {newNodes zone: c}
plan --planner stock: {unschedulable pod: default/new}
---
# Two required affinities are both met, by one pod that matches both.
given:
- [C4 n1: {}, C4 n2: {}, Pod db: {node: n1, app: db}, Pod both: {node: n2, app: db, labels: {tier: hot}}]
- Pod web: {near: [App db: {}, {topologyKey: HOST, labelSelector: {matchLabels: {tier: hot}}}]}
plan: {placements node: n2}
---
# Zonal anti-affinity between two workloads of one plan.
given: [Pod a: {app: a, apart: [App b: {by: ZONE}]}, Pod b: {app: b}]
plan: {newNodes zone distinct count: 2}
