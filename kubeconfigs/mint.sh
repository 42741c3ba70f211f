#!/usr/bin/env bash
# Makes a service account with just the agent's rights on a worker cluster, and a kubeconfig for it.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

usage() {
  cat <<USAGE
usage: $0 NAME [KUBECTL-FLAGS...]

Writes NAME.kubeconfig into \$BERTH_KUBECONFIG_DIR, or else beside this script. The flags, such as
--context, choose the worker cluster, where you must be an admin. Running it again changes nothing.
To revoke the credential: kubectl delete secret berth-agent-NAME --namespace berth-system
USAGE
}

die() {
  echo "error: $*" >&2
  exit 1
}

case ${1-} in
  -h | --help) usage && exit ;;
  "" | -*) usage >&2 && exit 1 ;;
esac
name=$1
flags=("${@:2}")
[[ $name =~ ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$ ]] ||
  die "\"$name\" is not a worker's name: use at most 63 of a-z, 0-9 and -, with no - at either end"
command -v kubectl >/dev/null || die "kubectl is not on PATH"

k() { kubectl "${flags[@]}" "$@"; }
cluster_field() { k config view --minify --flatten -o "jsonpath={.clusters[0].cluster.$1}"; }

account=berth-agent-$name
file=${BERTH_KUBECONFIG_DIR:-$here}/$name.kubeconfig
[[ -d ${file%/*} ]] || die "the folder ${file%/*} does not exist"
server=$(cluster_field server)

k apply -f "$here/../charts/berth-agent/rbac.yaml" -f - >&2 <<MANIFESTS
apiVersion: v1
kind: Namespace
metadata: {name: berth-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: $account, namespace: berth-system}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $account}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-agent}
subjects: [{kind: ServiceAccount, name: $account, namespace: berth-system}]
---
# Unlike one from "kubectl create token", this token does not expire.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: $account
  namespace: berth-system
  annotations: {kubernetes.io/service-account.name: $account}
MANIFESTS

k wait "secret/$account" --namespace berth-system --for='jsonpath={.data.token}' --timeout=60s >/dev/null ||
  die "the cluster has put no token in the Secret berth-system/$account; is its token controller on?"
token=$(k get "secret/$account" --namespace berth-system -o 'go-template={{.data.token | base64decode}}')

# A hub that follows the folder passes over names that start with a dot.
draft=$(mktemp "${file%/*}/.$name.XXXXXX")
trap 'rm -f "$draft"' EXIT
{
  echo "apiVersion: v1"
  echo "kind: Config"
  echo "current-context: \"$name\""
  echo "contexts: [{name: \"$name\", context: {cluster: \"$name\", user: $account}}]"
  echo "users: [{name: $account, user: {token: \"$token\"}}]"
  echo "clusters:"
  echo "  - name: \"$name\""
  echo "    cluster:"
  echo "      server: \"$server\""
  for field in certificate-authority-data tls-server-name proxy-url; do
    value=$(cluster_field "$field")
    [[ -z $value ]] || echo "      $field: \"$value\""
  done
  [[ $(cluster_field insecure-skip-tls-verify) != true ]] || echo "      insecure-skip-tls-verify: true"
} >"$draft"
mv "$draft" "$file"
echo "wrote $file"
