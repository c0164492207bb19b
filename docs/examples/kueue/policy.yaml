apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata: {name: batch-pool}
spec:
  match:
    namespaces: [research]
    selectsNodeLabels: {pool: batch}
  inject:
    tolerations: [{key: pool, value: batch, effect: NoSchedule}]
---
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata: {name: batch-reserved}
spec:
  match: {namespaces: [research]}
  reserve: {label: pool=batch, taint: "pool=batch:NoSchedule"}
