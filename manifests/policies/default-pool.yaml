# Sends a pod to the general pool, unless it says something about the label `pool` itself.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: default-pool
spec:
  match:
    allPods: true
  exclude:
    - constrainsNodeLabels:
        pool: "*"
  # DaemonSets still reach every node, and a pod that is pinned to another node stays there.
  onConflict: Skip
  inject:
    nodeSelector:
      pool: general
