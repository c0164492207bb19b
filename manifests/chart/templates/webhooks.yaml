apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: usher
  {{- include "usher.webhookMetadata" . | nindent 2 }}
    {{- $settings := dict "namespace" .Release.Namespace "registration" (.Values.registration | default "derived") }}
    {{- $_ := set $settings "namespaceSelector" (.Values.namespaceSelector | default dict) }}
    placement.usher/settings: {{ pick .Values "failurePolicy" "timeoutSeconds" | merge $settings | toJson | squote }}
webhooks:
  - name: pods.placement.usher
    {{- include "usher.podWebhook" (dict "root" . "path" "/mutate") | nindent 4 }}
  - name: system-pods.placement.usher
    {{- include "usher.podWebhook" (dict "root" . "path" "/mutate" "open" true) | nindent 4 }}
  - name: daemonsets.placement.usher
    {{- include "usher.daemonSetWebhook" (dict "root" . "path" "/mutate") | nindent 4 }}
  - name: system-daemonsets.placement.usher
    {{- include "usher.daemonSetWebhook" (dict "root" . "path" "/mutate" "open" true) | nindent 4 }}
{{- if ne (toString .Values.registration) "static" }}
---
{{- /* For usher's entries that have a condition on the pod, which must come after other webhooks. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: zzzz-usher
  {{- include "usher.webhookMetadata" . | nindent 2 }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: usher
  {{- include "usher.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: check-pods.placement.usher
    {{- include "usher.podWebhook" (dict "root" . "path" "/validate") | nindent 4 }}
  - name: check-system-pods.placement.usher
    {{- include "usher.podWebhook" (dict "root" . "path" "/validate" "open" true) | nindent 4 }}
  - name: workloads.placement.usher
    {{- include "usher.webhook" (dict "root" . "path" "/validate" "open" true) | nindent 4 }}
    rules:
      {{- include "usher.rule" (list "" "podtemplates" "replicationcontrollers") | nindent 6 }}
      {{- include "usher.rule" (list "apps" "deployments" "replicasets" "statefulsets") | nindent 6 }}
      {{- include "usher.rule" (list "batch" "cronjobs" "jobs") | nindent 6 }}
    matchConditions:
      # Nobody reads the warnings of a Deployment's ReplicaSets or a CronJob's Jobs.
      - name: not-from-a-built-in-controller
        expression: >-
          request.userInfo.username != 'system:kube-controller-manager'
          && !request.userInfo.username.matches('^system:serviceaccount:kube-system:(deployment|cronjob)-controller$')
      - name: template-changes
        expression: >-
          request.operation != 'UPDATE'
          || object.?template != oldObject.?template
          || object.?spec.?template != oldObject.?spec.?template
          || object.?spec.?jobTemplate != oldObject.?spec.?jobTemplate
  # Open, so that a network plugin's namespace can be made while usher is down.
  - name: namespaces.placement.usher
    {{- include "usher.webhook" (dict "root" . "path" "/validate" "open" true "everywhere" true) | nindent 4 }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [CREATE, UPDATE]
        scope: Cluster
    matchConditions:
      - name: a-system-namespace
        expression: >-
          object.metadata.?name.orValue('').matches('{{ include "usher.systemPattern" . }}')
  # Open, so that policies can be installed with usher, before it runs.
  - name: new-policies.placement.usher
    {{- include "usher.webhook" (dict "root" . "path" "/validate" "open" true "everywhere" true) | nindent 4 }}
    rules:
      {{- include "usher.policyRule" "CREATE" | nindent 6 }}
  - name: changed-policies.placement.usher
    {{- include "usher.webhook" (dict "root" . "path" "/validate" "everywhere" true) | nindent 4 }}
    rules:
      {{- include "usher.policyRule" "UPDATE" | nindent 6 }}
    matchConditions:
      - name: more-than-metadata-changes
        expression: object.metadata.generation != oldObject.metadata.generation
