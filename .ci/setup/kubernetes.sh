# Sourced by .ci/run. Puts a Kubernetes control plane, kubectl and Helm on PATH, from conda-forge where they are missing.

has_kubernetes() {
  local program
  for program in etcd kube-apiserver kube-controller-manager kubectl helm; do
    command -v "$program" >/dev/null || return 1
  done
}

set_up_kubernetes() {
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/cortexgate/kubernetes
  # At the end of PATH, so that nothing in this folder replaces the Node.js under test.
  export PATH=$PATH:$cache/bin
  has_kubernetes && return
  if ! command -v micromamba >/dev/null; then
    echo 'The system tests need etcd, kube-apiserver, kube-controller-manager, kubectl and helm.' >&2
    echo 'Put them on PATH, or install micromamba, which fetches them from conda-forge.' >&2
    return 1
  fi
  micromamba create --yes --quiet --prefix "$cache" --override-channels --channel conda-forge \
    'kubernetes-server=1.34' 'kubernetes-client=1.34' kubernetes-helm etcd
  has_kubernetes
}

set_up_kubernetes
