# All that berth-agent needs on a worker cluster. The chart binds it. Without the chart, bind it to
# the user or service account that the agent runs as:
#   kubectl create clusterrolebinding berth-agent --clusterrole=berth-agent --user=NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-agent
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  # Only those whose CRD the cluster has are used.
  - apiGroups: [jobset.x-k8s.io, ray.io, kubeflow.org]
    resources: [jobsets, rayjobs, rayclusters, pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
    verbs: [get, list, watch, create, delete]
  # To run a JobSet or a Volcano job as plain Jobs. A ConfigMap owns them, and its Service.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, create, delete]
  # For a Volcano job's plugins and volumeClaims. Its ConfigMap owns them, so they go with it.
  - apiGroups: [""]
    resources: [secrets, persistentvolumeclaims]
    verbs: [create]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create]
  # To count the nodes' devices, and to copy the templates that ask for them.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [get, create, delete]
  # To see what room the nodes have and that a job's pods have ended, and to remove those that
  # outlive their Job.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
  # For `berthctl logs`. The agent reads only those of its own jobs' pods.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # To learn that a Job's pods are refused, and to show the warnings about them.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, create]
  # To copy what a job needs, and to name what is missing. For Secrets, see rbac-secrets.yaml.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
  # For ProvisioningRequest checks.
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get, list, create, delete]
