# A pending pod's funnels come nearest miss first, and name the object behind each step.
given:
- Pool default: {requires: [In ZONE: [a]]}
- Pool small: {requires: [Lt CORES: 8]}
- Pool tainted: {taints: [Taint theirs: {}]}
- [Bound data: {where: [In ZONE: [b]]}, Pod db: {cpu: 6, volumes: [Mount data: {}]}]
explain pod/default/db:
  state: Pending
  funnels nodePool inOrder: [small, default, tainted]
  funnels nodePool=small stages left inOrder: [3, 2, 0]
  funnels nodePool=small stages last detail: "~cpu 6.* 4"
  funnels nodePool=default stages last object: PersistentVolume/pv-data
  funnels nodePool=tainted stages last detail: ~theirs
---
# A funnel counts the types after each of the pod's requirements, and names the daemon that holds a port.
given: [DaemonSet gateway: {port: 80, cpu: 100m}, Pod web: {port: 80, terms: [Term: [Gt CORES: 2]]}]
explain pod/web: {funnels stages left inOrder: [3, 2, 0], funnels stages last object: DaemonSet/default/gateway}
---
# A placed pod has its node, and the types that came next.
given: [Pod web: {cpu: 3}]
explain pod/default/web:
  state: Placed
  node instanceType: c4
  runnersUp instanceType inOrder: [c2, c8]
  runnersUp short cpu: "1"
  runnersUp hourlyCost: [0.1, 0.4]
  funnels stages last left: 2
---
# A pod that a quota refuses is explained too.
given: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: cap}, spec: {hard: {pods: 1}}}, StatefulSet db: {replicas: 2}]
explain pod/default/db-1: {state: Refused, summary: ~cap}
---
# A daemon pod that lacks room is pending, and says on which node.
given:
- [C2 n1: {}, Pod web: {node: n1, cpu: 2}, DaemonSet agent: {api: KRUISE}]
- Pod agent-x: {app: agent, owner: agent, kind: DaemonSet, api: KRUISE, terms: [Named n1: {}]}
explain pod/default/agent-x: {state: Pending, summary: "~n1.*cpu 1"}
---
# A name that is not there gets the nearest that is.
given: [C2 node-one: {}, Pod web: {}]
explain pod/default/wbe: {status: 2, stderr: ~pod/default/web}
explain node/node-on: {status: 2, stderr: ~node/node-one}
explain deployment/web: {status: 2, stderr: ~pod/NAMESPACE/NAME}
---
# A node that can go says where each pod would, and what replaces it.
given: [C8 n1: {}, C2 n2: {annotations: {PROTECT: "true"}}, Pod a: {node: n1, cpu: 2}, Pod b: {node: n1, cpu: 1500m}]
explain node/n1:
  karpenter removes: true
  pods destination inOrder: [n2, a new node]
  replacements instanceType: c2
  smallestChange: []
  hourlySaving: 0.3
---
# A held node has the smallest change that frees it, and what that saves.
given: [C8 n1: {}, Pod web: {node: n1, app: web}, Budget guard: {app: web, minAvailable: 1}]
explain node/n1: {karpenter removes: false, karpenter summary: ~guard, smallestChange: ~guard, hourlySaving: 0.3}
---
# A node that is just too full says how much less would do.
given: [C4 n1: {}, Pod web: {node: n1, cpu: 2100m}]
explain node/n1: {smallestChange: "~cpu 100m.*c2", hourlySaving: 0.1}
---
# Karpenter's verdict leads, where ours differs.
given: [C2 n1: {}, DaemonSet agent: {api: KRUISE}, DaemonPod agent: {api: KRUISE, node: n1}]
explain node/n1: {karpenter removes: false, karpenter summary: ~agent, smallestChange: ~bridge, hourlySaving: 0.1, aware removes: true, pods destination: goes with the node}
---
# A node that goes only together with another says so.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1}, Type c4: {cpu: 4, price: 0.15}]
- [C2 n1: {}, C2 n2: {}, Pod a: {node: n1, cpu: 2}, Pod b: {node: n2, cpu: 2}]
explain node/n1: {karpenter summary: ~together with n2, smallestChange: [], hourlySaving: 0.05, replacements instanceType: c4}
---
# It does so even while an empty node is next in line.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1}, Type c4: {cpu: 4, price: 0.15}]
- [C2 n1: {}, C2 n2: {}, C2 idle: {taints: [Taint busy: {}]}, Pod a: {node: n1, cpu: 2}, Pod b: {node: n2, cpu: 2}]
explain node/n1: {karpenter removes: true}
---
# Unmanaged, deleting and planned nodes can be asked about.
given: [Unmanaged theirs: {cpu: 1}, C2 leaving: {deleted: "2027-01-04T11:59:00Z"}, Pod web: {cpu: 2}]
explain node/theirs: {karpenter blockers kind: Unmanaged, smallestChange: []}
explain node/leaving: {karpenter removes: true}
explain node/new00001: {node instanceType: c2}
