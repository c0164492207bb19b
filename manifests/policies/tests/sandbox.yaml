# yaml-language-server: $schema=../../../schemas/test.json
apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies:
  - ../sandbox.yaml
  - apiVersion: node.k8s.io/v1
    kind: RuntimeClass
    metadata: {name: gvisor}
    handler: gvisor
    scheduling:
      nodeSelector: {runtime: gvisor}
      tolerations: [{key: runtime, value: gvisor, effect: NoSchedule}]
  - apiVersion: node.k8s.io/v1
    kind: RuntimeClass
    metadata: {name: runc}
    handler: runc
nodes:
  - {name: plain}
  - {name: sandboxed, labels: {runtime: gvisor}, taints: ["runtime=gvisor:NoSchedule"]}
cases:
  - name: an ordinary pod runs in the sandbox, on the nodes that have it
    podSpec: {}
    expect: {nodes: [sandboxed], placement: {runtimeClassName: gvisor}}
  - name: a privileged pod does not
    podSpec:
      containers: [{name: app, image: app, securityContext: {privileged: true}}]
    expect: {outcome: Unchanged, nodes: [plain]}
  - name: a pod cannot pick another runtime
    podSpec: {runtimeClassName: runc}
    expect: {outcome: Refused, message: gvisor}
  - name: monitoring is left alone
    namespace: monitoring
    podSpec: {}
    expect: {outcome: Unchanged}
