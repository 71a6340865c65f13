# A web shop on EKS with OpenKruise, before its first node: nodecast plan scenarios/shop.yaml
#
# Karpenter sets room aside for the three native DaemonSets. It misses the Advanced DaemonSet, and the mesh proxy that
# a SidecarSet adds to that daemon, so the nodes that it picks are too small. Compare --planner stock.

# --- Where nodes come from ---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: shop-node
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: shop}}]
  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: shop}}]
  blockDeviceMappings:
  - {deviceName: /dev/xvda, ebs: {volumeSize: 80Gi, volumeType: gp3}}
---
# Services and databases run on demand, on nodes of at most 16 cores.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: kubernetes.io/arch, operator: In, values: [amd64]}
      - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
      - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
      - {key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ["17"]}
  limits: {cpu: 200}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 5m}
---
# Work that can be interrupted runs on Graviton spot.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: batch}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      taints: [{key: shop.example/batch, effect: NoSchedule}]
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
      - {key: kubernetes.io/arch, operator: In, values: [arm64]}
      - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m]}
      - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
  limits: {cpu: 64}
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 1m}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp3
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer

# --- What runs on every node ---
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: aws-node, namespace: kube-system}
spec:
  selector: {matchLabels: {app: aws-node}}
  template:
    metadata: {labels: {app: aws-node}}
    spec:
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
      - {name: cni, image: example.com/cni:1.19, resources: {requests: {cpu: 50m}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
spec:
  selector: {matchLabels: {app: kube-proxy}}
  template:
    metadata: {labels: {app: kube-proxy}}
    spec:
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
      - {name: proxy, image: example.com/kube-proxy:1.34, resources: {requests: {cpu: 100m}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: ebs-csi-node, namespace: kube-system}
spec:
  selector: {matchLabels: {app: ebs-csi-node}}
  template:
    metadata: {labels: {app: ebs-csi-node}}
    spec:
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
      - {name: driver, image: example.com/ebs-csi:1.44, resources: {requests: {cpu: 30m, memory: 120Mi}}}
---
# An Advanced DaemonSet, for its in-place updates. Karpenter does not count it.
apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata: {name: log-agent, namespace: shop}
spec:
  selector: {matchLabels: {app: log-agent}}
  updateStrategy:
    rollingUpdate: {rollingUpdateType: InPlaceIfPossible, maxUnavailable: 10%}
  template:
    metadata: {labels: {app: log-agent, mesh: "on"}}
    spec:
      tolerations: [{operator: Exists}]
      containers:
      - {name: agent, image: example.com/log-agent:3.2, resources: {requests: {cpu: 500m, memory: 768Mi}}}
---
# Adds a proxy to every new pod labelled mesh=on, the log agent's included.
apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata: {name: mesh}
spec:
  namespace: shop
  selector: {matchLabels: {mesh: "on"}}
  containers:
  - {name: proxy, image: example.com/mesh-proxy:1.8, resources: {requests: {cpu: 100m, memory: 128Mi}}}

# --- The shop ---
---
# The storefront, spread evenly over the zones.
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata: {name: storefront, namespace: shop}
spec:
  replicas: 12
  selector: {matchLabels: {app: storefront}}
  template:
    metadata: {labels: {app: storefront, mesh: "on"}}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: storefront}}
      containers:
      - {name: web, image: example.com/storefront:41, resources: {requests: {cpu: 750m, memory: 1Gi}}}
---
apiVersion: policy.kruise.io/v1alpha1
kind: PodUnavailableBudget
metadata: {name: storefront, namespace: shop}
spec:
  targetRef: {apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet, name: storefront}
  maxUnavailable: 25%
---
# Checkout never has two replicas on one node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout, mesh: "on"}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: checkout}}}
      containers:
      - {name: api, image: example.com/checkout:17, resources: {requests: {cpu: 1, memory: 1536Mi}}}
---
# One database replica in each zone, each with its own EBS volume. Ordinal 1 is retired, so they are 0, 2 and 3.
apiVersion: apps.kruise.io/v1beta1
kind: StatefulSet
metadata: {name: orders-db, namespace: shop}
spec:
  replicas: 3
  reserveOrdinals: [1]
  serviceName: orders-db
  selector: {matchLabels: {app: orders-db}}
  template:
    metadata: {labels: {app: orders-db}}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: orders-db}}
      containers:
      - name: postgres
        image: example.com/postgres:17
        resources: {requests: {cpu: 2, memory: 12Gi}}
        volumeMounts: [{name: data, mountPath: /var/lib/postgresql}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 200Gi}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: reindex, namespace: shop}
spec:
  parallelism: 5
  completions: 40
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {karpenter.sh/nodepool: batch}
      tolerations: [{key: shop.example/batch, operator: Exists}]
      containers:
      - {name: index, image: example.com/reindex:6, resources: {requests: {cpu: 1500m, memory: 2Gi}}}
