# It needs Kubeflow's training operator, version 1, where it runs.
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: paddle
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  paddleReplicaSpecs:
    Master: &replica
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: paddle
              image: busybox:1.37
              command: [sh, -c, 'echo "the master is $PADDLE_MASTER"; sleep 30']
              resources:
                requests: {cpu: 1, memory: 1Gi}
    Worker:
      <<: *replica
      replicas: 2
