# One environment on nodes of its own, here a SAS Viya UAT:
#
#   kubectl taint node NODE sas=uat:NoSchedule
#   kubectl label node NODE sas=uat
#
# Every pod of the namespace goes there, whoever makes it, and keeps its own tolerations and
# affinity. No other namespace's pods can.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: sas-uat
spec:
  match:
    namespaces: [sas-uat]
  inject:
    tolerations:
      - key: sas
        operator: Equal
        value: uat
        effect: NoSchedule
    nodeSelector:
      sas: uat
  reserve:
    label: sas=uat
    taint: sas=uat:NoSchedule
    # Node agents that must run everywhere.
    alsoAllow:
      - namespaces: [monitoring]
