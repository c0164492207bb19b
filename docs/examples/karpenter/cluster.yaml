# One node of the NodePool general, which runs the Deployment api. The NodePool payments has no node.
apiVersion: v1
kind: Namespace
metadata: {name: payments}
---
apiVersion: v1
kind: Node
metadata:
  name: general-1
  labels: {karpenter.sh/nodepool: general, kubernetes.io/arch: amd64}
status:
  allocatable: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: payments}
spec:
  replicas: 1
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers: [{name: api, image: api, resources: {requests: {cpu: 2, memory: 4Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: api-6d4f8b9c7-x2k4q
  namespace: payments
  labels: {app: api, pod-template-hash: 6d4f8b9c7}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-6d4f8b9c7, controller: true}]
spec:
  nodeName: general-1
  containers: [{name: api, image: api, resources: {requests: {cpu: 2, memory: 4Gi}}}]
status: {phase: Running}
