# yaml-language-server: $schema=../../../schemas/test.json
apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies: [../node-group-to-karpenter.yaml]
nodes:
  - {name: old, labels: {eks.amazonaws.com/nodegroup: workers}}
  - {name: new, labels: {karpenter.sh/nodepool: workers, disk: ssd}}
  - {name: databases, labels: {eks.amazonaws.com/nodegroup: databases}}
cases:
  - name: a selector for the group is replaced, and the rest of it stays
    podSpec: {nodeSelector: {eks.amazonaws.com/nodegroup: workers, disk: ssd}}
    expect:
      nodes: [new]
      placement: {nodeSelector: {karpenter.sh/nodepool: workers, disk: ssd}}
  - name: so is node affinity for the group
    podSpec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: eks.amazonaws.com/nodegroup, operator: In, values: [workers]}]
    expect: {nodes: [new]}
  - name: another group's pods stay
    podSpec: {nodeSelector: {eks.amazonaws.com/nodegroup: databases}}
    expect: {outcome: Unchanged, nodes: [databases]}
  - name: the old nodes keep their agents
    manifest:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: app}
      spec: {template: {spec: {containers: [{name: app, image: app}], nodeSelector: {eks.amazonaws.com/nodegroup: workers}}}}
    expect: {outcome: Unchanged, nodes: [old]}
