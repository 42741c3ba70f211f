# Racks of GPUs, a quota for each of two workers, and a job that needs one rack.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: site}
spec:
  levels:
    - nodeLabel: example.com/block
    - nodeLabel: example.com/rack
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: east-gpus
  annotations: {berth.dev/workers: east}
spec: {topologyName: site}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: west-gpus
  annotations: {berth.dev/workers: west}
spec: {topologyName: site}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: racks
  annotations: {berth.dev/on-worker-lost: Wait}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: east-gpus
          resources: [{name: nvidia.com/gpu, nominalQuota: 64}]
        - name: west-gpus
          resources: [{name: nvidia.com/gpu, nominalQuota: 16}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: racks}
spec: {clusterQueue: racks}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: params
  labels: {berth.dev/propagate: "true"}
data: {RATE: "0.001"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: one-rack
  labels: {kueue.x-k8s.io/queue-name: racks}
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations: {kueue.x-k8s.io/podset-required-topology: example.com/rack}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "1"]
          envFrom: [{configMapRef: {name: params}}]
          resources:
            limits: {nvidia.com/gpu: 8}
