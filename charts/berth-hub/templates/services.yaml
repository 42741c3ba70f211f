{{- $expose := .Values.expose }}
apiVersion: v1
kind: Service
metadata:
  name: berth-hub
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "berth-hub.labels" . | nindent 4 }}
    app.kubernetes.io/component: hub
spec:
  {{- with .Values.service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector: {{- include "berth-hub.selector" . | nindent 4 }}
  ports:
    - {name: https, port: {{ .Values.service.port }}, targetPort: https}
{{- if ne $expose.type "None" }}
---
metadata:
  name: berth-hub-external
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth-hub.labels" . | nindent 4 }}
  annotations: {{ toJson $expose.annotations }}
{{- if eq $expose.type "Ingress" }}
apiVersion: networking.k8s.io/v1
kind: Ingress
spec:
  {{- with $expose.ingressClassName }}
  ingressClassName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ include "berth-hub.advertisedHost" . | quote }}
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: berth-hub, port: {name: https}}}}
{{- else if eq $expose.type "TLSRoute" }}
apiVersion: gateway.networking.k8s.io/{{ ternary "v1" "v1alpha2" (.Capabilities.APIVersions.Has "gateway.networking.k8s.io/v1/TLSRoute") }}
kind: TLSRoute
spec:
  {{- if not $expose.parentRefs }}{{ fail "a TLSRoute needs expose.parentRefs" }}{{ end }}
  parentRefs: {{ toJson $expose.parentRefs }}
  hostnames: [{{ include "berth-hub.advertisedHost" . | quote }}]
  rules:
    - backendRefs: [{name: berth-hub, port: {{ .Values.service.port }}}]
{{- else }}
apiVersion: v1
kind: Service
spec:
  type: {{ $expose.type }}
  {{- with $expose.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  selector: {{- include "berth-hub.selector" . | nindent 4 }}
  ports:
    - name: https
      port: {{ regexFind ":[0-9]+$" .Values.advertiseUrl | trimPrefix ":" | default 443 }}
      targetPort: https
      {{- $advertised := regexFind ":[0-9]+$" .Values.advertiseUrl | trimPrefix ":" | int }}
      {{- with $expose.nodePort | default (and (eq $expose.type "NodePort") (ge $advertised 30000) $advertised) }}
      nodePort: {{ . }}
      {{- end }}
{{- end }}
{{- end }}
