# It needs Kubeflow's training operator, version 1, where it runs.
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: jax
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 3
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: jax
              image: busybox:1.37
              command: [sh, -c, 'echo "process $PROCESS_ID of $NUM_PROCESSES"; sleep 30']
              resources:
                requests: {cpu: 1, memory: 1Gi}
