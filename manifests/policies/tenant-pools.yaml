# A pool of nodes for each tenant, from one policy:
#
#   kubectl label namespace NAMESPACE tenant=acme
#   kubectl taint node NODE tenant=acme:NoSchedule
#   kubectl label node NODE tenant=acme
#
# A namespace's pods run on the nodes of its tenant, and can get onto no other tenant's. A namespace
# with no tenant label is not placed, and is kept off every pool.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: tenant-pools
spec:
  match:
    namespaceSelector:
      matchExpressions:
        - {key: tenant, operator: Exists}
  inject:
    tolerations:
      - key: tenant
        operator: Equal
        value: $(namespace.labels.tenant)
        effect: NoSchedule
    nodeSelector:
      tenant: $(namespace.labels.tenant)
  reserve:
    label: tenant=$(namespace.labels.tenant)
    taint: tenant=$(namespace.labels.tenant):NoSchedule
    # Node agents that must run everywhere.
    alsoAllow:
      - namespaces: [monitoring]
