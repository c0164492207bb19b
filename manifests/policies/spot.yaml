# Runs Jobs on spot nodes when there is room, and on ordinary nodes when there is not.
#
# AKS gives spot nodes this label and taint. docs/guides/spot.md has the same policy for EKS and GKE.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: spot
spec:
  match:
    # A CronJob's pods too.
    workloadKinds: [Job]
  exclude:
    # For work that cannot be interrupted.
    - podSelector:
        matchLabels:
          spot: never
  inject:
    tolerations:
      - key: kubernetes.azure.com/scalesetpriority
        operator: Equal
        value: spot
        effect: NoSchedule
    affinity:
      nodeAffinity:
        # Preferred, not required: that is the fall-back.
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchExpressions:
                - key: kubernetes.azure.com/scalesetpriority
                  operator: In
                  values: [spot]
