# A diamond: two steps run side by side, on any workers, between a first and a last.
apiVersion: v1
kind: List
items:
  - apiVersion: flow.volcano.sh/v1alpha1
    kind: JobTemplate
    metadata: {name: fetch}
    spec: &job
      tasks:
        - name: main
          replicas: 1
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, sleep 4]
                  resources:
                    requests: {cpu: 1}
  - {apiVersion: flow.volcano.sh/v1alpha1, kind: JobTemplate, metadata: {name: train}, spec: *job}
  - {apiVersion: flow.volcano.sh/v1alpha1, kind: JobTemplate, metadata: {name: probe}, spec: *job}
  - {apiVersion: flow.volcano.sh/v1alpha1, kind: JobTemplate, metadata: {name: report}, spec: *job}
  - apiVersion: flow.volcano.sh/v1alpha1
    kind: JobFlow
    metadata: {name: nightly}
    spec:
      jobRetainPolicy: retain
      flows:
        - name: fetch
        - name: train
          dependsOn: {targets: [fetch]}
          patch:
            jobSpec:
              tasks: [{name: main, replicas: 2}]
        - name: probe
          dependsOn: {targets: [fetch]}
        - name: report
          dependsOn: {targets: [train, probe]}
