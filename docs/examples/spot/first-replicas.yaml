apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata: {name: first-replicas-on-demand}
spec:
  match:
    namespaces: [search]
    podSelector:
      matchExpressions: [{key: apps.kubernetes.io/pod-index, operator: In, values: ["0", "1"]}]
  inject:
    nodeSelector: {karpenter.sh/capacity-type: on-demand}
---
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata: {name: later-replicas-on-spot}
spec:
  match:
    namespaces: [search]
    podSelector:
      matchExpressions:
        - {key: apps.kubernetes.io/pod-index, operator: Exists}
        - {key: apps.kubernetes.io/pod-index, operator: NotIn, values: ["0", "1"]}
  inject:
    tolerations: [{key: spot, value: "true", effect: NoSchedule}]
    nodeSelector: {karpenter.sh/capacity-type: spot}
