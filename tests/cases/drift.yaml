# A node that the requirements no longer allow is replaced, though the new one is dearer.
given: [Pool default: {requires: [NotIn TYPE: [c2]]}, C2 n1: {}, Pod web: {node: n1}]
consolidate: {actions reason: Drifted, actions detail: ~instance-type, hourlyCostAfter: 0.2, then: {consolidate: {actions: []}}}
---
# A drifted node may have several replacements.
given: [Pool default: {requires: [In TYPE: [c2]]}, C4 n1: {}, Pod a: {node: n1, cpu: 2}, Pod b: {node: n1, cpu: 2}]
consolidate: {actions launch instanceType: [c2, c2]}
---
# Wider requirements, limits, weights and disruption settings are no drift.
given:
- [Pool default: {requires: [In ZONE: [a]]}, C2 n1: {}, Pod web: {node: n1}]
- Pool default: {requires: [In ZONE: [a, b]], weight: 5, limits: {cpu: 100}, policy: WhenEmpty, expireAfter: 720h}
consolidate: {actions: []}
---
# Each field of the template drifts its nodes.
given:
- [Pool labels: {}, Pool taints: {}, Pool startup: {}, Pool expiry: {}, Pool grace: {}, Pool class: {}, Pool notes: {}]
- [C2 a: {pool: labels}, C2 b: {pool: taints}, C2 c: {pool: startup}, C2 d: {pool: expiry}, C2 e: {pool: grace}, C2 f: {pool: class}, C2 g: {pool: notes}]
- Pool labels: {after: Never, labels: {team: a}}
- Pool taints: {after: Never, taints: [Taint new: {}]}
- Pool startup: {after: Never, startupTaints: [Taint new: {}]}
- Pool expiry: {after: Never, expireAfter: 24h}
- Pool grace: {after: Never, terminationGracePeriod: 1h}
- Pool class: {after: Never, class: other}
- Pool notes: {after: Never, patch: {spec: {template: {metadata: {annotations: {note: new}}}}}}
consolidate: {kept: [], actions reason distinct: Drifted}
---
# So do the node class's image, kubelet, disks and user data, but not its subnets' selector.
given:
- [NodeClass ami: {}, NodeClass kubelet: {}, NodeClass disks: {}, NodeClass script: {}, NodeClass same: {}]
- [Pool default: {class: same, after: Never}, Pool ami: {class: ami, after: Never}, Pool kubelet: {class: kubelet, after: Never}]
- [Pool disks: {class: disks, after: Never}, Pool script: {class: script, after: Never}]
- [C2 same: {}, C2 ami: {pool: ami}, C2 kubelet: {pool: kubelet}, C2 disks: {pool: disks}, C2 script: {pool: script}]
- NodeClass ami: {amiSelectorTerms: [alias: al2023@v2]}
- NodeClass kubelet: {kubelet: {maxPods: 20}}
- NodeClass disks: {blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 50Gi}}]}
- NodeClass script: {userData: echo hello}
- NodeClass same: {subnetSelectorTerms: [tags: {shop: "yes"}]}
consolidate: {kept node: same}
---
# A recorded Drifted condition counts, the longest drifted first, and so do differing hashes.
given:
- Pool default: {after: Never, budgets: [nodes: "1"], patch: {metadata: {annotations: {karpenter.sh/nodepool-hash: "2", karpenter.sh/nodepool-hash-version: v3}}}}
- Claimed late: {also: {Is Drifted: {since: "2027-01-03T00:00:00Z", reason: AMIDrift}}}
- Claimed long: {also: {Is Drifted: {since: "2027-01-02T00:00:00Z"}}}
- Claimed hashed: {annotations: {karpenter.sh/nodepool-hash: "1", karpenter.sh/nodepool-hash-version: v3}}
- Claimed older-hash: {annotations: {karpenter.sh/nodepool-hash: "1", karpenter.sh/nodepool-hash-version: v2}}
consolidate: {actions remove inOrder: [long, late, hashed], actions wave: [1, 2, 3], kept node: older-hash}
---
# Protection and pod budgets hold a drifted node, which stays drifted in the saved cluster.
given:
- [C2 n1: {}, Pod web: {node: n1, annotations: {PROTECT: "true"}}, Pool default: {}, Pool default: {expireAfter: 1h}]
consolidate: {actions: [], kept drift: ~expireAfter, then: {consolidate: {kept drift: ~expireAfter}}}
---
# A terminationGracePeriod overrides both, but not the node's own annotation.
given:
- Pool default: {terminationGracePeriod: 1h, requires: [In ZONE: [b]]}
- [C2 n1: {}, Pod a: {node: n1, annotations: {PROTECT: "true"}}, Pod b: {node: n1, app: b}, Budget guard: {app: b, allowed: 0}]
- C2 n2: {annotations: {PROTECT: "true"}}
consolidate: {actions remove: n1, actions moves pod: [default/a, default/b]}
---
# A drifted node whose pod fits nowhere else stays.
given: [Pool default: {requires: [In ZONE: [b]]}, C2 n1: {}, Bound data: {where: [In ZONE: [a]]}, Pod db: {node: n1, volumes: [Mount data: {}]}]
consolidate: {actions: [], kept blockers detail: ~pv-data}
---
# A budget of 0 for drift holds a drifted node, but consolidation may still take it.
given:
- Pool default: {requires: [In ZONE: [b]], budgets: [{nodes: "0", reasons: [Drifted]}]}
- [C2 n1: {}, Pod a: {node: n1, cpu: 2}, C8 n2: {}, Pod b: {node: n2, cpu: 2, port: 80}, Pod c: {node: n1, cpu: null, port: 80}]
consolidate: {actions reason: Underutilized, actions remove: n2, kept node=n1 blockers kind: ~NodePoolBudget}
explain node/n2: {karpenter removes: true}
---
# What frees a drifted node is what stops its replacement, whatever that costs.
given: [Pool default: {policy: WhenEmpty, requires: [In ZONE: [b]]}, C2 n1: {}, Pod web: {node: n1, cpu: 2, annotations: {PROTECT: "true"}}]
explain node/n1: {karpenter blockers kind: DoNotDisrupt, smallestChange count: 1, replacements instanceType: c2}
