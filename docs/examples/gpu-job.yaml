# An ordinary Job with a queue label. With generateName, each apply makes a new one.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: finetune-
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "20"]
          resources:
            limits:
              cpu: 2
              memory: 8Gi
              nvidia.com/gpu: 2
