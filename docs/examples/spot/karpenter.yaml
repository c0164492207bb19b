# Jobs prefer Karpenter's spot nodes. Give the spot NodePool the taint spot=true:NoSchedule.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata: {name: spot}
spec:
  match: {workloadKinds: [Job]}
  exclude: [{podSelector: {matchLabels: {spot: never}}}]
  inject:
    tolerations: [{key: spot, value: "true", effect: NoSchedule}]
    affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchExpressions: [{key: karpenter.sh/capacity-type, operator: In, values: [spot]}]
