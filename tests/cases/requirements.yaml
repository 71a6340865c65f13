# Each operator in a pod's node affinity picks among the types.
given:
- Deployment in: {terms: [Term: [In TYPE: [c4]]], select: {ZONE: a}}
- Deployment not-in: {terms: [Term: [NotIn TYPE: [c2, c4]]], select: {ZONE: b}}
- Deployment less: {terms: [Term: [Lt CORES: 4, Exists ZONE: {}, DoesNotExist team: {}]], select: {ZONE: c}}
plan: {newNodes zone=a instanceType: c4, newNodes zone=b instanceType: c8, newNodes zone=c instanceType: c2}
---
# Gt and Lt are strict, and bounds that cross leave nothing.
given:
- Pod between: {terms: [Term: [Gt CORES: 2, Lt CORES: 8]]}
- Pod crossed: {terms: [Term: [Gt CORES: 4, Lt CORES: 5]]}
plan: {newNodes instanceType: c4, unschedulable pod: default/crossed, unschedulable reason: Requirements}
---
# A NodePool has Gte and Lte too.
given:
- Pool default: {requires: [Gte CORES: 4, Lte CORES: 4]}
- Pod small: {}
- Pod large: {cpu: 5}
plan: {newNodes instanceType: c4, unschedulable pod: default/large, unschedulable detail: "~cpu 5.* 4"}
---
# A key that no pool defines can only be refused by a pod, not asked for.
given:
- Pod not-in: {terms: [Term: [NotIn team: [x]]]}
- Pod in: {select: {team: x}}
- Pod exists: {terms: [Term: [Exists team: {}]]}
plan: {placements pod: default/not-in, unschedulable pod: [default/in, default/exists], unschedulable detail: ~team}
---
# A custom key with several values takes the one that each pod asks for.
given:
- Pool default: {requires: [In team: [red, blue]]}
- Pod red: {select: {team: red}}
- Pod blue: {terms: [Term: [NotIn team: [red]]]}
- Pod green: {select: {team: green}}
- Pod none: {terms: [Term: [DoesNotExist team: {}]]}
plan: {newNodes labels team: [red, blue], unschedulable pod: [default/green, default/none]}
---
# Exists in a pool lets a pod choose any value, and bounds give a number within them.
given:
- Pool default: {requires: [Exists team: {}, Gt rank: 4]}
- Pod web: {select: {team: mine}, terms: [Term: [Lt rank: 6]]}
plan: {newNodes labels team: mine, newNodes labels rank: "5"}
---
# A selector and an affinity that contradict each other fit nowhere. Karpenter reads them as "no such label".
given: [Pod web: {select: {team: a}, terms: [Term: [In team: [b]]]}]
plan: {newNodes: [], unschedulable pod: default/web}
plan --planner stock: {newNodes instanceType: c2, violations pod: default/web}
---
# One pod's NotIn does not give its node the label that another selects.
given:
- C4 n1: {}
- Pod first: {cpu: 2, terms: [Term: [NotIn team: [a]]]}
- Pod second: {select: {team: b}}
plan: {placements pod: default/first, unschedulable pod: default/second}
plan --planner stock: {violations pod: default/second}
---
# The beta keys mean the stable ones.
given:
- Pod web: {select: {failure-domain.beta.kubernetes.io/zone: c, beta.kubernetes.io/instance-type: c4, beta.kubernetes.io/arch: amd64}}
plan: {newNodes zone: c, newNodes instanceType: c4}
---
# Architecture and operating system follow the type.
given:
- Catalog: [Tiny: {}, Type arm: {cpu: 2, price: 0.3, labels: {ARCH: arm64}}, Type win: {cpu: 2, price: 0.5, labels: {OS: windows}}]
- Pod arm: {select: {ARCH: arm64}}
- Pod win: {select: {OS: windows}}
plan: {newNodes instanceType: [arm, win]}
---
# Required terms are alternatives, tried in order.
given: [Pod web: {terms: [Term: [In ZONE: [nowhere]], Term: [In ZONE: [c]], Term: [In ZONE: [b]]]}]
plan: {newNodes zone: c}
---
# A later term that a running node meets does not stop the first from launching a node.
given: [C4 n1: {zone: b}, Pod web: {terms: [Term: [In ZONE: [c]], Term: [In ZONE: [b]]]}]
plan --planner stock: {newNodes zone: c}
---
# minValues: a node stops growing while enough types still fit.
given:
- Pool default: {requires: [Exists TYPE: {minValues: 2}]}
- Deployment web: {replicas: 6}
plan: {newNodes instanceType: [c4, c2]}
plan --min-values-policy BestEffort: {newNodes instanceType: [c4, c2]}
---
# minValues: a pod that leaves too few types is pending under Strict, and runs under BestEffort.
given:
- Pool default: {requires: [Exists TYPE: {minValues: 2}]}
- Pod big: {cpu: 6}
plan: {unschedulable reason: MinValues, unschedulable detail: "~2 values.*1"}
plan --min-values-policy BestEffort: {newNodes instanceType: c8}
---
# minValues on zones cannot be met by a pod that names one zone.
given:
- Pool default: {requires: [Exists ZONE: {minValues: 2}]}
- Pod web: {select: {ZONE: b}}
plan: {newNodes: [], unschedulable reason: MinValues}
plan --min-values-policy BestEffort: {newNodes zone: b}
plan --planner stock --min-values-policy BestEffort: {newNodes: [], unschedulable pod: default/web}
---
# Taints repel, startup taints do not, and a toleration must match value and effect.
given:
- Pool default: {taints: [Taint team: {value: a}], startupTaints: [Taint booting: {}]}
- Pod equal: {tolerations: [{key: team, value: a}]}
- Pod all: {tolerations: [operator: Exists]}
- Pod other-value: {tolerations: [{key: team, value: b}]}
- Pod other-effect: {tolerations: [{key: team, operator: Exists, effect: NoExecute}]}
plan: {placements pod: [default/equal, default/all], unschedulable reason: [UntoleratedTaint, UntoleratedTaint]}
---
# A PreferNoSchedule pool is the last resort.
given:
- Pool default: {limits: {cpu: 2}}
- Pool soft: {weight: 50, taints: [Taint avoid: {effect: PreferNoSchedule}]}
- Deployment web: {replicas: 2, cpu: 2}
plan: {newNodes nodePool: [default, soft]}
---
# The heaviest preference is hard while it can be met, then the next one.
given: [Pod web: {prefers: [Prefer 10: [In ZONE: [b]], Prefer 90: [In ZONE: [nowhere]], Prefer 50: [In ZONE: [c]]]}]
plan: {newNodes zone: c}
plan --preference-policy Ignore: {newNodes zone: a}
---
# A preference buys a node although a running one has room, unless preferences are ignored.
given: [C4 n1: {}, Pod web: {prefers: [Prefer 1: [In ZONE: [b]]]}]
plan: {newNodes zone: b}
plan --preference-policy Ignore: {placements node: n1}
---
# A pod that only its first term suits runs without its preference. Karpenter has given the term up by then.
given: [Pod web: {terms: [Term: [In ZONE: [b]], Term: [In ZONE: [nowhere]]], prefers: [Prefer 1: [In ZONE: [c]]]}]
plan: {newNodes zone: b}
plan --planner stock: {unschedulable pod: default/web}
---
# Preferred pod affinity is given up before preferred node affinity, and that before a soft spread.
given:
- C2 n1: {}
- Pod db: {node: n1, app: db}
- Pod web: {ratherNear: [Weigh 100: {App db: {by: ZONE}}], prefers: [Prefer 1: [In ZONE: [b]]]}
- Pod db-2: {app: db, prefers: [Prefer 1: [In ZONE: [a]]], spread: [Spread db: {whenUnsatisfiable: ScheduleAnyway}], cpu: 3}
plan: {newNodes zone=a: [], newNodes zone=b count: 1}
---
# A preference for another pool does not undo a selector. Karpenter drops the pod.
given: [Pool other: {}, Pod web: {select: {POOL: default}, prefers: [Prefer 1: [In POOL: [other]]]}]
plan: {newNodes nodePool: default}
plan --planner stock: {unschedulable reason: IgnoredByKarpenter}
---
# A pod that names a running node goes there, or nowhere.
given:
- C2 n1: {}
- C2 n2: {}
- Pod by-label: {select: {HOST: n2}}
- Pod by-field: {terms: [Named n2: {}]}
- Pod too-large: {cpu: 3, select: {HOST: n1}}
- Pod lost: {terms: [Named gone: {}]}
plan: {newNodes: [], placements node: [n2, n2], unschedulable pod: [default/too-large, default/lost]}
---
# A pod behind a scheduling gate launches nothing.
given: [Pod web: {schedulingGates: [name: example.com/wait]}]
plan: {newNodes: [], unschedulable reason: SchedulingGated, unschedulable detail: ~example.com/wait}
---
# A pod with a device claim is reported, not guessed at.
given: [Pod web: {resourceClaims: [{name: gpu, resourceClaimName: gpu}]}]
plan: {newNodes: [], unschedulable reason: NotModelled}
---
# Host ports clash on equal port and protocol, where either address is open or both are equal.
given:
- Pod tcp: {port: 80, ip: 10.0.0.1, cpu: 400m}
- Pod udp: {port: 80, protocol: UDP, cpu: 300m}
- Pod other-address: {port: 80, ip: 10.0.0.2, cpu: 200m}
- Pod any-address: {port: 80, cpu: 100m}
plan: {newNodes requested pods: ["3", "1"]}
---
# hostNetwork makes every port a host port.
given: [Deployment web: {replicas: 2, hostNetwork: true, container: {ports: [containerPort: 80]}}]
plan: {newNodes instanceType: [c2, c2]}
---
# A native sidecar's host port counts. Karpenter misses it.
given: [Deployment web: {replicas: 2, initContainers: [Container proxy: {restartPolicy: Always, port: 80}]}]
plan: {newNodes count: 2}
plan --planner stock: {newNodes count: 1, violations reason: HostPort}
