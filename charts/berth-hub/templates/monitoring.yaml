{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: berth-hub
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "berth-hub.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "berth-hub.selector" . | nindent 6 }}
      app.kubernetes.io/component: hub
  endpoints:
    - port: https
      scheme: https
      interval: {{ .Values.serviceMonitor.interval }}
      honorLabels: true # Some metrics have a `namespace` of their own.
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: localhost # Every replica's certificate has this name.
        ca: {secret: {name: berth-hub-identity, key: ca.crt}}
{{- end }}
