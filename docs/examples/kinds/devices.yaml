# Two pods with two GPUs each, by DRA. The hub's config must have:
#   resources: {deviceClassMappings: [{name: nvidia.com/gpu, deviceClassNames: [gpu.nvidia.com]}]}
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-gpus
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly: {deviceClassName: gpu.nvidia.com, count: 2}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: on-devices
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      resourceClaims: [{name: gpus, resourceClaimTemplateName: two-gpus}]
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "30"]
          resources:
            claims: [{name: gpus}]
