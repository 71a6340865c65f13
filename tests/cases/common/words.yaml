# The shorthand that cases are written in. tests/cases/README.md explains it.
abbreviations:
  ZONE: topology.kubernetes.io/zone
  HOST: kubernetes.io/hostname
  ARCH: kubernetes.io/arch
  OS: kubernetes.io/os
  TYPE: node.kubernetes.io/instance-type
  CORES: karpenter.k8s.aws/instance-cpu
  POOL: karpenter.sh/nodepool
  BOUGHT: karpenter.sh/capacity-type
  PROTECT: karpenter.sh/do-not-disrupt
  REQUIRED: requiredDuringSchedulingIgnoredDuringExecution
  PREFERRED: preferredDuringSchedulingIgnoredDuringExecution
  KRUISE: apps.kruise.io/v1beta1
  GPU: nvidia.com/gpu

# Every case has these, unless it gives its own of the same name.
world:
- Catalog: [Tiny: {}]
- Pool default: {}
- Class disk: {}

templates:
  # Supply
  Catalog: {is: {apiVersion: nodecast/v1, kind: InstanceCatalog, metadata: {name: tiny}, instanceTypes: $value}}
  Tiny:
    is:
    - Type c2: {cpu: 2, memory: 4Gi, price: 0.1, spot: 0.04, ...: $rest}
    - Type c4: {cpu: 4, memory: 8Gi, price: 0.2, spot: 0.08, ...: $rest}
    - Type c8: {cpu: 8, memory: 16Gi, price: 0.4, spot: 0.16, ...: $rest}
  Type:
    defaults: {memory: 16Gi, pods: 30}
    is:
      name: $name
      labels: {CORES: "${cpu}", ...: $labels}
      capacity: {cpu: $cpu, memory: $memory, pods: $pods, ...: $has}
      offerings:
      - Everywhere on-demand: {when: $price, price: $price}
      - Everywhere spot: {when: $spot, price: $spot}
      - $also
      ...: $rest
  Everywhere: {is: [Offer a: {as: $name, price: $price}, Offer b: {as: $name, price: $price}, Offer c: {as: $name, price: $price}]}
  Offer: {defaults: {as: on-demand}, is: {zone: $name, capacityType: $as, ...: $rest}}
  Pool:
    defaults: {bought: [on-demand], budgets: [nodes: 100%], after: 0s, policy: WhenEmptyOrUnderutilized, class: default}
    is:
      apiVersion: karpenter.sh/v1
      kind: NodePool
      metadata: {name: $name}
      spec:
        weight: $weight
        limits: $limits
        template:
          metadata: {labels: $labels}
          spec:
            nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: $class}
            requirements: [In BOUGHT: $bought, $requires]
            ...: $rest
        disruption: {consolidationPolicy: $policy, consolidateAfter: $after, budgets: $budgets}
  NodeClass:
    is:
      apiVersion: karpenter.k8s.aws/v1
      kind: EC2NodeClass
      metadata: {name: $name}
      spec: {role: node, amiSelectorTerms: [alias: al2023@v1], ...: $rest}

  # Running nodes
  C2: {is: {"Node ${name}": {type: c2, cpu: 2, memory: 4Gi, ...: $rest}}}
  C4: {is: {"Node ${name}": {type: c4, cpu: 4, memory: 8Gi, ...: $rest}}}
  C8: {is: {"Node ${name}": {type: c8, cpu: 8, memory: 16Gi, ...: $rest}}}
  Unmanaged: {is: {"Node ${name}": {cpu: 4, pool: null, bought: null, ...: $rest}}}
  Node:
    defaults: {zone: a, pool: default, bought: on-demand, memory: 16Gi, pods: 30, ready: "True"}
    is:
      apiVersion: v1
      kind: Node
      metadata:
        name: $name
        labels: {HOST: $name, ZONE: $zone, OS: linux, ARCH: amd64, TYPE: $type, CORES: "${cpu}", POOL: $pool, BOUGHT: $bought, ...: $labels}
        annotations: $annotations
        deletionTimestamp: $deleted
      spec: {providerID: "test://${name}", ...: $rest}
      status:
        allocatable: {cpu: $cpu, memory: $memory, pods: $pods, ...: $has}
        capacity: {cpu: $cpu, memory: $memory, pods: $pods, ...: $has}
        conditions: [{type: Ready, status: $ready}]
  Claimed:
    is:
    - "C4 ${name}": {labels: {karpenter.sh/registered: "true", karpenter.sh/initialized: "true"}}
    - "NodeClaim ${name}": $rest
  NodeClaim:
    defaults: {type: c4, cpu: 4, zone: a, conditions: [Is Launched: {}, Is Registered: {}, Is Initialized: {}]}
    is:
      apiVersion: karpenter.sh/v1
      kind: NodeClaim
      metadata:
        name: "claim-${name}"
        labels: {ZONE: $zone, OS: linux, ARCH: amd64, TYPE: $type, CORES: "${cpu}", POOL: default, BOUGHT: on-demand}
        annotations: $annotations
      spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [], ...: $spec}
      status:
        providerID: "test://${name}"
        allocatable: {cpu: $cpu, memory: 8Gi, pods: 30}
        capacity: {cpu: $cpu, memory: 8Gi, pods: 30}
        conditions: [$conditions, $also]
        ...: $rest
  Is: {defaults: {since: "2027-01-01T00:00:00Z"}, is: {type: $name, status: "True", lastTransitionTime: $since, ...: $rest}}
  Taint: {defaults: {effect: NoSchedule}, is: {key: $name, effect: $effect, ...: $rest}}

  # Requirements and constraints
  In: {is: {key: $name, operator: In, values: $value}}
  NotIn: {is: {key: $name, operator: NotIn, values: $value}}
  Exists: {is: {key: $name, operator: Exists, ...: $rest}}
  DoesNotExist: {is: {key: $name, operator: DoesNotExist}}
  Gt: {is: {key: $name, operator: Gt, values: ["${value}"]}}
  Gte: {is: {key: $name, operator: Gte, values: ["${value}"]}}
  Lt: {is: {key: $name, operator: Lt, values: ["${value}"]}}
  Lte: {is: {key: $name, operator: Lte, values: ["${value}"]}}
  Term: {is: {matchExpressions: $value}}
  Named: {is: {matchFields: [In metadata.name: [$name]]}}
  Prefer: {is: {weight: $name, preference: {matchExpressions: $value}}}
  Weigh: {is: {weight: $name, podAffinityTerm: $rest}}
  App: {defaults: {by: HOST}, is: {topologyKey: $by, labelSelector: {matchLabels: {app: $name}}, ...: $rest}}
  Spread:
    defaults: {by: ZONE}
    is: {topologyKey: $by, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: $name}}, ...: $rest}

  # Pods and workloads. Arguments that a template does not name go into the pod's spec.
  Container:
    is:
      name: $name
      image: example.com/app:1
      resources: {requests: {cpu: $cpu, memory: $memory, ...: $needs}, limits: $limits}
      ports: [{when: $port, containerPort: $port, hostPort: $port, protocol: $protocol, hostIP: $ip}]
      ...: $rest
  Spec:
    defaults: {cpu: 1}
    is:
      containers:
      - Container app: {cpu: $cpu, memory: $memory, needs: $needs, limits: $limits, port: $port, protocol: $protocol, ip: $ip, ...: $container}
      nodeSelector: $select
      affinity:
        nodeAffinity: {REQUIRED: {when: $terms, nodeSelectorTerms: $terms}, PREFERRED: $prefers}
        podAffinity: {REQUIRED: $near, PREFERRED: $ratherNear}
        podAntiAffinity: {REQUIRED: $apart, PREFERRED: $ratherApart}
      topologySpreadConstraints: $spread
      ...: $rest
  Pod:
    defaults: {ready: "True", phase: Running, api: apps/v1, kind: ReplicaSet}
    is:
      apiVersion: v1
      kind: Pod
      metadata:
        name: $name
        namespace: $namespace
        labels: {app: $app, ...: $labels}
        annotations: $annotations
        deletionTimestamp: $deleted
        ownerReferences: [{when: $owner, apiVersion: $api, kind: $kind, name: $owner, uid: $owner, controller: true}]
      spec: {Spec: {nodeName: $node, ...: $rest}}
      status: {when: $node, phase: $phase, startTime: $started, conditions: [{type: Ready, status: $ready}]}
  DaemonPod:
    is: {"Pod ${name}-${node}": {app: $name, owner: $name, kind: DaemonSet, node: $node, terms: ["Named ${node}": {}], ...: $rest}}
  Workload:
    defaults: {api: apps/v1}
    is:
      apiVersion: $api
      kind: $kind
      metadata: {name: $name, namespace: $namespace}
      spec:
        replicas: $replicas
        selector: {matchLabels: {app: $name}}
        volumeClaimTemplates: $claims
        template: {metadata: {labels: {app: $name, ...: $labels}, annotations: $annotations}, spec: {Spec: $rest}}
        ...: $spec
  Deployment: {is: {"Workload ${name}": {kind: Deployment, ...: $rest}}}
  ReplicaSet: {is: {"Workload ${name}": {kind: ReplicaSet, ...: $rest}}}
  StatefulSet: {is: {"Workload ${name}": {kind: StatefulSet, ...: $rest}}}
  DaemonSet: {is: {"Workload ${name}": {kind: DaemonSet, ...: $rest}}}
  CloneSet: {is: {"Workload ${name}": {kind: CloneSet, api: KRUISE, ...: $rest}}}
  SidecarSet:
    is:
      apiVersion: KRUISE
      kind: SidecarSet
      metadata: {name: $name}
      spec: {selector: {matchLabels: {app: $app}}, containers: ["Container ${name}": $rest]}
  Priority: {is: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: $name}, ...: $rest}}
  Namespace: {is: {apiVersion: v1, kind: Namespace, metadata: {name: $name, labels: $rest}}}
  Budget:
    is:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: $name, namespace: $namespace}
      spec: {selector: {matchLabels: {app: $app}}, ...: $rest}
      status: {when: $allowed, disruptionsAllowed: $allowed}
  KruiseBudget:
    is:
      apiVersion: policy.kruise.io/v1alpha1
      kind: PodUnavailableBudget
      metadata: {name: $name, namespace: $namespace, annotations: $annotations}
      spec: {selector: {when: $app, matchLabels: {app: $app}}, ...: $rest}
      status: {when: $allowed, unavailableAllowed: $allowed, desiredAvailable: 1}

  # Storage
  Class:
    is:
      apiVersion: storage.k8s.io/v1
      kind: StorageClass
      metadata: {name: $name, annotations: $annotations}
      provisioner: disk.csi.test
      volumeBindingMode: WaitForFirstConsumer
      allowedTopologies: [{when: $zones, matchLabelExpressions: [{key: ZONE, values: $zones}]}]
      ...: $rest
  Request:
    defaults: {class: disk, size: 1Gi, mode: ReadWriteOnce}
    is:
      metadata: {name: $name, annotations: $annotations, deletionTimestamp: $deleted}
      spec: {storageClassName: $class, accessModes: [$mode], resources: {requests: {storage: $size}}, ...: $rest}
  Claim: {is: {"Request ${name}": {patch: {apiVersion: v1, kind: PersistentVolumeClaim, status: $status}, ...: $rest}}}
  Volume:
    defaults: {class: disk, size: 1Gi, mode: ReadWriteOnce}
    is:
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: $name, labels: $labels}
      spec:
        storageClassName: $class
        accessModes: [$mode]
        capacity: {storage: $size}
        nodeAffinity: {when: $where, required: {nodeSelectorTerms: [Term: $where]}}
        ...: $rest
  Bound:
    is:
    - "Claim ${name}": {volumeName: "pv-${name}", mode: $mode, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
    - "Volume pv-${name}": {csi: {driver: disk.csi.test, volumeHandle: $name}, claimRef: {namespace: default, name: $name}, mode: $mode, ...: $rest}
  Local:
    is:
    - "Claim ${name}": {volumeName: "pv-${name}", annotations: {pv.kubernetes.io/bind-completed: "yes"}}
    - "Volume pv-${name}": {local: {path: /mnt}, claimRef: {namespace: default, name: $name}, where: [In HOST: [$node]]}
  Mount: {is: {name: $name, persistentVolumeClaim: {claimName: $name}}}
  Scratch: {is: {name: $name, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, ...: $rest}}}}}
  Slots:
    defaults: {driver: disk.csi.test}
    is:
      apiVersion: storage.k8s.io/v1
      kind: CSINode
      metadata: {name: $name}
      spec: {drivers: [{name: $driver, nodeID: $name, allocatable: {count: $count}}]}
