{{- $tls := include "berth-hub.tlsSecret" . }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: berth-hub
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth-hub.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: berth-hub
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "berth-hub.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "berth-hub.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "berth.dev/config" (include "berth-hub.config" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: berth-hub
      {{- include "berth-hub.pod" . | nindent 6 }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "berth-hub.selector" . | nindent 20 }}
        {{- end }}
      containers:
        - name: hub
          {{- include "berth-hub.container" . | nindent 10 }}
          args:
            - --in-cluster
            - --install
            - --data-dir=/var/lib/berth/hub
            - --config=/etc/berth/config/hub.yaml
            - --listen={{ .Values.listenHost }}:{{ .Values.containerPort }}
            - --service=berth-hub:{{ .Values.service.port }}
            - --advertise-url={{ include "berth-hub.advertiseUrl" . }}
            - --peer-url=https://$(POD_IP):{{ .Values.containerPort }}
            - --log-format={{ .Values.logFormat }}
            {{- if $tls }}
            - --tls-dir=/etc/berth/tls
            {{- end }}
            {{- if .Values.kubeconfigsSecret }}
            - --kubeconfig-dir=/etc/berth/kubeconfigs
            {{- end }}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            # For `kubectl exec ... -- berthctl`.
            - {name: BERTH_CONFIG, value: /var/lib/berth/hub/local.conf}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: https, containerPort: {{ .Values.containerPort }}}
          {{- if gt (int .Values.replicas) 1 }}
          # Until the Service has turned to the others.
          lifecycle: {preStop: {exec: {command: [sleep, "3"]}}}
          {{- end }}
          # Loading a large ledger, or waiting for the API server, takes a while.
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 1
            failureThreshold: 900
          # Not /readyz. That waits for the API server to call the webhooks through the Service,
          # which leads only to pods that are ready.
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - {name: data, mountPath: /var/lib/berth}
            - {name: config, mountPath: /etc/berth/config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $tls }}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            {{- end }}
            {{- if .Values.kubeconfigsSecret }}
            - {name: kubeconfigs, mountPath: /etc/berth/kubeconfigs, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: berth-hub}}
        - {name: tmp, emptyDir: {}}
        {{- if not .Values.persistence.enabled }}
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- with $tls }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.kubeconfigsSecret }}
        - {name: kubeconfigs, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.persistence.size }}}}
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
# A hub that is down stops no running job, so even a single replica does not hold up a drain.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth-hub
  namespace: {{ .Release.Namespace }}
  labels: {{- include "berth-hub.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "berth-hub.selector" . | nindent 6 }}
{{- end }}
