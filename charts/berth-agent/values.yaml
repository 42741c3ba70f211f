image:
  repository: berth # Built from the project's Dockerfile.
  tag: "" # Default: the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# From `berthctl worker add NAME`. It is spent at the first start; give a new one only to join again.
joinToken: ""
joinTokenSecret: "" # Instead: a Secret that has it under the key `token`.
hubUrl: "" # Default: the token's.

jobs:
  namespaces: [] # Existing ones that jobs may use, beside `default` and those labelled berth.dev/allow=true.
  secretNamespaces: [] # Those that the agent may copy Secrets into.
  nodeSelector: "" # Use only these nodes: a=b,c!=d
  kinds: [] # More kinds of job, as under the hub's berth.jobKinds.

logFormat: text
probePort: 7444

resources:
  requests: {cpu: 50m, memory: 64Mi}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
hostNetwork: false
dnsPolicy: "" # Default: the cluster's DNS.
listenHost: "" # Default: every IPv4 address of the pod. For IPv6, "[::]".
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
