# shellcheck shell=bash
# Sourced by .ci/run. `on_node_lts COMMAND…` runs a command on a current Node.js LTS; PATH stays as it is for the rest.
node_lts=${NODE_LTS_PREFIX:-${XDG_CACHE_HOME:-$HOME/.cache}/cortexgate/node-lts}
if [ ! -x "$node_lts/bin/node" ]; then
  if ! command -v micromamba >/dev/null; then
    echo 'Install micromamba, or set NODE_LTS_PREFIX to a folder whose bin/ has Node.js 24.' >&2
    return 1
  fi
  micromamba create --yes --quiet --prefix "$node_lts" --override-channels --channel conda-forge 'nodejs=24'
fi

on_node_lts() (
  export PATH="$node_lts/bin:$PATH"
  node --version | grep '^v24\.'
  "$@"
)
