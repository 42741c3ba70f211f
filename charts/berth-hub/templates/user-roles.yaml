# For you to bind: berth-batch-user and berth-direct-jobs in a namespace, the others in the cluster.
{{- $berth := .Values.config.berth | default dict }}
{{- $write := list "get" "list" "watch" "create" "update" "patch" "delete" "deletecollection" | toJson }}
{{- range $role := list "user" "admin" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-batch-{{ $role }}
  labels: {{- include "berth-hub.labels" $ | nindent 4 }}
rules:
  - apiGroups: [batch, jobset.x-k8s.io, ray.io, kubeflow.org]
    resources: [jobs, jobsets, rayjobs, rayclusters, pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
    verbs: {{ $write }}
  {{- range $berth.jobKinds }}
  - {apiGroups: [{{ dir .apiVersion | quote }}], resources: [{{ quote .plural }}], verbs: {{ $write }}}
  {{- end }}
  {{- if $berth.volcano }}
  - {apiGroups: [batch.volcano.sh, flow.volcano.sh], resources: [jobs, jobflows, jobtemplates], verbs: {{ $write }}}
  {{- end }}
  - {apiGroups: [""], resources: [pods, pods/log, events], verbs: [get, list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues, workloads], verbs: [get, list, watch]}
  - {apiGroups: [visibility.kueue.x-k8s.io], resources: [localqueues/pendingworkloads], verbs: [get]}
  {{- if eq $role "admin" }}
  - {apiGroups: [visibility.kueue.x-k8s.io], resources: [clusterqueues/pendingworkloads], verbs: [get]}
  # Not their statuses: whoever writes a Workload's can admit it, and a Worker's enrol an agent.
  - apiGroups: [kueue.x-k8s.io, berth.dev]
    resources: [clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloads, workloadpriorityclasses,
                admissionchecks, provisioningrequestconfigs, multikueueclusters, multikueueconfigs, workers]
    verbs: {{ $write }}
  - {apiGroups: [berth.dev], resources: [workers/token], verbs: [create]}
  {{- if $berth.volcano }}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: {{ $write }}}
  {{- end }}
  {{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-direct-jobs
  labels: {{- include "berth-hub.labels" . | nindent 4 }}
rules:
  - {apiGroups: [berth.dev], resources: [directjobs], verbs: [create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-metrics-reader
  labels: {{- include "berth-hub.labels" . | nindent 4 }}
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
