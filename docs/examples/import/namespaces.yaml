apiVersion: v1
kind: Namespace
metadata:
  name: billing
  annotations:
    scheduler.alpha.kubernetes.io/node-selector: pool=finance
    scheduler.alpha.kubernetes.io/defaultTolerations: '[{"key": "pool", "value": "finance", "effect": "NoSchedule"}]'
---
apiVersion: v1
kind: Namespace
metadata:
  name: payroll
  annotations:
    openshift.io/node-selector: pool=finance
    scheduler.alpha.kubernetes.io/defaultTolerations: '[{"key": "pool", "operator": "Equal", "value": "finance", "effect": "NoSchedule"}]'
