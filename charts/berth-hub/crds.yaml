# Kueue's API, and Berth's Worker. It is one List so that YAML anchors can be shared; each anchor is
# defined where it is first used. The chart, or the hub, adds the conversion webhook's address.
#
# The schemas have Kueue's fields, defaults and bounds. Rules that span fields, and whether Berth
# honours a field at all, are checked by the hub's webhook, with the code that checks berthctl apply.
apiVersion: v1
kind: List
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: resourceflavors.kueue.x-k8s.io
      labels: &labels {app.kubernetes.io/part-of: berth}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: ResourceFlavor, plural: resourceflavors, shortNames: [flavor, flavors, rf]}
      versions:
        - &flavor
          name: v1beta2
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              description: A sort of node that quota is given in.
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    nodeLabels:
                      description: Added to the node selector of the pods that get this flavor.
                      type: object
                      maxProperties: 8
                      additionalProperties: &text {type: string}
                    nodeTaints:
                      description: Only pods that tolerate these get this flavor.
                      type: array
                      maxItems: 8
                      items:
                        type: object
                        required: [key, effect]
                        properties:
                          key: *text
                          value: *text
                          effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
                          timeAdded: &time {type: string, format: date-time}
                    tolerations:
                      description: Added to the pods that get this flavor.
                      <<: &tolerations
                        type: array
                        maxItems: 8
                        items:
                          type: object
                          properties:
                            key: *text
                            operator: *text
                            value: *text
                            effect: *text
                            tolerationSeconds: &int64 {type: integer, format: int64}
                    topologyName: &name
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
        - {<<: *flavor, name: v1beta1, storage: false}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: clusterqueues.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: ClusterQueue, plural: clusterqueues, shortNames: [cq]}
      conversion: &byWebhook {strategy: Webhook, webhook: {conversionReviewVersions: [v1]}}
      versions:
        - name: v1beta2
          served: true
          storage: true
          subresources: &withStatus {status: {}}
          additionalPrinterColumns:
            - {name: Cohort, type: string, jsonPath: .spec.cohortName}
            - &strategyColumn {name: Strategy, type: string, jsonPath: .spec.queueingStrategy, priority: 1}
            - &pendingColumn {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
            - &admittedColumn {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads}
          schema:
            openAPIV3Schema:
              description: A quota, and the line of workloads that wait for it.
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    cohortName: *name
                    flavorFungibility:
                      type: object
                      default: {}
                      properties:
                        whenCanBorrow: {type: string, default: MayStopSearch, enum: [MayStopSearch, TryNextFlavor]}
                        whenCanPreempt: {type: string, default: TryNextFlavor, enum: [MayStopSearch, TryNextFlavor]}
                        preference: &preference {type: string, enum: [BorrowingOverPreemption, PreemptionOverBorrowing]}
                    <<: &clusterQueueSpec
                      resourceGroups: &resourceGroups
                        description: A pod set takes all the resources of a group from one flavor.
                        type: array
                        maxItems: 16
                        items:
                          type: object
                          required: [coveredResources, flavors]
                          properties:
                            coveredResources: {type: array, minItems: 1, maxItems: 64, items: *text}
                            flavors:
                              description: In order of preference.
                              <<: &byName {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}
                              minItems: 1
                              maxItems: 64
                              items:
                                type: object
                                required: [name, resources]
                                properties:
                                  name: *name
                                  resources:
                                    <<: *byName
                                    minItems: 1
                                    maxItems: 64
                                    items:
                                      type: object
                                      required: [name, nominalQuota]
                                      properties:
                                        name: *text
                                        nominalQuota: &quantity
                                          x-kubernetes-int-or-string: true
                                          anyOf: [{type: integer}, {type: string}]
                                          pattern: '^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                                        borrowingLimit: *quantity
                                        lendingLimit: *quantity
                      queueingStrategy:
                        description: Under StrictFIFO no workload overtakes one that does not fit.
                        type: string
                        default: BestEffortFIFO
                        enum: [StrictFIFO, BestEffortFIFO]
                      namespaceSelector:
                        description: The namespaces that may use the queue. Empty admits all; absent, none.
                        type: object
                        x-kubernetes-map-type: atomic
                        properties:
                          matchLabels: &textMap {type: object, additionalProperties: *text}
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              required: [key, operator]
                              properties: {key: *text, operator: *text, values: {type: array, items: *text}}
                      preemption:
                        type: object
                        default: {}
                        properties:
                          withinClusterQueue: {type: string, default: Never, enum: [Never, LowerPriority, LowerOrNewerEqualPriority]}
                          reclaimWithinCohort: {type: string, default: Never, enum: [Never, LowerPriority, Any]}
                          borrowWithinCohort:
                            type: object
                            default: {}
                            properties:
                              policy: {type: string, default: Never, enum: [Never, LowerPriority]}
                              maxPriorityThreshold: &int32 {type: integer, format: int32}
                      admissionChecksStrategy:
                        description: A MultiKueue check sends the queue's jobs to the workers of its config.
                        type: object
                        required: [admissionChecks]
                        properties:
                          admissionChecks:
                            <<: *byName
                            minItems: 1
                            maxItems: 64
                            items:
                              type: object
                              required: [name]
                              properties:
                                name: &checkName {type: string, minLength: 1, maxLength: 316}
                                onFlavors: {type: array, maxItems: 64, items: *name}
                      admissionScope:
                        type: object
                        required: [admissionMode]
                        properties:
                          admissionMode: {type: string, enum: [UsageBasedAdmissionFairSharing, NoAdmissionFairSharing]}
                      concurrentAdmissionPolicy:
                        type: object
                        required: [migration]
                        properties:
                          migration:
                            type: object
                            required: [mode]
                            properties:
                              mode: {type: string, enum: [TryPreferredFlavors, RetainFirstAdmission]}
                              constraints: {type: object, properties: {lastAcceptableFlavorName: *name}}
                      stopPolicy: &stopPolicy {type: string, default: None, enum: [None, Hold, HoldAndDrain]}
                      fairSharing: &fairSharing {type: object, properties: {weight: {<<: *quantity, default: 1}}}
                status: &clusterQueueStatus
                  type: object
                  properties:
                    flavorsUsage: &flavorUsage
                      <<: *byName
                      items:
                        type: object
                        required: [name, resources]
                        properties:
                          name: *name
                          resources:
                            <<: *byName
                            items:
                              type: object
                              required: [name]
                              properties: {name: *text, total: *quantity, borrowed: *quantity}
                    <<: &queueStatus
                      flavorsReservation: *flavorUsage
                      pendingWorkloads: *int32
                      reservingWorkloads: *int32
                      admittedWorkloads: *int32
                      fairSharing: &fairShare
                        type: object
                        required: [weightedShare]
                        properties:
                          weightedShare: *int64
                          admissionFairSharingStatus:
                            type: object
                            required: [consumedResources, lastUpdate]
                            properties:
                              consumedResources: &amounts {type: object, additionalProperties: *quantity}
                              lastUpdate: *time
                      conditions: &conditions
                        type: array
                        maxItems: 16
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [type]
                        items:
                          type: object
                          required: [type, status, reason, message, lastTransitionTime]
                          properties:
                            type: {type: string, maxLength: 316}
                            status: {type: string, enum: ["True", "False", Unknown]}
                            reason: {type: string, minLength: 1, maxLength: 1024}
                            message: &message {type: string, maxLength: 32768}
                            lastTransitionTime: *time
                            observedGeneration: *int64
        - name: v1beta1
          served: true
          storage: false
          subresources: *withStatus
          additionalPrinterColumns:
            - {name: Cohort, type: string, jsonPath: .spec.cohort}
            - *strategyColumn
            - *pendingColumn
            - *admittedColumn
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    <<: *clusterQueueSpec
                    cohort: *name
                    admissionChecks: {type: array, items: *checkName}
                    flavorFungibility:
                      type: object
                      default: {}
                      properties:
                        whenCanBorrow: {type: string, default: MayStopSearch, enum: [MayStopSearch, TryNextFlavor, Borrow]}
                        whenCanPreempt: {type: string, default: TryNextFlavor, enum: [MayStopSearch, TryNextFlavor, Preempt]}
                        preference: *preference
                status: *clusterQueueStatus

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: cohorts.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: Cohort, plural: cohorts, shortNames: [co]}
      versions:
        - &cohort
          name: v1beta2
          served: true
          storage: true
          subresources: *withStatus
          additionalPrinterColumns:
            - {name: Parent, type: string, jsonPath: .spec.parentName}
            - &ageColumn {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
          schema:
            openAPIV3Schema:
              description: ClusterQueues and cohorts that lend quota to each other.
              type: object
              properties:
                spec:
                  type: object
                  properties: {parentName: *name, resourceGroups: *resourceGroups, fairSharing: *fairSharing}
                status: {type: object, properties: {fairSharing: *fairShare}}
        - {<<: *cohort, name: v1beta1, storage: false}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: localqueues.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Namespaced
      names: {kind: LocalQueue, plural: localqueues, shortNames: [queue, queues, lq]}
      conversion: *byWebhook
      versions:
        - name: v1beta2
          served: true
          storage: true
          subresources: *withStatus
          additionalPrinterColumns: &localQueueColumns
            - {name: ClusterQueue, type: string, jsonPath: .spec.clusterQueue}
            - *pendingColumn
            - *admittedColumn
          schema:
            openAPIV3Schema:
              description: A namespace's way into a ClusterQueue.
              type: object
              properties:
                spec: &localQueueSpec
                  type: object
                  properties:
                    clusterQueue:
                      <<: *name
                      x-kubernetes-validations: &immutable [{rule: self == oldSelf, message: cannot be changed}]
                    stopPolicy: *stopPolicy
                    fairSharing: *fairSharing
                status: {type: object, properties: {<<: *queueStatus, flavorsUsage: *flavorUsage}}
        - name: v1beta1
          served: true
          storage: false
          subresources: *withStatus
          additionalPrinterColumns: *localQueueColumns
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec: *localQueueSpec
                status: {type: object, properties: {<<: *queueStatus, flavorUsage: *flavorUsage}}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: workloads.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Namespaced
      names: {kind: Workload, plural: workloads, shortNames: [kwl, kueueworkload, kueueworkloads]}
      conversion: *byWebhook
      versions:
        - name: v1beta2
          served: true
          storage: true
          subresources: *withStatus
          selectableFields: [{jsonPath: .status.admission.clusterQueue}]
          additionalPrinterColumns: &workloadColumns
            - {name: Queue, type: string, jsonPath: .spec.queueName}
            - {name: Reserved in, type: string, jsonPath: .status.admission.clusterQueue}
            - {name: Admitted, type: string, jsonPath: ".status.conditions[?(@.type=='Admitted')].status"}
            - {name: Finished, type: string, jsonPath: ".status.conditions[?(@.type=='Finished')].status"}
            - *ageColumn
            - {name: Worker, type: string, jsonPath: .status.clusterName, priority: 1}
            - {name: Quota, type: string, jsonPath: ".status.conditions[?(@.type=='QuotaReserved')].message", priority: 1}
          schema:
            openAPIV3Schema:
              description: What a job asks of its queue, and what it has been given.
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    priorityClassRef:
                      type: object
                      required: [group, kind, name]
                      properties:
                        group: {type: string, enum: [kueue.x-k8s.io, scheduling.k8s.io]}
                        kind: {type: string, enum: [WorkloadPriorityClass, PriorityClass]}
                        name: *name
                    <<: &workloadSpec
                      queueName: *name
                      priority: *int32
                      active:
                        description: Setting it to false evicts the workload, and keeps it out of its queue.
                        type: boolean
                        default: true
                      maximumExecutionTimeSeconds:
                        description: Once it has been admitted for this long in all, it is deactivated.
                        <<: &positive {type: integer, format: int32, minimum: 1}
                      preemptionGates:
                        <<: *byName
                        maxItems: 8
                        items: {type: object, required: [name], properties: {name: *text}}
                      podSets:
                        <<: *byName
                        minItems: 1
                        maxItems: 18
                        items:
                          type: object
                          required: [template]
                          properties:
                            name: &podSetName {type: string, default: main, maxLength: 63}
                            count: {type: integer, format: int32, minimum: 0, default: 1}
                            minCount: *positive
                            # Checking a pod template is most of what a Workload would cost the API server.
                            template: &schemaless {type: object, x-kubernetes-preserve-unknown-fields: true}
                            topologyRequest:
                              type: object
                              properties:
                                required: *text
                                preferred: *text
                                unconstrained: {type: boolean}
                                podIndexLabel: *text
                                subGroupIndexLabel: *text
                                subGroupCount: &count {type: integer, format: int32, minimum: 0}
                                podSetGroupName: *text
                                podSetSliceRequiredTopology: *text
                                podSetSliceSize: *positive
                                podsetSliceRequiredTopologyConstraints:
                                  type: array
                                  maxItems: 3
                                  items:
                                    type: object
                                    required: [topology, size]
                                    properties: {topology: *text, size: *positive}
                status:
                  type: object
                  properties:
                    accumulatedPastExecutionTimeSeconds: *int32
                    <<: &workloadStatus
                      conditions: *conditions
                      clusterName: {type: string, maxLength: 256, description: The worker that it is sent to.}
                      nominatedClusterNames: {type: array, maxItems: 20, items: *text}
                      admission:
                        type: object
                        properties:
                          clusterQueue: *name
                          podSetAssignments:
                            <<: *byName
                            maxItems: 18
                            items:
                              type: object
                              properties:
                                name: *podSetName
                                count: *count
                                flavors: *textMap
                                resourceUsage: *amounts
                                delayedTopologyRequest: {type: string, enum: [Pending, Ready]}
                                topologyAssignment: *schemaless
                      admissionChecks:
                        <<: *byName
                        maxItems: 8
                        items:
                          type: object
                          required: [name, state, message, lastTransitionTime]
                          properties:
                            name: *checkName
                            state: {type: string, enum: [Pending, Ready, Retry, Rejected]}
                            message: *message
                            lastTransitionTime: *time
                            requeueAfterSeconds: *count
                            retryCount: *count
                            podSetUpdates:
                              type: array
                              maxItems: 18
                              items:
                                type: object
                                required: [name]
                                properties:
                                  name: *text
                                  labels: *textMap
                                  annotations: *textMap
                                  nodeSelector: *textMap
                                  tolerations: *tolerations
                      reclaimablePods:
                        <<: *byName
                        maxItems: 18
                        items: {type: object, required: [name, count], properties: {name: *text, count: *count}}
                      resourceRequests:
                        <<: *byName
                        maxItems: 18
                        items: {type: object, required: [name], properties: {name: *text, resources: *amounts}}
                      requeueState: {type: object, properties: {count: *count, requeueAt: *time}}
                      schedulingStats:
                        type: object
                        properties:
                          evictions:
                            type: array
                            maxItems: 256
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys: [reason, underlyingCause]
                            items:
                              type: object
                              required: [reason, underlyingCause, count]
                              properties: {reason: *text, underlyingCause: *text, count: *count}
                      preemptionGates:
                        <<: *byName
                        maxItems: 8
                        items:
                          type: object
                          required: [name, position, lastTransitionTime]
                          properties:
                            name: *text
                            position: {type: string, enum: [Closed, Open]}
                            lastTransitionTime: *time
                      unhealthyNodes:
                        <<: *byName
                        maxItems: 8
                        items: {type: object, required: [name], properties: {name: *text}}
        - name: v1beta1
          served: true
          storage: false
          subresources: *withStatus
          additionalPrinterColumns: *workloadColumns
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    <<: *workloadSpec
                    priorityClassName: *name
                    priorityClassSource:
                      type: string
                      default: ""
                      enum: [kueue.x-k8s.io/workloadpriorityclass, scheduling.k8s.io/priorityclass, ""]
                status:
                  type: object
                  properties: {<<: *workloadStatus, accumulatedPastExexcutionTimeSeconds: *int32}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: workloadpriorityclasses.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: WorkloadPriorityClass, plural: workloadpriorityclasses, shortNames: [wpc]}
      versions:
        - &priorityClass
          name: v1beta2
          served: true
          storage: true
          additionalPrinterColumns: [{name: Value, type: integer, jsonPath: .value}]
          schema:
            openAPIV3Schema:
              description: A priority in the queue, which leaves the pods' own alone.
              type: object
              required: [value]
              properties: {value: *int32, description: {type: string, maxLength: 2048}}
        - {<<: *priorityClass, name: v1beta1, storage: false}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: admissionchecks.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: AdmissionCheck, plural: admissionchecks, shortNames: [ac]}
      conversion: *byWebhook
      versions:
        - name: v1beta2
          served: true
          storage: true
          subresources: *withStatus
          additionalPrinterColumns: &checkColumns
            - {name: Active, type: string, jsonPath: ".status.conditions[?(@.type=='Active')].status"}
            - *ageColumn
          schema:
            openAPIV3Schema:
              description: Something besides quota that a queue's workloads need.
              type: object
              properties:
                spec:
                  type: object
                  required: [controllerName]
                  properties: &checkSpec
                    controllerName: {type: string, minLength: 1, maxLength: 253, x-kubernetes-validations: *immutable}
                    parameters:
                      type: object
                      required: [apiGroup, kind, name]
                      properties: {apiGroup: *name, kind: {type: string, maxLength: 63}, name: *name}
                status: &conditionsOnly {type: object, properties: {conditions: *conditions}}
        - name: v1beta1
          served: true
          storage: false
          subresources: *withStatus
          additionalPrinterColumns: *checkColumns
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  required: [controllerName]
                  properties: {<<: *checkSpec, retryDelayMinutes: {<<: *int64, default: 15}}
                status: *conditionsOnly

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: multikueueconfigs.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: MultiKueueConfig, plural: multikueueconfigs, shortNames: [mkconf]}
      versions:
        - &multiKueueConfig
          name: v1beta2
          served: true
          storage: true
          additionalPrinterColumns: [{name: Clusters, type: string, jsonPath: .spec.clusters}, *ageColumn]
          schema:
            openAPIV3Schema:
              description: Workers that are set aside for the queues whose check names this.
              type: object
              properties:
                spec:
                  type: object
                  required: [clusters]
                  properties:
                    clusters: {type: array, minItems: 1, maxItems: 20, items: {type: string, maxLength: 256}}
                    quotaManagement: {type: string, enum: [Manual, Automated]}
        - {<<: *multiKueueConfig, name: v1beta1, storage: false}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: multikueueclusters.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: MultiKueueCluster, plural: multikueueclusters, shortNames: [mkc]}
      conversion: *byWebhook
      versions:
        - name: v1beta2
          served: true
          storage: true
          subresources: *withStatus
          additionalPrinterColumns: &clusterColumns
            - {name: Connected, type: string, jsonPath: ".status.conditions[?(@.type=='Active')].status"}
            - *ageColumn
            - {name: Message, type: string, jsonPath: ".status.conditions[?(@.type=='Active')].message", priority: 1}
          schema:
            openAPIV3Schema:
              description: A worker that the hub reaches by a kubeconfig.
              type: object
              properties:
                spec:
                  type: object
                  required: [clusterSource]
                  properties:
                    clusterSource: &clusterSource
                      type: object
                      properties:
                        kubeConfig:
                          type: object
                          required: [location]
                          properties:
                            location:
                              description: A Secret in the hub's namespace, with the key kubeconfig; or a file of the hub's.
                              type: string
                              minLength: 1
                              maxLength: 256
                            locationType: {type: string, default: Secret, enum: [Secret, Path]}
                        clusterProfileRef: {type: object, required: [name], properties: {name: *text}}
                status: *conditionsOnly
        - name: v1beta1
          served: true
          storage: false
          subresources: *withStatus
          additionalPrinterColumns: *clusterColumns
          schema:
            openAPIV3Schema:
              type: object
              properties: {spec: *clusterSource, status: *conditionsOnly}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: topologies.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: Topology, plural: topologies, shortNames: [topo]}
      versions:
        - &topology
          name: v1beta2
          served: true
          storage: true
          additionalPrinterColumns: [{name: Levels, type: string, jsonPath: .spec.levels}, *ageColumn]
          schema:
            openAPIV3Schema:
              description: The labels that say which block, rack and so on a node is in, from the widest.
              type: object
              properties:
                spec:
                  type: object
                  required: [levels]
                  properties:
                    levels:
                      type: array
                      minItems: 1
                      maxItems: 16
                      items: {type: object, required: [nodeLabel], properties: {nodeLabel: *text}}
        - {<<: *topology, name: v1beta1, storage: false}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: provisioningrequestconfigs.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: ProvisioningRequestConfig, plural: provisioningrequestconfigs, shortNames: [prc]}
      versions:
        - &provisioningConfig
          name: v1beta2
          served: true
          storage: true
          additionalPrinterColumns: [{name: Class, type: string, jsonPath: .spec.provisioningClassName}, *ageColumn]
          schema:
            openAPIV3Schema:
              description: How an AdmissionCheck asks an autoscaler for a workload's nodes.
              type: object
              properties:
                spec:
                  type: object
                  required: [provisioningClassName]
                  properties:
                    provisioningClassName: *name
                    parameters: {type: object, maxProperties: 100, additionalProperties: {type: string, maxLength: 255}}
                    managedResources: {type: array, maxItems: 100, x-kubernetes-list-type: set, items: *text}
                    retryStrategy:
                      type: object
                      default: {}
                      properties:
                        backoffLimitCount: {<<: *int32, default: 3}
                        backoffBaseSeconds: {<<: *int32, default: 60}
                        backoffMaxSeconds: {<<: *int32, default: 1800}
                    podSetUpdates:
                      type: object
                      properties:
                        nodeSelector:
                          type: array
                          maxItems: 8
                          items:
                            type: object
                            required: [key, valueFromProvisioningClassDetail]
                            properties: {key: *text, valueFromProvisioningClassDetail: *text}
                    podSetMergePolicy: {type: string, enum: [IdenticalPodTemplates, IdenticalWorkloadSchedulingRequirements]}
        - {<<: *provisioningConfig, name: v1beta1, storage: false}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: workers.berth.dev, labels: *labels}
    spec:
      group: berth.dev
      scope: Cluster
      names: {kind: Worker, plural: workers}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: *withStatus
          additionalPrinterColumns:
            - {name: Status, type: string, jsonPath: ".status.conditions[?(@.type=='Ready')].reason"}
            - {name: Cordoned, type: boolean, jsonPath: .spec.unschedulable}
            - {name: Nodes, type: integer, jsonPath: .status.nodes}
            - {name: Jobs, type: integer, jsonPath: .status.jobs}
            - {name: Pods, type: integer, jsonPath: .status.pods}
            - {name: Version, type: string, jsonPath: .status.agentVersion}
            - *ageColumn
            - {name: Reason, type: string, jsonPath: ".status.conditions[?(@.type=='Ready')].message", priority: 1}
          schema:
            openAPIV3Schema:
              description: A cluster whose agent has joined the hub, or is to. Deleting it revokes the agent.
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    priority: {<<: *int32, description: Workers with a higher one are filled first.}
                    unschedulable: {type: boolean, description: It takes no new job.}
                    drain: {type: boolean, description: "It takes no new job, and those there are queued again."}
                    autoscaled: {type: boolean, description: It takes jobs beyond its present nodes.}
                    ceiling: {<<: *amounts, description: The most that its jobs may request in all.}
                status:
                  type: object
                  properties:
                    conditions: *conditions
                    jobs: *int64
                    pods: *int64
                    agentVersion: *text
                    lastContactTime: {<<: *time, description: Only while its agent is not connected.}
                    nodes: {<<: *int64, description: Those that are Ready and not cordoned.}
                    capacity: {<<: *amounts, description: What those nodes can allocate.}
                    capacityUnknown: {type: string, description: "Why the nodes cannot be seen, if they cannot."}
                    kinds: {type: array, items: *text, description: The kinds of job that it can run beside Job.}
                    unknownJobCount: *int64
                    unknownJobs:
                      description: Direct jobs that the hub once sent there, and that its ledger has lost.
                      type: array
                      items:
                        type: object
                        properties: {namespace: *text, name: *text, clusterQueue: *text, holdsQuota: {type: boolean}}
                    enrollment:
                      description: SHA-256 digests of the latest join token, and of the agent's public key.
                      type: object
                      properties:
                        tokenDigest: *text
                        tokenExpiresAt: *time
                        tokenSpent: {type: boolean}
                        keyDigest: *text
