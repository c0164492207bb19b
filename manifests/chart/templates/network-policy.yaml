{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "usher.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "usher.selectorLabels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: https}]
      from: {{ .apiServer | default list | toJson }}
    - ports: [{port: metrics}]
      from: {{ .metricsFrom | default list | toJson }}
  egress:
    - to: {{ .apiServer | default list | toJson }}
{{- end }}
{{- end }}
