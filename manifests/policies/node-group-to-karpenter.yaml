# Moves the pods that ask for the EKS managed node group `workers` to the Karpenter NodePool `workers`,
# without a change to their charts. Each pod moves when it is next created, and `usher drift` lists the rest.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: node-group-to-karpenter
spec:
  match:
    constrainsNodeLabels:
      eks.amazonaws.com/nodegroup: workers
  exclude:
    # The old nodes need their agents until they are empty. docs/ready-policies.md has a policy for those.
    - workloadKinds: [DaemonSet]
  remove:
    nodeLabels: [eks.amazonaws.com/nodegroup]
  inject:
    nodeSelector:
      karpenter.sh/nodepool: workers
