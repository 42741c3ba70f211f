# For berth-hub --config. These values are the defaults.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: kueue-system # With --in-cluster, the default is the pod's own.
manageJobsWithoutQueueName: false
managedJobsNamespaceSelector: {}
waitForPodsReady:
  timeout: 30m
  recoveryTimeout: 30m # By default, the timeout.
  blockAdmission: false
  requeuingStrategy: {timestamp: Eviction, backoffBaseSeconds: 60, backoffMaxSeconds: 3600}
leaderElection: {leaderElect: true, leaseDuration: 15s, renewDeadline: 10s, retryPeriod: 2s}
multiKueue:
  workerLostTimeout: 15m
berth:
  keepFinishedFor: 1h
  retainFinishedFor: 168h
  agentCertificateLifetime: 2160h
  certificateLifetime: 2160h
  caLifetime: 87600h
  replicas: 1
  jobsPerNamespace: 2000000
  agentInstall: {chart: "", set: {}}
  placement: Spread
  unschedulableTimeout: 10m
  keepNodesAfter: 1m
  fenceMargin: 2m
  propagateSecrets: false
  jobKinds: []
  volcano: false
  kubeconfigs:
    allowExec: false
    allowFiles: false
    folders: [/etc/multikueue/kubeconfigs]
