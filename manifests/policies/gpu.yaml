# GPU nodes that have a taint and no label, as Cloudera sets them up:
#
#   kubectl taint node NODE nvidia.com/gpu=true:NoSchedule
#
# A pod that requests a GPU tolerates the taint, and its request steers it there. Any other pod that
# tolerates the taint is refused, and a DaemonSet that tolerates everything is kept off these nodes.
# If you can label the nodes too, add `reserve.label`, which keeps such pods off without refusing them.
# The device plugin and the network plugin still run on them, since they are in system namespaces.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: gpu
spec:
  match:
    # Anyone may request a GPU. Add `namespaces` to say who.
    requests: [nvidia.com/gpu]
  inject:
    tolerations:
      - key: nvidia.com/gpu
        operator: Equal
        value: "true"
        effect: NoSchedule
  reserve:
    taint: nvidia.com/gpu=true:NoSchedule
    # Node agents that must run everywhere.
    alsoAllow:
      - namespaces: [monitoring]
