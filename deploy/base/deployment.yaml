apiVersion: apps/v1
kind: Deployment
metadata:
  name: nodecast
  namespace: nodecast
  labels: {app.kubernetes.io/name: nodecast}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: nodecast}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nodecast}
    spec:
      serviceAccountName: nodecast
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: nodecast
        image: nodecast
        # The API has no authentication, so it stays on loopback: reach it with kubectl port-forward.
        args: [serve, --live, --metrics-listen=0.0.0.0:8485]
        ports:
        - {name: metrics, containerPort: 8485}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
        resources:
          requests: {cpu: 100m, memory: 320Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: nodecast
  namespace: nodecast
  labels: {app.kubernetes.io/name: nodecast}
spec:
  selector: {app.kubernetes.io/name: nodecast}
  ports:
  - {name: metrics, port: 8485, targetPort: metrics}
