# Jobs prefer GKE's Spot VMs.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata: {name: spot}
spec:
  match: {workloadKinds: [Job]}
  exclude: [{podSelector: {matchLabels: {spot: never}}}]
  inject:
    tolerations: [{key: cloud.google.com/gke-spot, value: "true", effect: NoSchedule}]
    affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchExpressions: [{key: cloud.google.com/gke-spot, operator: In, values: ["true"]}]
