{{- $berth := .Values.config.berth | default dict }}
{{- $roles := list "berth-hub" "berth-hub-namespace" "berth-hub-install" }}
{{- if .Values.takeOverFromKueue }}{{ $roles = append $roles "berth-hub-take-over" }}{{ end }}
{{- if $berth.propagateSecrets }}{{ $roles = append $roles "berth-hub-propagate" }}{{ end }}
{{- if $berth.volcano }}{{ $roles = append $roles "berth-hub-volcano" }}{{ end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-hub
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth-hub.labels" . | nindent 4 }}
{{- range $name := $roles }}
{{- $scope := ternary "Role" "ClusterRole" (eq $name "berth-hub-namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}
metadata:
  name: {{ $name }}
  {{- if eq $scope "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels: {{- include "berth-hub.labels" $ | nindent 4 }}
rules:
  {{- include "berth-hub.rules" (list $ $name) | replace "- kueue-" (printf "- %s-" $.Values.kueueName) | nindent 2 }}
  {{- if eq $name "berth-hub" }}
  {{- range $berth.jobKinds }}
  - apiGroups: [{{ dir .apiVersion | quote }}]
    resources: [{{ quote .plural }}, {{ printf "%s/status" .plural | quote }}]
    verbs: [get, list, watch, create, patch, delete]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}Binding
metadata:
  name: {{ $name }}
  {{- if eq $scope "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels: {{- include "berth-hub.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $scope }}, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: berth-hub, namespace: {{ $.Release.Namespace }}}]
{{- end }}
