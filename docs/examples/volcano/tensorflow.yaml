# A parameter server and two workers, which find each other through TF_CONFIG. The server never
# exits, so the job is complete once the workers are.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: classify
spec:
  plugins:
    tensorflow: [--port=5000]
  policies:
    - {event: PodEvicted, action: RestartJob}
  tasks:
    - name: ps
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:1.37
              command: [sh, -c, 'echo "$TF_CONFIG"; sleep infinity']
              resources:
                requests: {cpu: 1}
    - name: worker
      replicas: 2
      policies:
        - {event: TaskCompleted, action: CompleteJob}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:1.37
              command: [sh, -c, 'echo "$TF_CONFIG"; sleep 4']
              resources:
                requests: {cpu: 1}
