# Runs once the hub is gone, which would otherwise put its finalizers back.
{{- define "berth-hub.uninstallMetadata" -}}
name: berth-hub-uninstall
labels: {app.kubernetes.io/part-of: berth}
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-weight: {{ quote . }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ .Release.Namespace }}
  {{- include "berth-hub.uninstallMetadata" 0 | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "berth-hub.uninstallMetadata" 0 | nindent 2 }}
rules: {{- include "berth-hub.rules" (list . "berth-hub-uninstall") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "berth-hub.uninstallMetadata" 0 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-hub-uninstall}
subjects: [{kind: ServiceAccount, name: berth-hub-uninstall, namespace: {{ .Release.Namespace }}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{ .Release.Namespace }}
  {{- include "berth-hub.uninstallMetadata" 1 | nindent 2 }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{ toJson .Values.podLabels }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: berth-hub-uninstall
      restartPolicy: Never
      {{- include "berth-hub.pod" . | nindent 6 }}
      containers:
        - name: uninstall
          {{- include "berth-hub.container" . | nindent 10 }}
          args: [--in-cluster, --uninstall]
          env: {{ toJson .Values.extraEnv }}
