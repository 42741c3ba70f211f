# A leader and two Jobs of two workers, admitted as one gang. The workers start once the leader is
# ready, and can reach it by name. If any of them fails, all start again, at most twice.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: ensemble
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  coordinator: {replicatedJob: leader}
  failurePolicy: {maxRestarts: 2}
  replicatedJobs:
    - name: leader
      template:
        spec:
          parallelism: 1
          completions: 1
          backoffLimit: 0
          template: &pod
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'echo "the leader is $LEADER"; sleep 4']
                  env:
                    - name: LEADER
                      valueFrom:
                        fieldRef: {fieldPath: "metadata.annotations['jobset.sigs.k8s.io/coordinator']"}
                  resources:
                    requests: {cpu: 1, memory: 1Gi}
    - name: workers
      replicas: 2
      dependsOn: [{name: leader, status: Ready}]
      template:
        spec:
          parallelism: 2
          completions: 2
          backoffLimit: 0
          template: *pod
