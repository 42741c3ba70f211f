# shellcheck shell=bash
# Sourced by ./dev, after packages.sh: puts etcd, the Kubernetes servers, kubectl and Helm on PATH.

KUBERNETES_VERSION=1.34.3
ETCD_VERSION=3.6.5 # For the download only; conda-forge's own is taken as it comes.
HELM_VERSION=4.2.0
KUBERNETES_PROGRAMS=(kube-apiserver kube-controller-manager kube-scheduler kubectl)
KUBERNETES_RELEASES=${BERTH_KUBERNETES_RELEASES:-https://dl.k8s.io/release}
ETCD_RELEASES=${BERTH_ETCD_RELEASES:-https://github.com/etcd-io/etcd/releases/download}
HELM_RELEASES=${BERTH_HELM_RELEASES:-https://get.helm.sh}

have_kubernetes() {
  local program
  for program in etcd "${KUBERNETES_PROGRAMS[@]}"; do
    command -v "$program" >/dev/null || return 1
  done
}

fetch() { curl --fail --silent --show-error --location --retry 3 "$@"; }

# download URL SHA256 FILE
download() {
  fetch --output "$3" "$1" || die "cannot download $1"
  [[ $(sha256sum <"$3") == "$2  -" ]] || die "$1 does not match its published checksum"
}

go_architecture() {
  case $(uname -m) in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    *) uname -m ;;
  esac
}

# install_from_releases FOLDER
install_from_releases() {
  local arch program url sum
  arch=$(go_architecture)
  say "downloading etcd $ETCD_VERSION and Kubernetes $KUBERNETES_VERSION into $1"
  rm -rf "$1"
  mkdir -p "$1/bin"
  for program in "${KUBERNETES_PROGRAMS[@]}"; do
    url=$KUBERNETES_RELEASES/v$KUBERNETES_VERSION/bin/linux/$arch/$program
    sum=$(fetch "$url.sha256") || die "cannot download $url.sha256; or put the servers on PATH"
    download "$url" "${sum%% *}" "$1/bin/$program"
    chmod +x "$1/bin/$program"
  done
  local etcd=etcd-v$ETCD_VERSION-linux-$arch
  url=$ETCD_RELEASES/v$ETCD_VERSION
  sum=$(fetch "$url/SHA256SUMS" | grep -F "$etcd.tar.gz") || die "no checksum at $url/SHA256SUMS"
  download "$url/$etcd.tar.gz" "${sum%% *}" "$1/etcd.tar.gz"
  tar -xzf "$1/etcd.tar.gz" -C "$1/bin" --strip-components=1 --no-same-owner "$etcd/etcd"
  rm "$1/etcd.tar.gz"
}

need_kubernetes() {
  ! have_kubernetes || return 0
  local folder=$CACHE/kubernetes-$KUBERNETES_VERSION
  if [[ ! -e $folder/complete || ! -e $folder/bin/kubectl ]]; then
    mkdir -p "$CACHE"
    install_from_conda "$folder" "kubernetes-"{server,client}"=$KUBERNETES_VERSION" etcd ||
      install_from_releases "$folder"
    touch "$folder/complete"
  fi
  export PATH=$PATH:$folder/bin
  have_kubernetes || die "$folder lacks etcd or a Kubernetes program; delete it, and try again"
}

# download_helm FOLDER
download_helm() {
  local url sum
  url=$HELM_RELEASES/helm-v$HELM_VERSION-linux-$(go_architecture).tar.gz
  say "downloading Helm $HELM_VERSION into $1"
  mkdir -p "$1/bin"
  sum=$(fetch "$url.sha256sum") || die "cannot download $url.sha256sum; or put helm on PATH"
  download "$url" "${sum%% *}" "$1/helm.tar.gz"
  tar -xzf "$1/helm.tar.gz" -C "$1/bin" --strip-components=1 --no-same-owner --wildcards '*/helm'
}

need_helm() {
  ! command -v helm >/dev/null || return 0
  local folder=$CACHE/helm-$HELM_VERSION
  if [[ ! -e $folder/complete ]]; then
    install_from_conda "$folder" "kubernetes-helm=$HELM_VERSION" || download_helm "$folder"
    touch "$folder/complete"
  fi
  export PATH=$PATH:$folder/bin
}
