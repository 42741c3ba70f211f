# Each pod is admitted by itself. For kubectl, and a queue that runs its jobs in place.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: serve
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  replicas: 3
  selector:
    matchLabels: {app: serve}
  template:
    metadata:
      labels: {app: serve}
    spec:
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, infinity]
          resources:
            requests: {cpu: 1, memory: 1Gi}
