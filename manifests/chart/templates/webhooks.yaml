apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: usher
  {{- include "usher.webhookMetadata" . | nindent 2 }}
    placement.usher/settings: {{ include "usher.settings" . | quote }}
webhooks:
  - {{ include "usher.podWebhook" (dict "root" . "name" "pods" "path" "/mutate") | indent 4 | trim }}
  - {{ include "usher.podWebhook" (dict "root" . "name" "system-pods" "path" "/mutate" "open" true) | indent 4 | trim }}
  - {{ include "usher.daemonSetWebhook" (dict "root" . "name" "daemonsets" "path" "/mutate") | indent 4 | trim }}
  - {{ include "usher.daemonSetWebhook" (dict "root" . "name" "system-daemonsets" "path" "/mutate" "open" true) | indent 4 | trim }}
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
  - {{ include "usher.podWebhook" (dict "root" . "name" "check-pods" "path" "/validate") | indent 4 | trim }}
  - {{ include "usher.podWebhook" (dict "root" . "name" "check-system-pods" "path" "/validate" "open" true) | indent 4 | trim }}
  - {{ include "usher.webhook" (dict "root" . "name" "workloads" "path" "/validate" "open" true) | indent 4 | trim }}
    rules:
      {{- include "usher.rule" (list "" "podtemplates" "replicationcontrollers") | nindent 6 }}
      {{- include "usher.rule" (list "apps" "deployments" "replicasets" "statefulsets") | nindent 6 }}
      {{- include "usher.rule" (list "batch" "cronjobs" "jobs") | nindent 6 }}
    matchConditions:
      - name: not-ushers-namespace
        expression: request.namespace != '{{ .Release.Namespace }}'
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
  - {{ include "usher.webhook" (dict "root" . "name" "namespaces" "path" "/validate" "open" true "everywhere" true) | indent 4 | trim }}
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
          && object.metadata.name != '{{ .Release.Namespace }}'
  # Open, so that policies can be installed with usher, before it runs.
  - {{ include "usher.webhook" (dict "root" . "name" "new-policies" "path" "/validate" "open" true "everywhere" true) | indent 4 | trim }}
    rules:
      {{- include "usher.policyRule" "CREATE" | nindent 6 }}
  - {{ include "usher.webhook" (dict "root" . "name" "changed-policies" "path" "/validate" "everywhere" true) | indent 4 | trim }}
    rules:
      {{- include "usher.policyRule" "UPDATE" | nindent 6 }}
    matchConditions:
      - name: more-than-metadata-changes
        expression: object.metadata.generation != oldObject.metadata.generation
  # Deleting a CRD deletes every policy with it, so usher refuses that while there are any.
  # While usher is down, the entry's name is all that kubectl shows.
  - {{ include "usher.webhook" (dict "root" . "name" "deleting-this-deletes-every-policy" "path" "/validate" "alwaysClosed" true "everywhere" true) | indent 4 | trim }}
    rules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [DELETE]
        scope: Cluster
    matchConditions:
      - name: one-of-ushers
        expression: oldObject.spec.group == 'placement.usher'
