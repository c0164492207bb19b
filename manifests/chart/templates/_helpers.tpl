{{/* Every object is named usher, whatever the release: a cluster has room for only one. */}}

{{- define "usher.selectorLabels" -}}
app.kubernetes.io/name: usher
{{- end }}

{{- define "usher.labels" -}}
{{ include "usher.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The metadata of a namespaced object named usher. */}}
{{- define "usher.metadata" -}}
name: usher
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "usher.labels" . | nindent 2 }}
{{- end }}

{{- define "usher.image" -}}
{{- with .Values.image -}}
{{ required "image.repository is required: no image is published yet, so push your own and add --set image.repository=REGISTRY/usher" .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* The settings that the server and the commands read, as JSON. */}}
{{- define "usher.settings" -}}
{{- $extra := .Values.extraSystemNamespaces | default list }}
{{- $certManager := ternary (list "cert-manager") list (eq .Values.tls.mode "certManager") }}
{{- dict
  "namespace" .Release.Namespace
  "namespaceSelector" (.Values.namespaceSelector | default dict)
  "registration" (.Values.registration | default "derived")
  "failurePolicy" .Values.failurePolicy
  "timeoutSeconds" .Values.timeoutSeconds
  "builtin" (not (not .Values.builtin))
  "systemNamespaces" (concat (.Values.systemNamespaces | default list) $certManager (list .Release.Namespace) | uniq)
  "extraSystemNamespaces" $extra
  | toJson }}
{{- end }}

{{/* The Secret to mount. Empty when usher keeps its own certificate. */}}
{{- define "usher.mountedSecret" -}}
{{- with .Values.tls }}
{{- if and (ne .mode "secret") (or .secretName .caBundle) }}{{ fail "tls.secretName and tls.caBundle need tls.mode=secret" }}{{ end }}
{{- if and (ne .mode "certManager") .issuerRef }}{{ fail "tls.issuerRef needs tls.mode=certManager" }}{{ end }}
{{- if eq .mode "secret" }}{{ required "tls.mode=secret needs tls.secretName" .secretName }}{{ end }}
{{- if eq .mode "certManager" }}usher-cert-manager-tls{{ end }}
{{- end }}
{{- end }}
