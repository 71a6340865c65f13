# A change to cluster.yaml: a larger log agent, and a new service.
apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata: {name: log-agent, namespace: shop}
spec:
  selector: {matchLabels: {app: log-agent}}
  template:
    metadata: {labels: {app: log-agent}}
    spec:
      containers: [{name: app, image: app, resources: {requests: {cpu: 700m, memory: 1Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers: [{name: app, image: app, resources: {requests: {cpu: 3500m, memory: 6Gi}}}]
