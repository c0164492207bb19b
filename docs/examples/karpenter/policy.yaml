apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata: {name: payments}
spec:
  match: {namespaces: [payments]}
  inject:
    tolerations: [{key: pool, value: payments, effect: NoSchedule}]
    nodeSelector: {karpenter.sh/nodepool: payments}
  reserve: {label: karpenter.sh/nodepool=payments, taint: "pool=payments:NoSchedule"}
