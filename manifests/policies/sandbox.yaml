# Runs every pod in the gVisor sandbox, unless it has a privileged container. The RuntimeClass `gvisor`
# must exist first. Its selector, tolerations and overhead come with it.
#
# Anyone who may create a privileged pod can leave the sandbox, so limit that with Pod Security.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: sandbox
spec:
  match:
    privileged: false
  exclude:
    # Node agents that must see the node itself.
    - namespaces: [monitoring]
  inject:
    runtimeClassName: gvisor
