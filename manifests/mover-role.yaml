# What `usher move` needs besides the ClusterRole usher-reader. Whoever may patch a Deployment or a
# DaemonSet can run any pod in its namespace, so bind this only in the namespaces that are to be moved.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usher-mover
rules:
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  # Pods are created only as dry runs, which show whether a replacement could be admitted now.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [apps]
    resources: [daemonsets, deployments]
    verbs: [patch]
