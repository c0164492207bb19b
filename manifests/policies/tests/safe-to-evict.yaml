# yaml-language-server: $schema=../../../schemas/test.json
apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies: [../safe-to-evict.yaml]
cases:
  - name: a pod with scratch space can be evicted
    podSpec: {volumes: [{name: tmp, emptyDir: {}}]}
    expect: {placement: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}}
  - name: so can one with a folder of the node
    podSpec: {volumes: [{name: logs, hostPath: {path: /var/log}}]}
    expect: {placement: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}}
  - name: a pod can opt out
    manifest:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: app}
      spec: {template: {metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}, spec: {containers: [{name: app, image: app}], volumes: [{name: tmp, emptyDir: {}}]}}}
    expect: {outcome: Unchanged}
  - name: a bare pod is left alone
    manifest:
      apiVersion: v1
      kind: Pod
      metadata: {name: app}
      spec: {containers: [{name: app, image: app}], volumes: [{name: tmp, emptyDir: {}}]}
    expect: {outcome: Unchanged}
  - name: a pod with no local volume is left alone
    podSpec: {volumes: [{name: settings, configMap: {name: settings}}]}
    expect: {outcome: Unchanged}
