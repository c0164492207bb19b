{{- if and .Release.IsInstall (regexMatch "^(default$|kube-)" .Release.Namespace) }}
{{- fail (printf "usher needs a namespace of its own, because anyone who can create pods in %s would escape every policy and could read usher's key. Add --namespace usher-system --create-namespace." .Release.Namespace) }}
{{- end }}
{{- $ports := ternary .Values.hostPorts .Values.ports (.Values.hostNetwork | default false) }}
{{- $secret := include "usher.mountedSecret" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "usher.metadata" . | nindent 2 }}
  annotations:
    # A copy for the commands, where they may not read the webhook configuration.
    placement.usher/settings: {{ include "usher.settings" . | quote }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      {{- /* A surge pod may find no node with its host ports free. */}}
      maxSurge: {{ if .Values.hostNetwork }}0{{ else }}1{{ end }}
      maxUnavailable: {{ if .Values.hostNetwork }}1{{ else }}0{{ end }}
  selector:
    matchLabels:
      {{- include "usher.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "usher.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: usher
      priorityClassName: {{ .Values.priorityClassName | default "system-cluster-critical" | quote }}
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- /* No runAsUser: the image names one, and OpenShift assigns its own. */}}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: usher
          image: {{ include "usher.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --cluster
            - --register
            - --namespace={{ .Release.Namespace }}
            - --listen=[::]:{{ $ports.webhook }}
            - --admin-listen=[::]:{{ $ports.metrics }}
            {{- if $secret }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: https
              containerPort: {{ $ports.webhook }}
            - name: metrics
              containerPort: {{ $ports.metrics }}
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- if $secret }}
          volumeMounts:
            - name: tls
              mountPath: /tls
              readOnly: true
      volumes:
        - name: tls
          secret:
            secretName: {{ quote $secret }}
          {{- end }}
      {{- /* Preferences, so that a cluster of one node still runs usher. */}}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "usher.selectorLabels" $ | nindent 14 }}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
