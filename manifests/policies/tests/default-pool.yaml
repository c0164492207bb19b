# yaml-language-server: $schema=../../../schemas/test.json
apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies: [../default-pool.yaml]
nodes:
  - {name: general, labels: {pool: general}}
  - {name: batch, labels: {pool: batch}}
  - {name: memory, labels: {pool: memory}}
cases:
  - name: a pod that names no pool gets the general one
    podSpec: {}
    expect: {nodes: [general]}
  - name: a pod that selects a pool keeps it
    podSpec: {nodeSelector: {pool: batch}}
    expect: {outcome: Unchanged, nodes: [batch]}
  - name: a pod that accepts several pools keeps them all
    podSpec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: pool, operator: NotIn, values: [batch]}]
    expect: {outcome: Unchanged, nodes: [general, memory]}
  - name: a DaemonSet runs everywhere
    manifest:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: app}
      spec: {template: {spec: {containers: [{name: app, image: app}]}}}
    expect: {outcome: Unchanged, nodes: [batch, general, memory]}
