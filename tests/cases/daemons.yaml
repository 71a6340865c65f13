# A daemon of one zone is charged only there. Karpenter charges it wherever the type could be.
given: [DaemonSet agent: {select: {ZONE: b}}, Pod one: {cpu: 2, select: {ZONE: a}}, Pod two: {cpu: 2, select: {ZONE: b}}]
plan: {newNodes zone=a instanceType: c2, newNodes zone=b instanceType: c4}
plan --planner stock: {newNodes instanceType: [c4, c4]}
overhead --instance-type c2: {rows count: 2, rows requests cpu: "1", rows zones: [a, b, c], rows unseenByKarpenter cpu: []}
---
# A pod that could go anywhere takes the zone without the daemon.
given: [DaemonSet agent: {api: KRUISE, terms: [Term: [NotIn ZONE: [c]]]}, Pod web: {cpu: 2}]
plan: {newNodes instanceType: c2, newNodes zone: c}
---
# A daemon of spot nodes is charged only on spot.
given:
- Pool default: {bought: [spot, on-demand]}
- DaemonSet handler: {api: KRUISE, select: {BOUGHT: spot}}
- Pod steady: {cpu: 2, select: {BOUGHT: on-demand}}
- Pod cheap: {cpu: 2, select: {BOUGHT: spot}}
plan: {newNodes capacityType=on-demand instanceType: c2, newNodes capacityType=spot instanceType: c4}
overhead --instance-type c2: {rows capacityTypes: [spot, on-demand], rows unseenByKarpenter cpu: "1"}
---
# Daemons follow architecture and operating system.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1}, Type arm: {cpu: 2, price: 0.1, labels: {ARCH: arm64}}, Type win: {cpu: 2, price: 0.1, labels: {OS: windows}}]
- DaemonSet linux: {cpu: 100m, select: {OS: linux}}
- DaemonSet arm: {cpu: 200m, select: {ARCH: arm64}}
- DaemonSet windows: {cpu: 400m, select: {OS: windows}}
overhead: {rows instanceType=c2 requests cpu: 100m, rows instanceType=arm requests cpu: 300m, rows instanceType=win requests cpu: 400m}
---
# A daemon of one value of a custom label is charged where a pod chose that value.
given:
- Pool default: {requires: [In team: [red, blue]]}
- DaemonSet agent: {select: {team: red}}
- Pod red: {cpu: 2, select: {team: red}}
- Pod blue: {cpu: 2, select: {team: blue}}
plan: {newNodes instanceType: [c4, c2]}
overhead --instance-type c2: {rows daemons owner distinct: DaemonSet/default/agent}
---
# Every term of a daemon counts, for every type.
given:
- DaemonSet agent: {terms: [Term: [In TYPE: [c8]], Term: [In TYPE: [c2]]]}
- Pod one: {cpu: 1500m, select: {ZONE: a}}
- Pod two: {cpu: 7500m, select: {ZONE: b}}
plan: {newNodes instanceType: c4, unschedulable pod: default/two}
overhead: {rows instanceType=c2 requests cpu: "1", rows instanceType=c4 daemons: [], rows instanceType=c8 requests cpu: "1"}
---
# A daemon counts on a tainted pool only if it tolerates it. PreferNoSchedule keeps no daemon off.
given:
- Pool default: {taints: [Taint avoid: {effect: PreferNoSchedule}]}
- Pool tainted: {taints: [Taint theirs: {}]}
- DaemonSet plain: {cpu: 100m}
- DaemonSet tolerant: {cpu: 200m, tolerations: [operator: Exists]}
overhead --instance-type c2: {rows nodePool=default requests cpu: 300m, rows nodePool=tainted requests cpu: 200m}
overhead --node-pool tainted: {rows count: 3}
overhead --node-pool taintd: {rows: [], warnings: ~tainted}
---
# A daemon comes once the startup taints have gone, and prefers nothing.
given:
- Pool default: {startupTaints: [Taint booting: {}]}
- DaemonSet agent: {prefers: [Prefer 100: [In ZONE: [nowhere]]]}
- Pod web: {cpu: 2}
plan: {newNodes instanceType: c4}
---
# A daemon that is tied to one running node is not charged to new ones.
given:
- DaemonSet by-label: {select: {HOST: n1}}
- DaemonSet by-field: {terms: [Named n1: {}]}
- Pod web: {cpu: 2}
plan: {newNodes instanceType: c2}
---
# Daemons take pod slots, and a limit stands in for a request.
given:
- Catalog: [Tiny: {pods: 3}]
- DaemonSet one: {cpu: null, limits: {cpu: 100m}}
- DaemonSet two: {api: KRUISE, cpu: null}
- Deployment web: {replicas: 2, cpu: 100m}
plan: {newNodes requested cpu: [200m, 200m], placements count: 2}
overhead --instance-type c2: {rows requests pods: "2", rows unseenByKarpenter pods: "1"}
---
# A native and an Advanced DaemonSet of one name are two daemons.
given: [DaemonSet agent: {cpu: 100m}, DaemonSet agent: {api: apps.kruise.io/v1alpha1, cpu: 200m}]
overhead --instance-type c2: {rows requests cpu: 300m, rows daemons seenByKarpenter: [true, false]}
---
# Karpenter misses a sidecar until the daemon has a pod.
given: [DaemonSet agent: {cpu: 100m}, SidecarSet proxy: {app: agent, cpu: 500m}, Pod web: {cpu: 1500m}]
overhead --instance-type c2: {rows requests cpu: 600m, rows unseenByKarpenter cpu: 500m, rows daemons seenByKarpenter: true}
plan: {newNodes instanceType: c4, karpenter summary: ~agent.*overcommitted}
---
# Daemons that overfill a type rule it out.
given: [DaemonSet agent: {api: KRUISE, memory: 5Gi}, Pod web: {cpu: 100m}]
plan: {newNodes instanceType: c4}
---
# A daemon's host port is free in the zones where it does not run.
given: [DaemonSet gateway: {api: KRUISE, port: 80, cpu: 100m, terms: [Term: [In ZONE: [a, b]]]}, Pod web: {port: 80}]
plan: {newNodes zone: c}
---
# A running node keeps room and ports for a daemon that has not started yet.
given: [C2 n1: {}, DaemonSet agent: {api: KRUISE, port: 80}, Pod web: {cpu: 1500m}, Pod proxy: {cpu: 100m, port: 80}]
plan: {newNodes instanceType: c4, unschedulable reason: HostPort}
---
# A full node cannot take a new daemon. Nothing is launched for the daemon's pod.
given: [C2 n1: {}, C4 n2: {}, Pod web: {node: n1, cpu: 1800m}, DaemonSet agent: {api: KRUISE, cpu: 500m}]
plan: {newNodes: [], overcommitted node: n1, overcommitted short cpu: 300m, overcommitted daemons: DaemonSet/default/agent}
plan --fail-on overcommitted: {status: 1, overcommitted count: 1}
---
# A daemon that grows is counted at its new size, once.
given:
- C2 n1: {}
- Pod web: {node: n1}
- DaemonSet agent: {cpu: 500m}
- DaemonPod agent: {node: n1, cpu: 500m}
- DaemonSet agent: {cpu: 1200m}
plan: {overcommitted short cpu: 200m}
---
# A pending daemon pod belongs to its node, and launches nothing.
given:
- C2 n1: {}
- Pod web: {node: n1, cpu: 2}
- DaemonSet agent: {api: KRUISE}
- Pod agent-x: {app: agent, owner: agent, kind: DaemonSet, api: KRUISE, terms: [Named n1: {}]}
plan: {newNodes: [], placements: [], overcommitted short cpu: "1"}
---
# A partition keeps old daemon pods small, and a new node gets the newest template.
given:
- C2 n1: {}
- Pod old: {node: n1, cpu: 1500m}
- DaemonSet agent: {api: KRUISE, cpu: 1, spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 5}}}}
- DaemonPod agent: {api: KRUISE, node: n1, cpu: 100m}
- Pod web: {cpu: 1500m}
plan: {newNodes instanceType: c4}
---
# A daemon runs on a cordoned node, and keeps off one whose taint it does not tolerate.
given:
- C2 cordoned: {unschedulable: true, taints: [Taint node.kubernetes.io/unschedulable: {}]}
- C2 tainted: {taints: [Taint theirs: {}]}
- DaemonSet agent: {cpu: 3}
plan: {overcommitted node: cordoned}
---
# Each node gets one claim for each template, running nodes too, in its own zone.
given:
- C2 n1: {zone: b}
- DaemonSet agent: {api: KRUISE, cpu: 100m, claims: [Request logs: {}, Request cache: {}]}
plan: {newClaims claim: [default/logs-agent-n1, default/cache-agent-n1], newClaims zone distinct: b}
---
# A new node goes where its daemon's claim can be provisioned.
given: [Class disk: {zones: [c]}, DaemonSet agent: {api: KRUISE, cpu: 100m, claims: [Request logs: {}]}, Pod web: {}]
plan: {newNodes zone: c, newClaims zone: c}
---
# Where it cannot be, the daemon is reported, and its room is kept all the same.
given:
- Class disk: {zones: [c]}
- DaemonSet agent: {api: KRUISE, claims: [Request logs: {}]}
- Pod web: {cpu: 2, select: {ZONE: a}}
plan: {newNodes instanceType: c4, unschedulable owner: DaemonSet/default/agent}
---
# A daemon's claim needs an attach slot on a running node.
given:
- C4 n1: {}
- Slots n1: {count: 1}
- Bound data: {}
- Pod db: {node: n1, volumes: [Mount data: {}]}
- DaemonSet agent: {api: KRUISE, claims: [Request logs: {}]}
plan: {overcommitted node: n1, overcommitted short: ~disk.csi.test}
---
# Surge pods share a claim, which ReadWriteOncePod forbids.
given:
- DaemonSet agent: {api: KRUISE, claims: [Request logs: {mode: ReadWriteOncePod}], spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}
plan: {status: 2, stderr: ~ReadWriteOncePod}
---
# The templates of a daemon's claims need different names.
given: [DaemonSet agent: {api: KRUISE, claims: [Request logs: {}, Request logs: {}]}]
plan: {status: 2, stderr: ~name of its own}
---
# A daemon that grows only on the nodes that its rollout selects leaves the others as they are.
given:
- [C2 n1: {labels: {canary: "yes"}}, C2 n2: {}, Pod a: {node: n1, cpu: 1500m}, Pod b: {node: n2, cpu: 1500m}]
- DaemonSet agent: {api: KRUISE, spec: {updateStrategy: {rollingUpdate: {selector: {matchLabels: {canary: "yes"}}}}}}
- [DaemonPod agent: {api: KRUISE, node: n1, cpu: 100m}, DaemonPod agent: {api: KRUISE, node: n2, cpu: 100m}]
plan: {overcommitted node: n1}
---
# A daemon's pod keeps its room under a NoSchedule taint that came later.
given:
- [C2 tainted: {taints: [Taint theirs: {}], labels: {runs: agent}}, C2 relabelled: {}, DaemonSet agent: {}]
- [DaemonPod agent: {node: tainted}, DaemonPod agent: {node: relabelled}]
- Deployment web: {replicas: 2, cpu: 2, tolerations: [operator: Exists]}
plan: {newNodes instanceType: c8}
---
# A node that is still starting keeps room for its daemons.
given: [NodeClaim early: {conditions: [Is Launched: {}]}, DaemonSet agent: {api: KRUISE}, Pod web: {cpu: 3500m}]
plan: {newNodes instanceType: c8}
---
# Two daemons with one host port cannot both run. The pod still gets its node.
given: [DaemonSet one: {port: 80, cpu: 100m}, DaemonSet two: {api: KRUISE, port: 80, cpu: 100m}, Pod web: {}]
plan: {newNodes instanceType: c2, unschedulable reason: HostPort}
---
# A daemon of GPU nodes is charged on those alone.
given:
- Catalog: [Tiny: {}, Type g1: {cpu: 8, price: 1, has: {GPU: 1}, labels: {gpu: "yes"}}]
- [DaemonSet exporter: {select: {gpu: "yes"}, cpu: 100m}, Pod web: {cpu: 2, select: {ZONE: a}}, Pod train: {limits: {GPU: 1}, select: {ZONE: b}}]
plan: {newNodes requested cpu: ["2", 1100m]}
---
# RuntimeClass overhead and an init container size a daemon.
given:
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, handler: kata, overhead: {podFixed: {cpu: 250m}}}
- DaemonSet agent: {cpu: 100m, runtimeClassName: kata, initContainers: [Container setup: {cpu: 500m}]}
overhead --instance-type c2: {rows requests cpu: 750m, rows unseenByKarpenter cpu: 250m}
---
# A daemon's retained claim is used again on its node.
given: [C2 n1: {}, Bound logs-agent-n1: {}, DaemonSet agent: {api: KRUISE, claims: [Request logs: {}]}]
plan: {newClaims: []}
