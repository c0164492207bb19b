apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata: {name: multi-arch}
spec:
  match:
    allImages: ["docker.io/library/nginx:*", "docker.io/istio/proxyv2:*"]
  inject:
    tolerations: [{key: kubernetes.io/arch, value: arm64, effect: NoSchedule}]
