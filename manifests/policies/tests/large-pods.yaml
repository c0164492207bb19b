# yaml-language-server: $schema=../../../schemas/test.json
apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies: [../large-pods.yaml]
nodes:
  - {name: small}
  - {name: large, labels: {size: large}, taints: ["size=large:NoSchedule"]}
cases:
  - name: a pod of 32 GiB goes to the large nodes
    podSpec:
      containers: [{name: app, image: app, resources: {requests: {memory: 32Gi}}}]
    expect: {nodes: [large]}
  - name: its containers add up, and a limit counts where there is no request
    podSpec:
      containers:
        - {name: a, image: a, resources: {requests: {memory: 16Gi}}}
        - {name: b, image: b, resources: {limits: {memory: 16Gi}}}
    expect: {nodes: [large]}
  - name: a smaller pod stays off them
    podSpec:
      containers: [{name: app, image: app, resources: {requests: {memory: 32G}}}]
    expect: {outcome: Unchanged, nodes: [small]}
