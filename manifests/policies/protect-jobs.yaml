# Keeps Karpenter from consolidating a node while a Job's pod runs on it, so that no work is lost.
#
# A Job that never ends would hold its node up, so give the NodePools a `terminationGracePeriod`.
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata:
  name: protect-jobs
spec:
  match:
    # A CronJob's pods too.
    workloadKinds: [Job]
  inject:
    annotations:
      karpenter.sh/do-not-disrupt: "true"
