{{- define "berth-hub.selector" -}}
app.kubernetes.io/name: berth-hub
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "berth-hub.labels" -}}
{{ include "berth-hub.selector" . }}
app.kubernetes.io/part-of: berth
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The start of a container. */}}
{{- define "berth-hub.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
command: [berth-hub]
terminationMessagePolicy: FallbackToLogsOnError
resources: {{ toJson .Values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* A pod's spec, less its containers, volumes and affinity. */}}
{{- define "berth-hub.pod" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
enableServiceLinks: false
hostNetwork: {{ .Values.hostNetwork }}
dnsPolicy: {{ .Values.dnsPolicy | default (ternary "ClusterFirstWithHostNet" "ClusterFirst" .Values.hostNetwork) }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "berth-hub.serviceHost" -}}
berth-hub.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "berth-hub.advertiseUrl" -}}
{{- if and (ne .Values.expose.type "None") (not .Values.advertiseUrl) }}
{{- fail "expose.type needs advertiseUrl: the address at which agents will reach the hub" }}
{{- end }}
{{- .Values.advertiseUrl | default (printf "https://%s:%v" (include "berth-hub.serviceHost" .) .Values.service.port) }}
{{- end }}

{{- define "berth-hub.advertisedHost" -}}
{{ regexReplaceAll ":[0-9]+$" (urlParse (include "berth-hub.advertiseUrl" .)).host "" | trimAll "[]" }}
{{- end }}

{{- define "berth-hub.tlsSecret" -}}
{{ .Values.tls.secretName | default (ternary "" "berth-hub-tls" (empty .Values.tls.certManager.issuerRef)) }}
{{- end }}

{{- define "berth-hub.config" -}}
{{- if ne (.Values.config.namespace | default .Release.Namespace) .Release.Namespace }}
{{- fail "config.namespace must be the namespace that the chart is installed in" }}
{{- end }}
{{- $image := dict "image.repository" .Values.image.repository "image.tag" (.Values.image.tag | default .Chart.AppVersion) }}
{{- $config := dict "apiVersion" "config.kueue.x-k8s.io/v1beta2" "kind" "Configuration" "berth" (dict "agentInstall" (dict "chart" .Values.agentChart "set" $image)) }}
{{- $own := dict "namespace" .Release.Namespace "berth" (dict "replicas" (max .Values.replicas 1)) }}
{{- mustMergeOverwrite $config (deepCopy .Values.config) $own | toYaml }}
{{- end }}

{{/* One of the roles of rbac.yaml. Takes the root and its name. */}}
{{- define "berth-hub.rules" -}}
{{- range (first .).Files.Get "rbac.yaml" | splitList "\n---\n" }}
{{- $role := fromYaml . }}
{{- if eq $role.metadata.name (last $) }}{{ toYaml $role.rules }}{{ end }}
{{- end }}
{{- end }}

{{/*
Not empty if this release may manage an object. One that is there already, such as Kueue's, is left
for the hub to replace, once it has seen that Kueue is stopped. Takes the root, and the object's
apiVersion, kind and name.
*/}}
{{- define "berth-hub.mayManage" -}}
{{- $root := first . }}
{{- $present := lookup (index . 1) (index . 2) "" (index . 3) }}
{{- if $present }}
{{- if eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $present) $root.Release.Name }}yes{{ end }}
{{- else if not $root.Values.takeOverFromKueue }}yes{{ end }}
{{- end }}
