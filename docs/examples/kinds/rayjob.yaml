# It needs KubeRay where it runs. It is charged for its head, its workers, and the pod that submits it.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: ray-job
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  entrypoint: python -c "import ray; ray.init(); print(ray.cluster_resources())"
  shutdownAfterJobFinishes: true
  rayClusterSpec:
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
