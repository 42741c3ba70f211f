# Two pods that start together or not at all. For kubectl, and a queue that runs its jobs in place.
apiVersion: v1
kind: List
items:
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: &metadata
      name: pair-a
      labels:
        kueue.x-k8s.io/queue-name: main
        kueue.x-k8s.io/pod-group-name: pair
      annotations:
        kueue.x-k8s.io/pod-group-total-count: "2"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "3"]
          resources:
            requests: {cpu: 1, memory: 1Gi}
  - <<: *pod
    metadata: {<<: *metadata, name: pair-b}
