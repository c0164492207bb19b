# A pod that waits in Kueue's queue.
apiVersion: v1
kind: Namespace
metadata: {name: research}
---
apiVersion: v1
kind: Node
metadata: {name: main-1, labels: {pool: main}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  namespace: research
  labels: {kueue.x-k8s.io/queue-name: research, kueue.x-k8s.io/managed: "true"}
spec:
  schedulingGates: [{name: kueue.x-k8s.io/admission}]
  containers: [{name: notebook, image: "registry.example/notebook:1"}]
status: {phase: Pending}
