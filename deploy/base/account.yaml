apiVersion: v1
kind: Namespace
metadata:
  name: nodecast
  labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: nodecast, namespace: nodecast}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nodecast-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodecast-reader}
subjects:
- {kind: ServiceAccount, name: nodecast, namespace: nodecast}
