# For daemon-claims.yaml: the same daemon, keeping its claims when their node goes.
apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata: {name: cache}
spec:
  selector: {matchLabels: {app: cache}}
  persistentVolumeClaimRetentionPolicy: {whenScaled: Retain}
  volumeClaimTemplates:
  - metadata: {name: cache}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 200Gi}}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      tolerations: [{operator: Exists}]
      containers:
      - name: cache
        image: example.com/cache:1
        resources: {requests: {cpu: 200m, memory: 512Mi}}
        volumeMounts: [{name: cache, mountPath: /cache}]
