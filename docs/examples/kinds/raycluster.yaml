# It needs KubeRay where it runs. It holds its quota until it is deleted or evicted.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: ray-cluster
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  headGroupSpec:
    rayStartParams: {}
    template: &pod
      spec:
        containers:
          - name: ray
            image: rayproject/ray:2.46.0
            resources:
              requests: {cpu: 1, memory: 2Gi}
  workerGroupSpecs:
    - groupName: workers
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      rayStartParams: {}
      template: *pod
