# The hub fills these in as it starts: with a webhook for every kind that its config enables, and with
# its CA, which it keeps current. Until then they hold nothing up.
{{- range list "Mutating" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ . }}WebhookConfiguration
metadata:
  name: berth
  labels: {{- include "berth-hub.labels" $ | nindent 4 }}
{{- end }}
{{- /* The hub removes an APIService that cannot be served, and Helm would wait for it in vain. */}}
{{- $proxy := lookup "v1" "ConfigMap" "kube-system" "extension-apiserver-authentication" }}
{{- $aggregates := or (not (lookup "v1" "Namespace" "" "kube-system")) (dig "data" "requestheader-client-ca-file" "" $proxy) }}
{{- if and $aggregates (dig "featureGates" "VisibilityOnDemand" true .Values.config) }}
{{- range list "v1beta2" "v1beta1" }}
{{- $name := printf "%s.visibility.kueue.x-k8s.io" . }}
{{- if include "berth-hub.mayManage" (list $ "apiregistration.k8s.io/v1" "APIService" $name) }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ $name }}
  labels: {{- include "berth-hub.labels" $ | nindent 4 }}
spec:
  group: visibility.kueue.x-k8s.io
  version: {{ . }}
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: berth-hub, namespace: {{ $.Release.Namespace }}, port: {{ $.Values.service.port }}}
{{- end }}
{{- end }}
{{- end }}
