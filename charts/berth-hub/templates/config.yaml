apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-hub
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth-hub.labels" . | nindent 4 }}
data:
  hub.yaml: | {{- include "berth-hub.config" . | nindent 4 }}
