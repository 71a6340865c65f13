# What the cluster's own objects do not say.
apiVersion: nodecast/v1
kind: Config
metadata: {name: production}
daemonKinds:
- {group: datadoghq.com, kind: ExtendedDaemonSet, templatePath: spec.template}
fargateProfiles:
- name: batch
  selectors:
  - {namespace: batch}
---
apiVersion: nodecast/v1
kind: Billing
metadata: {name: contract}
reservations:
- {instanceType: m7i.xlarge, zone: eu-west-1a, count: 2, price: 0.2016}
savingsPlans:
- {hourlyCommitment: 0.5, discountPercent: 27}
discounts:
- {percent: 5}
