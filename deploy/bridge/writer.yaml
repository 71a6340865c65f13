# What the bridge needs beyond reading. It cannot create or delete a pod. policy.yaml narrows the rest.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nodecast-bridge}
rules:
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [get, create, update, delete]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [delete]
- apiGroups: [apps.kruise.io]
  resources: [daemonsets]
  verbs: [get]
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nodecast-bridge}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodecast-bridge}
subjects:
- {kind: ServiceAccount, name: nodecast, namespace: nodecast}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nodecast-bridge, namespace: kube-system}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [nodecast-bridge]
  verbs: [get, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nodecast-bridge, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodecast-bridge}
subjects:
- {kind: ServiceAccount, name: nodecast, namespace: nodecast}
