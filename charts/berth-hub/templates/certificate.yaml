{{- with .Values.tls.certManager.issuerRef }}
{{- $host := include "berth-hub.advertisedHost" $ }}
{{- $isAddress := regexMatch "^[0-9.]+$|:" $host }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: berth-hub
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "berth-hub.labels" $ | nindent 4 }}
spec:
  secretName: {{ include "berth-hub.tlsSecret" $ }}
  issuerRef: {{ toJson . }}
  dnsNames: {{ list (include "berth-hub.serviceHost" $) (ternary "" $host $isAddress) | compact | uniq | toJson }}
  {{- if $isAddress }}
  ipAddresses: [{{ quote $host }}]
  {{- end }}
{{- end }}
