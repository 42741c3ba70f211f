# It needs Kubeflow's training operator, version 1, where it runs.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: tensorflow
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  tfReplicaSpecs:
    Chief: &replica
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: tensorflow
              image: busybox:1.37
              command: [sh, -c, 'echo "$TF_CONFIG"; sleep 30']
              resources:
                requests: {cpu: 1, memory: 1Gi}
    Worker:
      <<: *replica
      replicas: 2
