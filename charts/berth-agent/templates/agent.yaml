{{- if not (or .Values.joinToken .Values.joinTokenSecret .Release.IsUpgrade) }}
{{- fail "set joinToken to the token from `berthctl worker add NAME`" }}
{{- end }}
{{- $jobs := .Values.jobs }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth-agent.labels" . | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate} # The hub keeps one link to a worker, so two agents would oust each other.
  selector:
    matchLabels: {{- include "berth-agent.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "berth-agent.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "berth.dev/config" (list .Values.joinToken $jobs.kinds | toJson | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      {{- include "berth-agent.pod" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      containers:
        - name: agent
          {{- include "berth-agent.container" . | nindent 10 }}
          args:
            - --in-cluster
            - --identity-secret={{ .Release.Namespace }}/{{ .Release.Name }}-identity
            - --probes={{ .Values.listenHost }}:{{ .Values.probePort }}
            - --log-format={{ .Values.logFormat }}
            {{- with .Values.hubUrl }}
            - --hub-url={{ . }}
            {{- end }}
            {{- with $jobs.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- with $jobs.nodeSelector }}
            - {{ printf "--node-selector=%s" . | quote }}
            {{- end }}
            {{- if $jobs.kinds }}
            - --kinds=/etc/berth/kinds.yaml
            {{- end }}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            {{- if or .Values.joinToken .Values.joinTokenSecret }}
            - name: BERTH_JOIN_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ .Values.joinTokenSecret | default (printf "%s-token" .Release.Name) | quote }}, key: token}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: probes, containerPort: {{ .Values.probePort }}}
          readinessProbe:
            httpGet: {path: /readyz, port: probes, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: probes, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            {{- if $jobs.kinds }}
            - {name: kinds, mountPath: /etc/berth, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- if $jobs.kinds }}
        - {name: kinds, configMap: {name: {{ .Release.Name }}}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- with $jobs.kinds }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "berth-agent.labels" $ | nindent 4 }}
data:
  kinds.yaml: | {{- toYaml . | nindent 4 }}
{{- end }}
