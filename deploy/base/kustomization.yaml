apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [account.yaml, reader.yaml, deployment.yaml]
# Name the image that you built from ../Dockerfile.
images:
- {name: nodecast, newName: nodecast, newTag: 0.1.0}
