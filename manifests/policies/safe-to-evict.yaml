# Lets Cluster Autoscaler remove a node whose pods have local volumes, which it otherwise leaves running.
#
# What is in those volumes is lost. A pod that must keep it sets the annotation to "false" itself.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: safe-to-evict
spec:
  match:
    volumeTypes: [emptyDir, hostPath]
  exclude:
    # The annotation would also let the autoscaler evict a bare pod, which nothing brings back.
    - workloadKinds: [None]
  inject:
    annotations:
      cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
