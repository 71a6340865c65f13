# The sidecar with the bridge turned on: kubectl apply -k deploy/bridge
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, writer.yaml, policy.yaml]
patches:
- target: {kind: Deployment, name: nodecast}
  # To bridge one DaemonSet at a time, also add --only=NAMESPACE/NAME.
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --bridge}
