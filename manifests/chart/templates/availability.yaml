apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "usher.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "usher.selectorLabels" . | nindent 6 }}
{{- if not .Values.priorityClassName }}
---
{{- /* GKE allows this class outside kube-system only with a quota. The quota is not meant to limit anything. */}}
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "usher.metadata" . | nindent 2 }}
spec:
  hard:
    pods: 1G
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [system-cluster-critical]
{{- end }}
