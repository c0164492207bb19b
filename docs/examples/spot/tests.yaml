apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies: [eks.yaml]
nodes:
  - {name: on-demand}
  - {name: spot, labels: {eks.amazonaws.com/capacityType: SPOT}, taints: ["spot=true:NoSchedule"]}
cases:
  - name: a Job prefers the spot nodes of a managed node group
    manifest: {apiVersion: batch/v1, kind: Job, metadata: {name: report}, spec: {template: {spec: {}}}}
    expect:
      nodes: [on-demand, spot]
      placement:
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 100, preference: {matchExpressions: [{key: eks.amazonaws.com/capacityType, operator: In, values: [SPOT]}]}}
---
apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies: [karpenter.yaml]
nodes:
  - {name: on-demand}
  - {name: spot, labels: {karpenter.sh/capacity-type: spot}, taints: ["spot=true:NoSchedule"]}
cases:
  - name: a Job prefers Karpenter's spot nodes
    manifest: {apiVersion: batch/v1, kind: Job, metadata: {name: report}, spec: {template: {spec: {}}}}
    expect:
      nodes: [on-demand, spot]
      placement:
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 100, preference: {matchExpressions: [{key: karpenter.sh/capacity-type, operator: In, values: [spot]}]}}
---
apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies: [gke.yaml]
nodes:
  - {name: on-demand}
  - {name: spot, labels: {cloud.google.com/gke-spot: "true"}, taints: ["cloud.google.com/gke-spot=true:NoSchedule"]}
cases:
  - name: a Job prefers GKE's Spot VMs
    manifest: {apiVersion: batch/v1, kind: Job, metadata: {name: report}, spec: {template: {spec: {}}}}
    expect:
      nodes: [on-demand, spot]
      placement:
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 100, preference: {matchExpressions: [{key: cloud.google.com/gke-spot, operator: In, values: ["true"]}]}}
---
apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies: [first-replicas.yaml]
nodes:
  - {name: on-demand, labels: {karpenter.sh/capacity-type: on-demand}}
  - {name: spot, labels: {karpenter.sh/capacity-type: spot}, taints: ["spot=true:NoSchedule"]}
cases:
  - name: replica 1 runs on demand
    namespace: search
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: index-1, labels: {apps.kubernetes.io/pod-index: "1"}}, spec: {}}
    expect: {nodes: [on-demand]}
  - name: replica 2 runs on spot
    namespace: search
    manifest: {apiVersion: v1, kind: Pod, metadata: {name: index-2, labels: {apps.kubernetes.io/pod-index: "2"}}, spec: {}}
    expect: {nodes: [spot]}
  - name: the StatefulSet itself is judged as its replica 0
    namespace: search
    manifest: {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: index}, spec: {template: {spec: {}}}}
    expect: {nodes: [on-demand]}
