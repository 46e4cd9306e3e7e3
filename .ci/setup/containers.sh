# Sourced by .ci/run. Installs from Debian what builds the image, captures traffic and checks the alerts and the unit.

set_up_containers() {
  local need missing=() as_root=()
  export PATH=$PATH:/usr/sbin:/sbin
  for need in buildah:buildah nft:nftables ip:iproute2 unshare:util-linux promtool:prometheus systemd-analyze:systemd; do
    command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

set_up_containers
