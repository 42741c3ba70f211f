{{- range $crd := (.Files.Get "crds.yaml" | fromYaml).items }}
{{- if include "berth-hub.mayManage" (list $ $crd.apiVersion $crd.kind $crd.metadata.name) }}
{{- with $crd.spec.conversion }}
{{- $service := dict "name" "berth-hub" "namespace" $.Release.Namespace "port" $.Values.service.port "path" "/webhooks/convert" }}
{{- $_ := set .webhook "clientConfig" (dict "service" $service) }}
{{- end }}
---
apiVersion: {{ $crd.apiVersion }}
kind: {{ $crd.kind }}
metadata:
  name: {{ $crd.metadata.name }}
  labels: {{- include "berth-hub.labels" $ | nindent 4 }}
  annotations:
    # Deleting it would delete every object of its kind.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec: {{- toYaml $crd.spec | nindent 2 }}
{{- end }}
{{- end }}
