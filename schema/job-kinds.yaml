# The kinds of job that Berth queues. docs/kinds.md explains the format, in which a hub's config can
# add more. The first three must keep their order; Berth knows more of them than is said here.
- apiVersion: batch/v1
  kind: Job
  plural: jobs
  suspend: spec.suspend
  managedBy: spec.managedBy
  controller: kubernetes.io/job-controller
  ttl: spec.ttlSecondsAfterFinished
  podSets:
    - {name: main, at: spec, jobSpec: ""}
  suspended: [{condition: Suspended}]
  succeeded: [{condition: Complete}]
  failed: [{condition: Failed}]

- apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  plural: jobsets
  suspend: spec.suspend
  managedBy: spec.managedBy
  controller: jobset.sigs.k8s.io/jobset-controller
  ttl: spec.ttlSecondsAfterFinished
  podSets:
    - {each: spec.replicatedJobs, nameFrom: name, count: [replicas], jobSpec: template.spec}
  suspended: [{condition: Suspended}]
  succeeded: [{condition: Completed}]
  failed: [{condition: Failed}]

# Berth itself is its controller, so it has no flag to suspend it, and no managedBy.
- apiVersion: batch.volcano.sh/v1alpha1
  kind: Job
  plural: jobs
  ttl: spec.ttlSecondsAfterFinished
  priorityClass: spec.priorityClassName
  podSets:
    - {each: spec.tasks, nameFrom: name, count: [[replicas, 0]]}
  suspended: [{path: status.state.phase, is: [Pending]}]
  succeeded: [{path: status.state.phase, is: [Completed, Completing]}]
  failed: [{path: status.state.phase, is: [Failed, Terminated, Terminating, Aborted, Aborting]}]
  message: status.state.message

- apiVersion: ray.io/v1
  kind: RayJob
  plural: rayjobs
  suspend: spec.suspend
  managedBy: spec.managedBy
  controller: ray.io/kuberay-operator
  podSets:
    - name: head
      at: spec.rayClusterSpec.headGroupSpec
      sidecar:
        when: [{path: spec.submissionMode, is: [SidecarMode]}]
        requests: &submitterRequests {cpu: 500m, memory: 200Mi}
    - each: spec.rayClusterSpec.workerGroupSpecs
      nameFrom: groupName
      count: &rayWorkers [[replicas, minReplicas], [numOfHosts, 1]]
    - name: submitter
      at: spec
      template: submitterPodTemplate
      when: &submitsByJob [{path: spec.submissionMode, is: [null, "", K8sJobMode]}]
  defaults:
    # Written out, so that the submitter's pod can be given its flavor.
    - path: spec.submitterPodTemplate
      when: *submitsByJob
      value:
        spec:
          restartPolicy: Never
          containers:
            - name: ray-job-submitter
              image: $spec.rayClusterSpec.headGroupSpec.template.spec.containers.0.image
              resources: {requests: *submitterRequests, limits: {cpu: "1", memory: 1Gi}}
  needsNoQuota: [{path: spec.clusterSelector, isNot: [null, {}]}]
  refuse:
    - {path: spec.clusterSelector, isNot: [null, {}], because: a queued RayJob must bring its own cluster}
    - path: spec.shutdownAfterJobFinishes
      isNot: [true]
      because: must be true, or its cluster would hold quota for ever
    - {path: spec.rayClusterSpec.enableInTreeAutoscaling, is: [true], because: &fixedSize a job cannot outgrow its quota}
  ready: [{path: status.rayClusterStatus.state, is: [ready]}]
  suspended: [{path: status.jobDeploymentStatus, is: [Suspended]}]
  succeeded: [{path: status.jobDeploymentStatus, is: [Complete]}, {path: status.jobStatus, is: [SUCCEEDED]}]
  failed: [{path: status.jobDeploymentStatus, is: [Failed, ValidationFailed, Complete]}]
  message: status.message

- apiVersion: ray.io/v1
  kind: RayCluster
  plural: rayclusters
  suspend: spec.suspend
  managedBy: spec.managedBy
  controller: ray.io/kuberay-operator
  podSets:
    - {name: head, at: spec.headGroupSpec}
    - {each: spec.workerGroupSpecs, nameFrom: groupName, count: *rayWorkers}
  refuse:
    - {path: spec.enableInTreeAutoscaling, is: [true], because: *fixedSize}
  ready: [{path: status.state, is: [ready]}]
  suspended: [{path: status.state, is: [suspended]}]
  # It runs until it is deleted. Only the hub sets this, when every worker has refused it.
  failed: [{condition: Failed}]

- &kubeflow
  apiVersion: kubeflow.org/v1
  kind: PyTorchJob
  plural: pytorchjobs
  suspend: spec.runPolicy.suspend
  managedBy: spec.runPolicy.managedBy
  controller: kubeflow.org/training-operator
  ttl: spec.runPolicy.ttlSecondsAfterFinished
  priorityClass: spec.runPolicy.schedulingPolicy.priorityClass
  podSets: [{each: spec.pytorchReplicaSpecs, count: [replicas]}]
  defaults:
    # Pods that outlive their job keep its quota.
    - {path: spec.runPolicy.cleanPodPolicy, value: Running}
  refuse:
    - {path: spec.elasticPolicy.metrics, isNot: [null, []], because: *fixedSize}
  ready: [{condition: Running}]
  suspended: [{condition: Suspended}]
  succeeded: [{condition: Succeeded}]
  failed: [{condition: Failed}]

- <<: *kubeflow
  kind: TFJob
  plural: tfjobs
  podSets: [{each: spec.tfReplicaSpecs, count: [replicas]}]

- <<: *kubeflow
  kind: XGBoostJob
  plural: xgboostjobs
  podSets: [{each: spec.xgbReplicaSpecs, count: [replicas]}]

- <<: *kubeflow
  kind: PaddleJob
  plural: paddlejobs
  podSets: [{each: spec.paddleReplicaSpecs, count: [replicas]}]

- <<: *kubeflow
  kind: JAXJob
  plural: jaxjobs
  podSets: [{each: spec.jaxReplicaSpecs, count: [replicas]}]

- <<: *kubeflow
  apiVersion: kubeflow.org/v2beta1
  kind: MPIJob
  plural: mpijobs
  controller: kubeflow.org/mpi-operator
  podSets: [{each: spec.mpiReplicaSpecs, count: [replicas]}]
