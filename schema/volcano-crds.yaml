# Volcano's kinds, which `berth-hub --install` adds if the hub's config has berth.volcano.
#
# The schemas keep every field, so that the hub's webhook sees one that Berth does not honour, and
# refuses it by name. docs/volcano.md lists them.
apiVersion: v1
kind: List
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: queues.scheduling.volcano.sh
      labels: &labels {app.kubernetes.io/part-of: berth}
    spec:
      group: scheduling.volcano.sh
      scope: Cluster
      names: {kind: Queue, plural: queues, shortNames: [q]}
      versions:
        - name: v1beta1
          <<: &version
            served: true
            storage: true
            subresources: {status: {}}
            schema:
              openAPIV3Schema:
                type: object
                properties:
                  spec: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
                  status: *anything
          additionalPrinterColumns:
            - {name: Parent, type: string, jsonPath: .spec.parent}
            - {name: State, type: string, jsonPath: .status.state}
            - {name: Pending, type: integer, jsonPath: .status.pending}
            - {name: Running, type: integer, jsonPath: .status.running}
            - &age {name: Age, type: date, jsonPath: .metadata.creationTimestamp}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: jobs.batch.volcano.sh, labels: *labels}
    spec:
      group: batch.volcano.sh
      scope: Namespaced
      names: {kind: Job, plural: jobs, shortNames: [vcjob, vcjobs, vj]}
      versions:
        - name: v1alpha1
          <<: *version
          additionalPrinterColumns:
            - &phase {name: Status, type: string, jsonPath: .status.state.phase}
            - {name: minAvailable, type: integer, jsonPath: .status.minAvailable}
            - {name: Runnings, type: integer, jsonPath: .status.running}
            - {name: Worker, type: string, jsonPath: '.metadata.annotations.berth\.dev/worker'}
            - *age
            - {name: Queue, type: string, jsonPath: .spec.queue, priority: 1}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: jobtemplates.flow.volcano.sh, labels: *labels}
    spec:
      group: flow.volcano.sh
      scope: Namespaced
      names: {kind: JobTemplate, plural: jobtemplates, shortNames: [jt]}
      versions:
        - name: v1alpha1
          <<: *version

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: jobflows.flow.volcano.sh, labels: *labels}
    spec:
      group: flow.volcano.sh
      scope: Namespaced
      names: {kind: JobFlow, plural: jobflows, shortNames: [jf]}
      versions:
        - name: v1alpha1
          <<: *version
          additionalPrinterColumns:
            - *phase
            - *age
            - {name: Message, type: string, jsonPath: .status.state.message, priority: 1}
