image:
  repository: berth # Built from the project's Dockerfile.
  tag: "" # Default: the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# With more than one, another takes over when the leader fails, and direct jobs are refused.
replicas: 1

# The hub's config file: Kueue's Configuration, with Berth's own settings under `berth`. The chart
# sets `namespace` and `berth.replicas` itself, and grants what the rest calls for.
config: {}
logFormat: text

# Where agents and berthctl reach the hub from outside, as in https://berth.example.com:7443. It goes
# into join tokens, so choose one that will last. Default: the Service, which is only for this cluster.
advertiseUrl: ""

# A way in for them. It must pass TLS through.
expose:
  type: None # Or LoadBalancer, NodePort, Ingress or TLSRoute. The last two take advertiseUrl's host.
  annotations: {}
  nodePort: null # Default: advertiseUrl's port, if that is 30000 or more.
  loadBalancerSourceRanges: []
  ingressClassName: "" # Its controller must be told to pass TLS through, by an annotation.
  parentRefs: [] # For a TLSRoute: a Gateway whose listener is in Passthrough mode.

service:
  port: 7443
  clusterIP: ""
containerPort: 7443

# A certificate of your own, for the API server, browsers and other clients that are not Berth's.
tls:
  secretName: "" # With tls.crt and tls.key, and ca.crt.
  certManager:
    issuerRef: {} # With a name, the chart asks this issuer for one.

# The ledger. Each replica has a volume of its own, which an uninstall leaves.
persistence:
  enabled: true # Otherwise direct jobs and the record of usage go with the pod.
  size: 10Gi
  storageClass: "" # Default: the cluster's.

# A Secret in which each key is a worker's kubeconfig.
kubeconfigsSecret: ""

# Grants the rights to replace a Kueue that is stopped.
takeOverFromKueue: false
kueueName: kueue # What the names of its webhook configurations begin with.

# What `berthctl worker add` names as the agent's chart.
agentChart: ./charts/berth-agent

# Prometheus' service account needs the role berth-metrics-reader, or the like.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s

podDisruptionBudget:
  enabled: true

resources:
  requests: {cpu: 500m, memory: 512Mi}
nodeSelector: {}
tolerations: []
affinity: {} # Default: replicas prefer different nodes.
priorityClassName: ""
podAnnotations: {}
podLabels: {}
hostNetwork: false
dnsPolicy: "" # Default: the cluster's DNS.
listenHost: "" # Default: every IPv4 address of the pod. For IPv6, "[::]".
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
