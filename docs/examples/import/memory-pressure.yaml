# What PodTolerationRestriction does in every namespace, whatever its annotations.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: memory-pressure
spec:
  match:
    # A glob matches no system namespace, so name each of yours.
    namespaces: ["*", kube-system]
    requests: [cpu, memory]
  inject:
    tolerations:
      - {key: node.kubernetes.io/memory-pressure, operator: Exists, effect: NoSchedule}
