{{/* Parts that the webhooks share. */}}

{{/* All of a configuration's metadata but its name. The annotations come last, so more can follow. */}}
{{- define "usher.webhookMetadata" -}}
labels:
  {{- include "usher.labels" . | nindent 2 }}
annotations:
  # Without this, AKS exempts every namespace that carries the label control-plane.
  admissions.enforcer/disabled: "true"
  {{- if eq .Values.tls.mode "certManager" }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/usher
  {{- end }}
{{- end }}

{{/* Takes root, name, path, open (admit when usher is down), alwaysClosed and everywhere (ignore namespaceSelector). */}}
{{- define "usher.webhook" -}}
{{- $values := .root.Values -}}
name: {{ .name }}.placement.usher
admissionReviewVersions: [v1]
sideEffects: None
{{- /* Unless registration is static, most entries only last until usher has written its own. They fail open,
so that a bad first install stops nothing. But an upgrade must not open one that is closed today. */}}
{{- $installed := include "usher.installedEntry" . | fromJson }}
{{- if .alwaysClosed }}
failurePolicy: Fail
{{- else if and (not .open) (or (eq (toString $values.registration) "static") (eq (toString $installed.failurePolicy) "Fail")) }}
failurePolicy: {{ $values.failurePolicy }}
{{- else }}
failurePolicy: Ignore
{{- end }}
timeoutSeconds: {{ if .open }}{{ min 2 $values.timeoutSeconds }}{{ else }}{{ $values.timeoutSeconds }}{{ end }}
{{- if eq .path "/mutate" }}
reinvocationPolicy: IfNeeded
{{- end }}
clientConfig:
  service:
    name: usher
    namespace: {{ .root.Release.Namespace | quote }}
    path: {{ .path }}
    port: 443
  {{- if eq $values.tls.mode "secret" }}
  caBundle: {{ required "tls.mode=secret needs tls.caBundle" $values.tls.caBundle | b64enc }}
  {{- end }}
{{- /* Platforms such as AKS edit this field, and an apply would conflict with them. So it is set only if it must be. */}}
{{- if and $values.namespaceSelector (not .everywhere) }}
namespaceSelector: {{ include "usher.namespaceSelector" . }}
{{- end }}
{{- end }}

{{/* Takes root, name and path. While the value is as it was installed, an upgrade keeps others' edits. */}}
{{- define "usher.namespaceSelector" -}}
{{- $selector := .root.Values.namespaceSelector }}
{{- $configuration := lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" "usher" }}
{{- $settings := dig "metadata" "annotations" "placement.usher/settings" "{}" $configuration | fromJson }}
{{- if eq (toJson $settings.namespaceSelector) (toJson $selector) }}
{{- $selector = (include "usher.installedEntry" . | fromJson).namespaceSelector | default $selector }}
{{- end }}
{{- toJson $selector }}
{{- end }}

{{/* Takes name and path. Gives the entry as the cluster has it, as JSON. `helm template` finds none. */}}
{{- define "usher.installedEntry" -}}
{{- $kind := ternary "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" (eq .path "/mutate") }}
{{- $found := dict }}
{{- range (lookup "admissionregistration.k8s.io/v1" $kind "" "usher").webhooks }}
{{- if eq .name (print $.name ".placement.usher") }}{{ $found = . }}{{ end }}
{{- end }}
{{- toJson $found }}
{{- end }}

{{/* Takes the API group and its resources. */}}
{{- define "usher.rule" -}}
- apiGroups: [{{ first . | quote }}]
  apiVersions: [v1]
  resources: [{{ rest . | join ", " }}]
  operations: [CREATE, UPDATE]
  scope: Namespaced
{{- end }}

{{/* A regular expression for the system namespaces. A selector cannot hold globs, so CEL tests it. */}}
{{- define "usher.systemPattern" -}}
{{- $settings := include "usher.settings" . | fromJson -}}
^({{ concat $settings.systemNamespaces $settings.extraSystemNamespaces | uniq | join "|" | replace "*" ".*" | replace "?" "." }})$
{{- end }}

{{/* Takes root and open. usher's own namespace is a system namespace from which nothing is sent. */}}
{{- define "usher.namespaceCondition" -}}
- name: {{ if not .open }}not-{{ end }}a-system-namespace
  expression: >-
    {{ if not .open }}!{{ end }}request.namespace.matches('{{ include "usher.systemPattern" .root }}')
    {{- if .open }} && request.namespace != '{{ .root.Release.Namespace }}'{{ end }}
{{- end }}

{{/* Takes root, name, path and open. */}}
{{- define "usher.podWebhook" -}}
{{ include "usher.webhook" . }}
rules:
  {{- include "usher.rule" (list "" "pods") | nindent 2 }}
matchConditions:
  {{- include "usher.namespaceCondition" . | nindent 2 }}
  {{- /* Labels and finalizers must stay editable while usher is down, or Jobs cannot finish. */}}
  - name: placement-changes
    expression: >-
      request.operation != 'UPDATE'
      || object.spec.?tolerations != oldObject.spec.?tolerations
      || object.spec.?nodeSelector != oldObject.spec.?nodeSelector
      || object.spec.?affinity != oldObject.spec.?affinity
      || object.spec.?topologySpreadConstraints != oldObject.spec.?topologySpreadConstraints
      || object.spec.?schedulerName != oldObject.spec.?schedulerName
      || object.spec.?priorityClassName != oldObject.spec.?priorityClassName
      || object.spec.?runtimeClassName != oldObject.spec.?runtimeClassName
      || (has(oldObject.spec.schedulingGates) && !has(object.spec.schedulingGates))
{{- end }}

{{/* Takes root, name, path and open. */}}
{{- define "usher.daemonSetWebhook" -}}
{{ include "usher.webhook" . }}
rules:
  {{- include "usher.rule" (list "apps" "daemonsets") | nindent 2 }}
matchConditions:
  {{- include "usher.namespaceCondition" . | nindent 2 }}
  {{- /* An apply that changes nothing can still make usher's entries the owner's. */}}
  - name: template-changes-or-is-applied
    expression: >-
      request.operation != 'UPDATE'
      || object.spec.template != oldObject.spec.template
      || (
        (oldObject.spec.template.metadata.?annotations[?'placement.usher/changes'].hasValue()
          || oldObject.metadata.?annotations[?'placement.usher/remaining-changes'].hasValue())
        && (object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration']
            != oldObject.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration']
          || (has(request.options) && has(request.options.fieldManager) && has(object.metadata.managedFields)
            && object.metadata.managedFields.exists(entry, entry.operation == 'Apply'
              && entry.manager == request.options.fieldManager && 'f:spec' in entry.fieldsV1))))
{{- end }}

{{/* Takes the operation. */}}
{{- define "usher.policyRule" -}}
- apiGroups: [placement.usher]
  apiVersions: [v1alpha1]
  resources: [clusterusherpolicies, usherpolicies]
  operations: [{{ . }}]
  scope: "*"
{{- end }}
