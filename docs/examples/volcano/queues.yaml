# Two queues under one parent, which caps them at 64 CPUs together. `production` always has 16 kept
# for it. `experiments` may use the rest, and gives back what `production` deserves when it asks.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: vision
spec:
  capability: {cpu: 64}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: production
spec:
  parent: vision
  guarantee:
    resource: {cpu: 16}
  deserved: {cpu: 48}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: experiments
spec:
  parent: vision
