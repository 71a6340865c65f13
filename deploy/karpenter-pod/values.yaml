# Values for Karpenter's Helm chart that run nodecast in Karpenter's own pod, under Karpenter's account:
#   kubectl apply -f deploy/base/reader.yaml -f deploy/karpenter-pod/binding.yaml
#   helm upgrade karpenter ... --reuse-values -f deploy/karpenter-pod/values.yaml
controller:
  sidecarContainer:
  - name: nodecast
    # Name the image that you built from ../Dockerfile.
    image: nodecast:0.1.0
    args: [serve, --live, --metrics-listen=0.0.0.0:8485]
    ports:
    - {name: nodecast, containerPort: 8485}
    # No probes: a pod is ready only when all its containers are, and Karpenter's must not wait for nodecast.
    # With a limit of its own, it is nodecast that is killed if it grows, and not its neighbour.
    resources:
      requests: {cpu: 100m, memory: 1Gi}
      limits: {cpu: 1, memory: 1Gi}
    securityContext:
      runAsNonRoot: true
      runAsUser: 65532
      runAsGroup: 65532
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      seccompProfile: {type: RuntimeDefault}
      capabilities: {drop: [ALL]}
