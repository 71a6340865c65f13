# A bound volume takes its pod to its zone, and two in different zones strand it.
given:
- Bound in-b: {where: [In ZONE: [b]], mode: ReadWriteMany}
- Bound in-c: {where: [In ZONE: [c]]}
- Pod one: {volumes: [Mount in-b: {}]}
- Pod both: {volumes: [Mount in-b: {}, Mount in-c: {}]}
plan: {newNodes zone: b, newClaims: [], unschedulable reason: VolumeTopology, unschedulable detail: ~pv-in-c}
---
# A driver's own zone key means the zone, on a volume and on a class.
given:
- Class ebs: {provisioner: ebs.csi.aws.com, allowedTopologies: [matchLabelExpressions: [{key: topology.ebs.csi.aws.com/zone, values: [c]}]]}
- Bound old: {where: [In topology.gke.io/zone: [b]]}
- Claim new: {class: ebs}
- Pod old: {volumes: [Mount old: {}]}
- Pod new: {volumes: [Mount new: {}]}
plan: {newNodes zone: [b, c]}
---
# A volume's zone labels count, in the beta form and with several zones.
given:
- Pool default: {requires: [In ZONE: [a, c]]}
- Bound data: {labels: {failure-domain.beta.kubernetes.io/zone: b__c}}
- Pod db: {volumes: [Mount data: {}]}
plan: {newNodes zone: c}
---
# allowedTopologies narrows new claims, which are listed with their zone.
given: [Class disk: {zones: [b, c]}, StatefulSet db: {replicas: 2, claims: [Request data: {}], apart: [App db: {by: ZONE}]}]
plan: {newNodes zone: [b, c], newClaims zone: [b, c], newClaims claim: [default/data-db-0, default/data-db-1]}
---
# The first pod pins a shared claim to its zone.
given:
- Claim shared: {mode: ReadWriteMany}
- Class disk: {zones: [a, b]}
- Pod first: {cpu: 2, select: {ZONE: b}, volumes: [Mount shared: {}]}
- Pod second: {select: {ZONE: a}, volumes: [Mount shared: {}]}
plan: {placements pod: default/first, unschedulable pod: default/second}
---
# Claims that are missing, deleting, lost or without a usable class strand their pods.
given:
- Claim deleting: {deleted: "2027-01-04T11:00:00Z"}
- Claim lost: {status: {phase: Lost}}
- Claim no-volume: {volumeName: gone}
- Claim no-class: {class: ""}
- Claim odd-class: {class: odd}
- Pod missing: {volumes: [Mount missing: {}]}
- Pod deleting: {volumes: [Mount deleting: {}]}
- Pod lost: {volumes: [Mount lost: {}]}
- Pod no-volume: {volumes: [Mount no-volume: {}]}
- Pod no-class: {volumes: [Mount no-class: {}]}
- Pod odd-class: {volumes: [Mount odd-class: {}]}
plan: {newNodes: [], unschedulable count: 6, unschedulable reason distinct: ClaimUnusable}
---
# An absent class is the default one, and the old annotation overrides the field.
given:
- Class usual: {zones: [b], annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
- Class special: {zones: [c]}
- Claim absent: {class: null}
- Claim annotated: {annotations: {volume.beta.kubernetes.io/storage-class: special}}
- Pod one: {volumes: [Mount absent: {}]}
- Pod two: {volumes: [Mount annotated: {}]}
plan: {newNodes zone: [b, c]}
---
# An Immediate claim is taken to bind within its topologies, with a warning. Karpenter waits for it.
given: [Class disk: {zones: [c], volumeBindingMode: null}, Claim data: {}, Pod db: {volumes: [Mount data: {}]}]
plan: {newNodes zone: c, warnings: ~other zones}
plan --planner stock: {newNodes: [], unschedulable count: 1}
---
# volumeName alone binds a claim in a manifest.
given: [Claim data: {volumeName: pv}, Volume pv: {where: [In ZONE: [c]]}, Pod db: {volumes: [Mount data: {}]}]
plan: {newNodes zone: c}
---
# A claim with a selected node fits only there.
given: [C2 n1: {}, C2 n2: {}, Claim data: {annotations: {volume.kubernetes.io/selected-node: n2}}, Pod db: {volumes: [Mount data: {}]}]
plan: {placements node: n2}
---
# A static volume must match in class, size, mode, labels and state, and serves one claim.
given:
- Class static: {provisioner: kubernetes.io/no-provisioner}
- Volume other-class: {size: 9Gi, labels: &fast {speed: fast}, where: &wrong [In ZONE: [a]]}
- Volume too-small: {class: static, labels: *fast, where: *wrong}
- Volume read-only: {class: static, size: 9Gi, mode: ReadOnlyMany, labels: *fast, where: *wrong}
- Volume block: {class: static, size: 9Gi, volumeMode: Block, labels: *fast, where: *wrong}
- Volume slow: {class: static, size: 9Gi, where: *wrong}
- Volume promised: {class: static, size: 9Gi, labels: *fast, claimRef: {namespace: default, name: other}, where: *wrong}
- Volume released: {class: static, size: 9Gi, labels: *fast, where: *wrong, patch: {status: {phase: Released}}}
- Volume right: {class: static, size: 9Gi, labels: *fast, where: [In ZONE: [c]]}
- StatefulSet db: {replicas: 2, claims: [Request data: {class: static, size: 5Gi, selector: {matchLabels: *fast}}]}
plan: {newNodes zone: c, unschedulable pod: default/db-1}
---
# The smallest volume that does is taken, which leaves the large one for the large claim.
given:
- Class disk: {provisioner: kubernetes.io/no-provisioner}
- C4 n1: {}
- Volume a-large: {size: 10Gi, local: {path: /a}, where: [In HOST: [n1]]}
- Volume b-small: {size: 2Gi, local: {path: /b}, where: [In HOST: [n1]]}
- Claim small: {}
- Claim large: {size: 8Gi}
- Pod first: {cpu: 2, volumes: [Mount small: {}]}
- Pod second: {volumes: [Mount large: {}]}
plan: {placements node: [n1, n1], then: {plan: {placements: []}}}
---
# Two claims of one pod cannot share a static volume.
given:
- Class disk: {provisioner: kubernetes.io/no-provisioner}
- C4 n1: {}
- Volume only: {local: {path: /a}, where: [In HOST: [n1]]}
- StatefulSet db: {claims: [Request data: {}, Request logs: {}]}
plan: {newNodes: [], unschedulable pod: default/db-0}
---
# A volume that is promised to the claim is the only one that it takes.
given:
- Class disk: {provisioner: kubernetes.io/no-provisioner}
- C2 n1: {}
- C2 n2: {}
- Volume free: {local: {path: /a}, where: [In HOST: [n1]]}
- Volume mine: {size: 9Gi, local: {path: /a}, where: [In HOST: [n2]], claimRef: {namespace: default, name: data}}
- Claim data: {}
- Pod db: {volumes: [Mount data: {}]}
plan: {placements node: n2}
---
# A local volume's pod waits for its full node. Karpenter launches one that it cannot use.
given: [C2 n1: {}, Pod hog: {node: n1, cpu: 2}, Local data: {node: n1}, Pod db: {volumes: [Mount data: {}]}]
plan: {newNodes: [], unschedulable detail: "~n1.*cpu 1"}
plan --planner stock: {newNodes count: 1, violations pod: default/db}
---
# A generic ephemeral volume makes a claim and takes a slot. Other inline volumes do neither.
given:
- Catalog: [Tiny: {volumeLimits: {disk.csi.test: 1}}]
- Pod one: {cpu: 100m, volumes: [Scratch tmp: {}, {name: inline, csi: {driver: disk.csi.test}}, {name: dir, hostPath: {path: /}}]}
- Pod two: {cpu: 100m, volumes: [Scratch tmp: {}]}
plan: {newNodes count: 2, newClaims claim: [default/one-tmp, default/two-tmp]}
plan --planner stock: {newNodes count: 1, violations count: 1, overcommitted count: 1}
---
# Attach limits pick a larger type, and are per driver.
given:
- Catalog: [Type c2: {cpu: 2, price: 0.1, volumeLimits: {disk.csi.test: 1}}, Type c4: {cpu: 4, price: 0.2, volumeLimits: {disk.csi.test: 2}}]
- Class files: {provisioner: files.csi.test}
- StatefulSet db: {claims: [Request one: {}, Request two: {}, Request three: {class: files}]}
plan: {newNodes instanceType: c4, karpenter summary: ~attach limit}
---
# A volume that pods share takes one slot, and an attachment without a pod takes one too.
given:
- C8 n1: {}
- Slots n1: {count: 2}
- Bound shared: {mode: ReadWriteMany}
- Bound left: {}
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: left}, spec: {attacher: disk.csi.test, nodeName: n1, source: {persistentVolumeName: pv-left}}}
- Deployment web: {replicas: 2, cpu: 2, volumes: [Mount shared: {}]}
- StatefulSet db: {claims: [Request data: {}]}
plan: {placements node=n1 owner: [Deployment/default/web, Deployment/default/web], newNodes instanceType: c2}
---
# An in-tree provisioner counts under its CSI driver.
given:
- Class disk: {provisioner: kubernetes.io/aws-ebs}
- C8 n1: {}
- Slots n1: {driver: ebs.csi.aws.com, count: 1}
- StatefulSet db: {replicas: 2, claims: [Request data: {}]}
plan: {placements node=n1 count: 1, newNodes count: 1}
---
# CSIStorageCapacity is checked for each claim alone on running nodes, and skipped with a warning on new ones.
given:
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.csi.test}, spec: {storageCapacity: true}}
- {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: one}, storageClassName: disk, nodeTopology: {matchLabels: {HOST: n1}}, capacity: 99Gi, maximumVolumeSize: 1Gi}
- {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: two}, storageClassName: disk, nodeTopology: {matchLabels: {HOST: n2}}, capacity: 6Gi}
- C8 n1: {}
- C8 n2: {}
- StatefulSet db: {replicas: 2, claims: [Request data: {size: 5Gi}]}
- StatefulSet archive: {claims: [Request data: {size: 50Gi}]}
plan: {placements owner=StatefulSet/default/db node: [n2, n2], newNodes count: 1, warnings: ~CSIStorageCapacity}
---
# A ReadWriteOnce claim draws pods to the node that has it, or leaves them pending. Karpenter does not know.
given:
- C4 n1: {}
- C2 n2: {}
- Bound data: {}
- Pod holder: {node: n2, volumes: [Mount data: {}]}
- Deployment web: {replicas: 2, volumes: [Mount data: {}]}
plan: {placements node: n2, unschedulable reason: ClaimInUse, newNodes: []}
plan --planner stock: {placements node: [n1, n1], violations count: 2}
---
# New pods that share a ReadWriteOnce claim share a node.
given: [Claim data: {}, Deployment web: {replicas: 3, cpu: 3, volumes: [Mount data: {}]}]
plan: {newNodes instanceType: c8, unschedulable reason: ClaimInUse}
---
# A ReadWriteOncePod claim serves one pod.
given: [Claim data: {mode: ReadWriteOncePod}, Deployment web: {replicas: 2, volumes: [Mount data: {}]}]
plan: {placements count: 1, unschedulable detail: ~ReadWriteOncePod}
---
# The same inline EBS disk cannot be on a node twice.
given:
- C8 n1: {}
- Pod holder: {node: n1, volumes: &disk [{name: d, awsElasticBlockStore: {volumeID: vol-1}}]}
- Pod second: {volumes: *disk}
plan: {placements: [], unschedulable detail: ~vol-1}
