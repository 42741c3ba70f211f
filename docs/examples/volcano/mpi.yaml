# The launcher starts once both workers are ready. It has their names in MPI_HOST, and all three
# share an SSH key.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: reduce
spec:
  plugins:
    mpi: [--master=launcher]
  tasks:
    - name: launcher
      replicas: 1
      dependsOn: {name: [worker]}
      policies:
        - {event: TaskCompleted, action: CompleteJob}
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: main
              image: busybox:1.37
              command: [sh, -c, 'echo "mpirun --host $MPI_HOST"; sleep 4']
              resources:
                requests: {cpu: 1}
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: main
              image: busybox:1.37
              command: [sleep, infinity]
              resources:
                requests: {cpu: 1}
