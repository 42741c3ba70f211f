# It needs Kubeflow's MPI operator where it runs.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: mpi
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - &container
              name: main
              image: busybox:1.37
              command: [sh, -c, "cat /etc/mpi/hostfile; sleep 30"]
              resources:
                requests: {cpu: 1, memory: 1Gi}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - <<: *container
              command: [sleep, infinity]
