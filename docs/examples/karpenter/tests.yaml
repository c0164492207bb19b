apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies: [policy.yaml, pools.yaml]
cases:
  - name: payments gets nodes from its own pool
    namespace: payments
    podSpec: {}
    expect: {nodePools: [payments]}
  - name: an outsider that tolerates everything does not
    podSpec: {tolerations: [{operator: Exists}]}
    expect: {nodePools: [general]}
