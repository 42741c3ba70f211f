{{- define "berth-agent.binding" -}}
{{- $root := .root -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}RoleBinding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "berth-agent.labels" $root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .name }}}
subjects: [{kind: ServiceAccount, name: {{ $root.Release.Name }}, namespace: {{ $root.Release.Namespace }}}]
{{- end }}
{{- $name := printf "%s-%s" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth-agent.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "berth-agent.labels" . | nindent 4 }}
rules:
  {{- (.Files.Get "rbac.yaml" | fromYaml).rules | toYaml | nindent 2 }}
  {{- range .Values.jobs.kinds }}
  - {apiGroups: [{{ dir .apiVersion | quote }}], resources: [{{ quote .plural }}], verbs: [get, list, watch, create, delete]}
  {{- end }}
---
{{ include "berth-agent.binding" (dict "root" . "kind" "ClusterRole" "name" $name) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth-agent.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ .Release.Name }}-identity], verbs: [get, patch]}
---
{{ include "berth-agent.binding" (dict "root" . "kind" "Role" "name" .Release.Name "namespace" .Release.Namespace) }}
{{- with .Values.jobs.secretNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-secrets
  labels: {{- include "berth-agent.labels" $ | nindent 4 }}
rules: {{- ($.Files.Get "rbac-secrets.yaml" | fromYaml).rules | toYaml | nindent 2 }}
{{- range . }}
---
{{ include "berth-agent.binding" (dict "root" $ "kind" "ClusterRole" "name" (printf "%s-secrets" $name) "namespace" .) }}
{{- end }}
{{- end }}
