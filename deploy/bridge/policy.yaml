# RBAC cannot say "only placeholders" or "only owners", and whoever may write any DaemonSet can run anything on every
# node. This holds the bridge's account to what the bridge does. It needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: nodecast-bridge}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], resources: [daemonsets, controllerrevisions], operations: [CREATE, UPDATE, DELETE]}
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  matchConditions:
  - name: the-bridge
    expression: request.userInfo.username == 'system:serviceaccount:nodecast:nodecast'
  variables:
  - name: otherOwners
    expression: >-
      [object, oldObject].map(pod, pod.metadata.?ownerReferences.orValue([]).filter(it,
        it.apiVersion != 'apps/v1' || it.kind != 'DaemonSet' || !it.name.startsWith('nodecast-') || has(it.controller)))
  validations:
  - message: the bridge touches only its own placeholders
    expression: >-
      request.resource.resource == 'pods' ||
      [object, oldObject].all(it, it == null || 'nodecast/placeholder-for' in it.metadata.?labels.orValue({}))
  - message: a placeholder must be unable to run
    expression: >-
      request.resource.resource != 'daemonsets' || object == null ||
      !has(object.spec.template.spec.nodeName) &&
      object.spec.template.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.all(
        term, term.matchFields.exists(it, it.operator == 'In' && it.values == ['nodecast-placeholder.invalid']))
  - message: the bridge changes nothing of a pod but its references to placeholders
    expression: >-
      request.resource.resource != 'pods' ||
      object.spec == oldObject.spec &&
      object.metadata.?labels == oldObject.metadata.?labels &&
      object.metadata.?annotations == oldObject.metadata.?annotations &&
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      variables.otherOwners[0] == variables.otherOwners[1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: nodecast-bridge}
spec:
  policyName: nodecast-bridge
  validationActions: [Deny]
