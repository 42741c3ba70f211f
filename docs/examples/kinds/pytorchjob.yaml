# It needs Kubeflow's training operator, version 1, where it runs.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: pytorch
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  pytorchReplicaSpecs:
    Master: &replica
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: pytorch
              image: busybox:1.37
              command: [sh, -c, 'echo "rank $RANK of $WORLD_SIZE"; sleep 30']
              resources:
                requests: {cpu: 1, memory: 1Gi}
    Worker:
      <<: *replica
      replicas: 2
