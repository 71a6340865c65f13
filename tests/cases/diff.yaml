# Costs are those of the settled cluster, so waste that is there already is not the change's.
given: [C8 idle: {taints: [Taint busy: {}]}, Deployment web: {replicas: 2}]
change: [Deployment web: {replicas: 4}]
diff: {hourlyCostBefore: 0.1, hourlyCostAfter: 0.2, objects changed: Deployment/default/web, nodesReplaced: 0, evictions: 0}
diff --fail-on cost=100%,pending,overcommitted: {}
diff --fail-on cost=99%: {status: 1}
---
# A change that changes nothing says so, and omitted replicas keep their count.
given: [Deployment web: {replicas: 3}]
change: [Deployment web: {}, Pool default: {}]
diff: {hourlyCostAfter: 0.2, objects changed: [], objects created: []}
---
# A manifest in the wrong namespace shows as created.
given: [Deployment web: {namespace: shop}]
change: [Deployment web: {replicas: 2}]
diff: {objects created: Deployment/default/web, hourlyCostAfter: 0.2}
diff -n shop: {objects changed: Deployment/shop/web, hourlyCostAfter: 0.1}
---
# What is in the base and not in the change is deleted, with its pods.
given: [C4 n1: {}, &web {ReplicaSet web: {cpu: 3}}, Pod web-1: {node: n1, app: web, owner: web, cpu: 3}, &db {Deployment db: {}}]
base: [*web, *db]
change: [*db]
diff: {objects deleted: ReplicaSet/default/web, hourlyCostBefore: 0.2, hourlyCostAfter: 0.1}
---
# Deleting a daemon frees its room.
given: [C4 n1: {}, &agent {DaemonSet agent: {api: KRUISE}}, DaemonPod agent: {api: KRUISE, node: n1}, Pod web: {node: n1, cpu: 2}]
base: [*agent]
change: []
diff: {hourlyCostAfter: 0.1, nodesReplaced: 1, evictions: 1}
---
# Deleting a NodePool drains its nodes, and strands the pods that need it.
given:
- [&old {Pool old: {}}, C2 n1: {pool: old}, Pod free: {node: n1, owner: free}, Pod tied: {node: n1, owner: tied, select: {POOL: old}}]
base: [*old]
change: []
diff: {evictions: 2, newlyUnschedulable pod: default/tied, hourlyCostAfter: 0.1}
---
# A NodePool change drifts and replaces nodes, but not one that is held.
given: [C2 n1: {}, C2 n2: {}, Pod a: {node: n1, cpu: 2}, Pod b: {node: n2, cpu: 2, annotations: {PROTECT: "true"}}]
change: [Pool default: {requires: [In TYPE: [c4]]}]
diff: {drifted node: [n1, n2], drifted replaced=false blockers object: Pod/default/b, nodesReplaced: 1, evictions: 1, hourlyCostAfter: 0.3}
---
# Only pods that the change strands fail the gate.
given: [Deployment huge: {cpu: 9}, Deployment web: {cpu: 6}]
change: [Pool default: {requires: [Lt CORES: 8]}, Deployment huge: {cpu: 10}]
diff --fail-on pending: {status: 1, newlyUnschedulable owner: Deployment/default/web}
---
# Faults that were there before fail no gate.
given: [Pod huge: {cpu: 9}, C2 n1: {annotations: {PROTECT: "true"}}, Pod hog: {node: n1, cpu: 2}, DaemonSet agent: {}]
change: [Deployment web: {}]
diff --fail-on pending,overcommitted: {hourlyCostAfter: 0.2}
---
# A daemon that grows stays pending on a full node of today, though consolidation would later replace the node.
given:
- [C2 full: {}, C4 roomy: {}, Pod a: {node: full, cpu: 1500m}, Pod b: {node: roomy, cpu: 2500m}]
- [DaemonSet agent: {api: KRUISE, cpu: 500m}, DaemonPod agent: {api: KRUISE, node: full, cpu: 500m}, DaemonPod agent: {api: KRUISE, node: roomy, cpu: 500m}]
change: [DaemonSet agent: {api: KRUISE, cpu: 800m}]
diff: {newlyOvercommitted node: full, shortNodes short cpu: 300m, shortNodes staysPending: true}
diff --fail-on overcommitted: {status: 1, newlyOvercommitted count: 1}
diff --fail-on pending: {status: 1, newlyOvercommitted count: 1}
---
# A critical daemon preempts the least important pods that make room.
given:
- [C2 n1: {}, Priority high: {value: 100}]
- [Pod important: {node: n1, priority: 100, priorityClassName: high}, Pod plain: {node: n1}]
change: [DaemonSet agent: {cpu: 500m, priorityClassName: system-node-critical}]
diff: {newlyOvercommitted node: n1, shortNodes preempts: default/plain, shortNodes staysPending: false}
---
# One whose class never preempts waits.
given: [C2 n1: {}, Priority polite: {value: 100, preemptionPolicy: Never}, Pod plain: {node: n1, cpu: 2}]
change: [DaemonSet agent: {cpu: 500m, priorityClassName: polite}]
diff: {newlyOvercommitted node: n1, shortNodes staysPending: true}
---
# A surge needs room for the old pod and the new.
given: [C2 n1: {}, Pod web: {node: n1}, DaemonSet agent: {cpu: 500m}, DaemonPod agent: {node: n1, cpu: 500m}]
change: [DaemonSet agent: {cpu: 700m, spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}]
diff: {shortNodes duringSurge: true, shortNodes short cpu: 200m}
diff --fail-on overcommitted: {status: 1}
---
# A surge of a daemon with a host port never completes.
given: [C8 n1: {}, Pod web: {node: n1, cpu: 6}, DaemonSet agent: {api: KRUISE, port: 80}, DaemonPod agent: {api: KRUISE, node: n1, port: 80}]
change: [DaemonSet agent: {api: KRUISE, port: 80, cpu: 900m, spec: {updateStrategy: {rollingUpdate: {maxSurge: 10%, maxUnavailable: 0}}}}]
diff: {shortNodes detail: ~host port}
---
# A new daemon whose port a pod holds stays pending there.
given: [C4 n1: {}, Pod web: {node: n1, cpu: 2500m, port: 80, annotations: {PROTECT: "true"}}]
change: [DaemonSet agent: {port: 80}]
diff: {shortNodes detail: ~80, newlyUnschedulable owner: DaemonSet/default/agent}
---
# A new daemon that makes a pod too large for any node strands its next replica.
given: [Deployment web: {cpu: 7500m}]
change: [DaemonSet agent: {api: KRUISE}]
diff: {newlyUnschedulable owner: Deployment/default/web}
diff --planner stock: {newlyUnschedulable count: 1, newlyOvercommitted count: 1}
---
# A changed template replaces the pods, which is no eviction.
given: [C2 n1: {}, StatefulSet db: {}, Pod db-0: {node: n1, app: db, owner: db, kind: StatefulSet}]
change: [StatefulSet db: {cpu: 3}]
diff: {podsRolled: 1, evictions: 0, hourlyCostAfter: 0.2}
---
# A SidecarSet enlarges new pods only.
given: [C2 n1: {}, Pod old: {node: n1, app: web, cpu: 2, annotations: {PROTECT: "true"}}, Deployment api: {cpu: 2}]
change: [SidecarSet proxy: {app: api, cpu: 100m}]
diff: {hourlyCostBefore: 0.2, hourlyCostAfter: 0.3}
---
# A node class change replaces every node, each pod evicted once.
given: [NodeClass default: {}, C2 n1: {}, C2 n2: {}, Pod a: {node: n1, cpu: 2}, Pod b: {node: n2, cpu: 2}]
change: [NodeClass default: {userData: echo hello}]
diff: {nodesReplaced: 2, evictions: 2, hourlyCostAfter: 0.2, drifted detail: ~EC2NodeClass/default}
---
# A drifted node counts as replaced even if consolidation would have taken it anyway.
given: [C8 n1: {}, Pod a: {node: n1}]
change: [Pool default: {labels: {team: red}}]
diff: {nodesReplaced: 1, drifted node: n1}
---
# A new taint that running pods do not tolerate leaves their nodes drifted and held.
given: [C2 n1: {}, Pod a: {node: n1}]
change: [Pool default: {taints: [Taint theirs: {}]}]
diff: {nodesReplaced: 0, drifted blockers kind: PodUnschedulable}
---
# A quota that refuses new replicas fails the pending gate.
given: [Deployment web: {replicas: 3}]
change: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: cap}, spec: {hard: {pods: 2}}}]
diff --fail-on pending: {status: 1, newlyRefused count: 1}
---
# A new SidecarSet that enlarges a daemon is checked on today's nodes.
given: [C2 n1: {}, Pod web: {node: n1, cpu: 1500m}, DaemonSet agent: {cpu: 500m}, DaemonPod agent: {node: n1, cpu: 500m}]
change: [SidecarSet proxy: {app: agent, cpu: 200m}]
diff: {newlyOvercommitted short cpu: 200m}
---
# A changed workload of a kind that is not modelled fails any gate.
given: [Deployment web: {}]
change: [{apiVersion: example.com/v1, kind: Flock, metadata: {name: birds}, spec: {replicas: 3, template: {spec: {Spec: {}}}}}]
diff: {objects unmodelled: ~birds}
diff --fail-on cost=50%: {status: 1, stderr: ~birds}
---
# A daemon whose selector narrows gives its room back.
given: [C4 n1: {}, DaemonSet agent: {}, DaemonPod agent: {node: n1}, Pod web: {node: n1, cpu: 2}]
change: [DaemonSet agent: {select: {runs: agent}}]
diff: {hourlyCostAfter: 0.1}
