# Sends pods that request 32 GiB of memory or more to the large nodes, which the taint keeps free of others:
#
#   kubectl taint node NODE size=large:NoSchedule
#   kubectl label node NODE size=large
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: large-pods
spec:
  match:
    # With several entries, a pod must reach all of them.
    minRequests:
      memory: 32Gi
  inject:
    tolerations:
      - key: size
        operator: Equal
        value: large
        effect: NoSchedule
    nodeSelector:
      size: large
