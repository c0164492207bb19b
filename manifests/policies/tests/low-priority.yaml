# yaml-language-server: $schema=../../../schemas/test.json
apiVersion: placement.usher/v1alpha1
kind: UsherTest
policies:
  - ../low-priority.yaml
  - apiVersion: scheduling.k8s.io/v1
    kind: PriorityClass
    metadata: {name: low-priority}
    value: -5
  - apiVersion: scheduling.k8s.io/v1
    kind: PriorityClass
    metadata: {name: urgent}
    value: 1000
cases:
  - name: a pod in staging gets the class
    namespaceLabels: {environment: staging}
    podSpec: {}
    expect: {placement: {priorityClassName: low-priority}}
  - name: it cannot choose a higher one
    namespaceLabels: {environment: staging}
    podSpec: {priorityClassName: urgent}
    expect: {placement: {priorityClassName: low-priority}}
  - name: production is left alone
    namespaceLabels: {environment: production}
    podSpec: {}
    expect: {outcome: Unchanged}
  - name: so is a namespace with no label
    namespaceLabels: {}
    podSpec: {}
    expect: {outcome: Unchanged}
