# The agent keeps its key and certificate here, so it needs no volume. An upgrade leaves them alone.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-identity
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth-agent.labels" . | nindent 4 }}
{{- with .Values.joinToken }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $.Release.Name }}-token
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "berth-agent.labels" $ | nindent 4 }}
data:
  token: {{ b64enc . }}
{{- end }}
