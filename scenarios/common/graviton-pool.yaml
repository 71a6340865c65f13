# For pool-migration.yaml: the same NodePool on Graviton.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: kubernetes.io/arch, operator: In, values: [arm64]}
      - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
      - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
      - {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ["2", "4", "8"]}
  disruption:
    consolidateAfter: 5m
    budgets:
    - {nodes: "1"}
    # No node is replaced during office hours.
    - {nodes: "0", reasons: [Drifted, Underutilized], schedule: 0 9 * * mon-fri, duration: 8h}
