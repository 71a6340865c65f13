# Karpenter's own roles do not cover Kruise. Change the subject if Karpenter is not in kube-system.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nodecast-reader-karpenter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodecast-reader}
subjects:
- {kind: ServiceAccount, name: karpenter, namespace: kube-system}
