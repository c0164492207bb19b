# A Deployment whose pod has been given Istio's sidecar, in a cluster with one Arm node.
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {istio-injection: enabled}}
---
apiVersion: v1
kind: Node
metadata: {name: amd-1, labels: {kubernetes.io/arch: amd64}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: arm-1, labels: {kubernetes.io/arch: arm64}}
spec: {taints: [{key: kubernetes.io/arch, value: arm64, effect: NoSchedule}]}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: "nginx:1.27"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-6b7f9-x2x7k
  namespace: shop
  labels: {app: web, pod-template-hash: 6b7f9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6b7f9, controller: true}]
spec:
  nodeName: amd-1
  containers:
  - {name: web, image: "nginx:1.27"}
  - {name: istio-proxy, image: "docker.io/istio/proxyv2:1.27.1", resources: {requests: {cpu: 100m}}}
status: {phase: Running}
---
apiVersion: placement.usher/v1alpha1
kind: ClusterUsherPolicy
metadata: {name: multi-arch}
spec:
  match: {allImages: ["docker.io/library/nginx:*"]}
  inject:
    tolerations: [{key: kubernetes.io/arch, value: arm64, effect: NoSchedule}]
