# Lets berth-agent copy the Secrets that jobs need, and name those that are missing. Bind it in just
# the namespaces where that is wanted:
#   kubectl create rolebinding berth-agent -n NAMESPACE --clusterrole=berth-agent-secrets --user=NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-agent-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, update, delete]
