# Five Jobs of 4 CPUs each, for a quota of 8: two run at a time.
apiVersion: v1
kind: List
items:
  - &job
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-1
      labels: &queued
        kueue.x-k8s.io/queue-name: main
    spec:
      parallelism: 2
      completions: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:1.37
              command: [sh, -c, "echo training; sleep 3; echo done"]
              resources:
                requests:
                  cpu: 2
                  memory: 1Gi
  - <<: *job
    metadata: {name: train-2, labels: *queued}
  - <<: *job
    metadata: {name: train-3, labels: *queued}
  - <<: *job
    metadata: {name: train-4, labels: *queued}
  - <<: *job
    metadata: {name: train-5, labels: *queued}
