# A small running cluster, as a snapshot of it would read. The manual's examples are about it.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: karpenter.k8s.aws/instance-family, operator: In, values: [c6i, m6i]}
      - {key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ["9"]}
  disruption: {consolidateAfter: 0s, budgets: [{nodes: "1"}]}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec: {amiSelectorTerms: [{alias: al2023@latest}]}
---
apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata: {name: log-agent, namespace: shop}
spec:
  selector: {matchLabels: {app: log-agent}}
  template:
    metadata: {labels: {app: log-agent}}
    spec:
      containers: [{name: app, image: app, resources: {requests: {cpu: 300m, memory: 512Mi}}}]
---
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata: {name: web, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: app, resources: {requests: {cpu: 1500m, memory: 2Gi}}}]
---
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata: {name: payments, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: payments}}
  template:
    metadata: {labels: {app: payments}}
    spec:
      containers: [{name: app, image: app, resources: {requests: {cpu: 1, memory: 2Gi}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: payments, namespace: shop}
spec: {minAvailable: 1, selector: {matchLabels: {app: payments}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: app, image: app, resources: {requests: {cpu: 2, memory: 10Gi}}}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {storageClassName: gp3, accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: reports, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: reports}}
  template:
    metadata: {labels: {app: reports}}
    spec:
      containers: [{name: app, image: app, resources: {requests: {cpu: 2, memory: 48Gi}}}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp3}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db-0, namespace: shop, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {storageClassName: gp3, volumeName: pv-db-0, accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pv-db-0}
spec:
  csi: {driver: ebs.csi.aws.com, volumeHandle: vol-0}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]
---
apiVersion: v1
kind: NodeList
items:
- metadata:
    name: node-1
    labels: {node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/nodepool: general, karpenter.sh/capacity-type: on-demand}
  status: {allocatable: {cpu: 3920m, memory: 14Gi, pods: 58}, conditions: [{type: Ready, status: "True"}]}
- metadata:
    name: node-2
    labels: {node.kubernetes.io/instance-type: m6i.2xlarge, topology.kubernetes.io/zone: us-east-1b,
      karpenter.sh/nodepool: general, karpenter.sh/capacity-type: on-demand}
  status: {allocatable: {cpu: 7910m, memory: 29Gi, pods: 58}, conditions: [{type: Ready, status: "True"}]}
- metadata:
    name: node-3
    labels: {node.kubernetes.io/instance-type: m6i.large, topology.kubernetes.io/zone: us-east-1c,
      karpenter.sh/nodepool: general, karpenter.sh/capacity-type: on-demand}
  status: {allocatable: {cpu: 1930m, memory: 7Gi, pods: 29}, conditions: [{type: Ready, status: "True"}]}
- metadata:
    name: node-4
    labels: {node.kubernetes.io/instance-type: m6i.2xlarge, topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/nodepool: general, karpenter.sh/capacity-type: on-demand}
  status: {allocatable: {cpu: 7910m, memory: 29Gi, pods: 58}, conditions: [{type: Ready, status: "True"}]}
- metadata:
    name: node-5
    labels: {node.kubernetes.io/instance-type: m6i.large, topology.kubernetes.io/zone: us-east-1b,
      karpenter.sh/nodepool: general, karpenter.sh/capacity-type: on-demand}
  status: {allocatable: {cpu: 1930m, memory: 7Gi, pods: 29}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: PodList
items:
- metadata: &log-agent
    name: log-agent-1
    namespace: shop
    labels: {app: log-agent}
    ownerReferences: [{apiVersion: apps.kruise.io/v1alpha1, kind: DaemonSet, name: log-agent, controller: true}]
  spec: &log-agent-spec
    nodeName: node-1
    containers: [{name: app, image: app, resources: {requests: {cpu: 300m, memory: 512Mi}}}]
  status: &running {phase: Running, conditions: [{type: Ready, status: "True"}]}
- {metadata: {<<: *log-agent, name: log-agent-2}, spec: {<<: *log-agent-spec, nodeName: node-2}, status: *running}
- {metadata: {<<: *log-agent, name: log-agent-3}, spec: {<<: *log-agent-spec, nodeName: node-3}, status: *running}
- {metadata: {<<: *log-agent, name: log-agent-4}, spec: {<<: *log-agent-spec, nodeName: node-4}, status: *running}
- {metadata: {<<: *log-agent, name: log-agent-5}, spec: {<<: *log-agent-spec, nodeName: node-5}, status: *running}
- metadata: &web
    name: web-a
    namespace: shop
    labels: {app: web}
    ownerReferences: [{apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet, name: web, controller: true}]
  spec: &web-spec
    nodeName: node-1
    containers: [{name: app, image: app, resources: {requests: {cpu: 1500m, memory: 2Gi}}}]
  status: *running
- {metadata: {<<: *web, name: web-b}, spec: {<<: *web-spec, nodeName: node-1}, status: *running}
- {metadata: {<<: *web, name: web-c}, spec: {<<: *web-spec, nodeName: node-5}, status: *running}
- metadata:
    name: db-0
    namespace: shop
    labels: {app: db}
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]
  spec:
    nodeName: node-2
    containers: [{name: app, image: app, resources: {requests: {cpu: 2, memory: 10Gi}}}]
    volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]
  status: *running
- metadata:
    name: payments-a
    namespace: shop
    labels: {app: payments}
    ownerReferences: [{apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet, name: payments, controller: true}]
  spec:
    nodeName: node-4
    containers: [{name: app, image: app, resources: {requests: {cpu: 1, memory: 2Gi}}}]
  status: *running
