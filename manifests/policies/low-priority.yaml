# Gives pods outside production a low priority, so that production's pods can preempt them.
#
# Make the class first, since no pod can be created with a class that does not exist:
#
#   kubectl create priorityclass low-priority --value=-5 --preemption-policy=Never
#   kubectl label namespace NAMESPACE environment=staging
#
# Cluster Autoscaler adds no node for a pod whose priority is below -10.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: low-priority
spec:
  match:
    namespaceSelector:
      matchExpressions:
        # A namespace that nobody has labelled may be production.
        - {key: environment, operator: Exists}
        - {key: environment, operator: NotIn, values: [production]}
  # With Skip, a pod that names a class of its own would keep it.
  onConflict: Override
  inject:
    priorityClassName: low-priority
