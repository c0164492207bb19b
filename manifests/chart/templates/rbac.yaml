{{- $managed := eq .Values.tls.mode "managed" }}
{{- $derived := ne (toString .Values.registration) "static" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "usher.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usher
  labels:
    {{- include "usher.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  # To warn of a policy that would make Karpenter label nodes at random.
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list]
  - apiGroups: [placement.usher]
    resources: [clusterusherpolicies, usherpolicies]
    verbs: [list, watch]
  - apiGroups: [placement.usher]
    resources: [clusterusherpolicies/status, usherpolicies/status]
    verbs: [get, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [usher, zzzz-usher]
    verbs: [get, list, watch{{ if or $managed $derived }}, patch{{ end }}]
  {{- if $derived }}
  # Where OwnerReferencesPermissionEnforcement is on, as in OpenShift, setting an owner needs this right.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [zzzz-usher]
    verbs: [delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: usher
  labels:
    {{- include "usher.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: usher
subjects:
  - kind: ServiceAccount
    name: usher
    namespace: {{ .Release.Namespace | quote }}
{{- if $managed }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "usher.metadata" . | nindent 2 }}
rules:
  # usher creates its Secret by server-side apply, where resourceNames limits `create` too.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [usher-tls]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "usher.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: usher
subjects:
  - kind: ServiceAccount
    name: usher
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
