# All that berth-hub needs in its management cluster. The chart binds what its values call for. For
# a hub outside the cluster, apply this file, and bind these to the user that the hub runs as:
#   berth-hub             always
#   berth-hub-namespace   always, in the hub's namespace only
#   berth-hub-install     with --install
#   berth-hub-take-over   with --install, in a cluster that had Kueue
#   berth-hub-uninstall   with --uninstall
#   berth-hub-propagate   with berth.propagateSecrets
#   berth-hub-volcano     with berth.volcano
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-hub
rules:
  - apiGroups: [kueue.x-k8s.io, berth.dev]
    resources: ["*"]
    verbs: [get, list, watch, create, patch, delete]
  # It creates and deletes direct jobs that run here.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  # The same for the other kinds of job, whether or not the cluster has their CRDs. Add any that
  # berth.jobKinds describes.
  - apiGroups: [jobset.x-k8s.io, ray.io, kubeflow.org]
    resources: [jobsets, rayjobs, rayclusters, pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [jobset.x-k8s.io, ray.io, kubeflow.org]
    resources: [jobsets/status, rayjobs/status, rayclusters/status, pytorchjobs/status, tfjobs/status,
                xgboostjobs/status, paddlejobs/status, jaxjobs/status, mpijobs/status]
    verbs: [patch]
  # It starts and stops plain pods that are queued.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, patch, delete]
  # For `berthctl logs` of the jobs that run here.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # To run a direct JobSet here if there is no controller for it.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, delete]
  - apiGroups: [""]
    resources: [configmaps/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, create, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims]
    verbs: [list, watch]
  # It watches nodes, devices and all pods only once there is a Topology, and only the ConfigMaps
  # that are its own or are labelled to be propagated.
  - apiGroups: [""]
    resources: [nodes, configmaps]
    verbs: [list, watch]
  # For ProvisioningRequest checks of jobs that run here.
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get, list, create, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create]
  - apiGroups: [""]
    resources: [namespaces, limitranges]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io, scheduling.k8s.io]
    resources: [runtimeclasses, priorityclasses]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [authentication.k8s.io, authorization.k8s.io]
    resources: [tokenreviews, subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-hub-namespace
rules:
  # Its identity, and the kubeconfigs of MultiKueueClusters.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [berth-hub-identity]
    verbs: [patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-hub]
    verbs: [get, update, patch]
  # For the visibility API of a hub outside the cluster.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [berth-visibility]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-hub-install
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions, customresourcedefinitions/status]
    resourceNames:
      - admissionchecks.kueue.x-k8s.io
      - clusterqueues.kueue.x-k8s.io
      - cohorts.kueue.x-k8s.io
      - localqueues.kueue.x-k8s.io
      - multikueueclusters.kueue.x-k8s.io
      - multikueueconfigs.kueue.x-k8s.io
      - provisioningrequestconfigs.kueue.x-k8s.io
      - resourceflavors.kueue.x-k8s.io
      - topologies.kueue.x-k8s.io
      - workloadpriorityclasses.kueue.x-k8s.io
      - workloads.kueue.x-k8s.io
      - workers.berth.dev
      - jobs.batch.volcano.sh
      - queues.scheduling.volcano.sh
      - jobflows.flow.volcano.sh
      - jobtemplates.flow.volcano.sh
    verbs: [create, patch]
  # It looks for Kueue's among the others.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [berth]
    verbs: [create, patch]
  # For the visibility API.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-hub-take-over
rules:
  # To see that Kueue is stopped.
  - apiGroups: [apps, coordination.k8s.io]
    resources: [deployments, leases]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [kueue-mutating-webhook-configuration, kueue-validating-webhook-configuration]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-hub-uninstall
rules:
  - apiGroups: [admissionregistration.k8s.io, apiregistration.k8s.io, ""]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations, apiservices, services]
    resourceNames: [berth, berth-visibility, v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io]
    verbs: [get, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-hub]
    verbs: [get, update, patch, delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  # Those that have a conversion webhook.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [admissionchecks.kueue.x-k8s.io, clusterqueues.kueue.x-k8s.io, localqueues.kueue.x-k8s.io,
                    multikueueclusters.kueue.x-k8s.io, workloads.kueue.x-k8s.io]
    verbs: [patch]
  # For their finalizers.
  - apiGroups: [kueue.x-k8s.io, berth.dev, batch.volcano.sh, scheduling.volcano.sh, flow.volcano.sh]
    resources: ["*"]
    verbs: [get, list, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-hub-volcano
rules:
  - apiGroups: [batch.volcano.sh, scheduling.volcano.sh, flow.volcano.sh]
    resources: ["*"]
    verbs: [get, list, watch, create, patch, delete]
  # It watches only those that are Volcano's own controllers, to stand aside for them.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [volcano-admission-service-jobs-validate]
    verbs: [list, watch]
  # For the plugins and volumeClaims of a Volcano job that runs here.
  - apiGroups: [""]
    resources: [secrets, persistentvolumeclaims]
    verbs: [create]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-hub-propagate
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
