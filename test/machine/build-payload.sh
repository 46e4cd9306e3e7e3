#!/usr/bin/env bash
# Writes $1/payload.tar, which the guest unpacks: the installed package, the images and the guest's scripts.
set -euo pipefail
folder=$1 work=$1/work payload=$1/work/payload
rm -rf "$work"
mkdir -p "$payload"/{images,usr/local/sbin}
trap 'rm -rf "$work"' EXIT

buildah() { command buildah --storage-driver=vfs --root="$work/storage" --runroot="$work/run" "$@"; }

# Commits the working container $1 as the image $2, and exports that as $3.tar.
save() {
  buildah commit --quiet --rm "$1" "$2" >/dev/null
  buildah push --quiet "$2" "docker-archive:$payload/images/$3.tar:$2"
}

copy_program() {
  install -D "$(type -P "$1")" "$2/bin/$1"
  ldd "$2/bin/$1" | grep -o '/[^ ]*' | xargs cp -L --parents -t "$2"
}

npm pack --loglevel=error --pack-destination "$work" >/dev/null
npm install --global --prefix "$payload/usr/local" --ignore-scripts --no-audit --no-fund "$work"/cortexgate-*.tgz

# No image can be pulled, so the base is made of this machine's Node.js. Inside the build, npm uses this machine's settings.
base=$(buildah from scratch)
bash test/system/support/base-image.sh "$(buildah mount "$base")"
buildah config --env PATH=/usr/bin --env npm_config_userconfig=/root/.npmrc "$base"
buildah commit --quiet --rm "$base" localhost/base:1 >/dev/null
mkdir "$work/npm"
echo "registry=$(npm config get registry)" >"$work/npm/.npmrc"
printf 'cache=/root/cache\nprefer-offline=true\n' >>"$work/npm/.npmrc"
if [ -n "${NODE_EXTRA_CA_CERTS:-}" ]; then
  cp "$NODE_EXTRA_CA_CERTS" "$work/npm/authorities.pem"
  echo cafile=/root/authorities.pem >>"$work/npm/.npmrc"
fi
buildah bud --quiet --isolation chroot --pull-never --ulimit "nofile=$(ulimit -Hn)" --build-arg BASE=localhost/base:1 \
  --volume "$work/npm:/root" --volume "$(npm config get cache):/root/cache" -f deploy/Dockerfile -t localhost/cortexgate:test .
buildah push --quiet localhost/cortexgate:test "docker-archive:$payload/images/cortexgate.tar:localhost/cortexgate:test"

agent=$(buildah from --pull-never localhost/base:1)
buildah copy --quiet "$agent" test/machine/programs /programs
buildah config --user 1000:1000 --cmd 'node /programs/agent.js' "$agent"
save "$agent" localhost/your-agent:1 agent

pause=$(buildah from scratch)
buildah copy --quiet "$pause" "$folder/root/bin/busybox" /busybox
buildah config --user 65535:65535 --entrypoint '["/busybox", "sleep", "2147483647"]' "$pause"
save "$pause" localhost/pause:1 pause

# Debian's Prometheus stands in for the published image, with that image's user and arguments.
prometheus=$(buildah from scratch)
root=$(buildah mount "$prometheus")
copy_program prometheus "$root"
install -d -o 65534 -g 65534 "$root/prometheus"
buildah config --user 65534:65534 --entrypoint '["/bin/prometheus"]' \
  --cmd '--config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/prometheus' "$prometheus"
save "$prometheus" "$(grep -o 'docker.io/prom/prometheus:.*' deploy/compose/compose.yaml)" prometheus

cp test/machine/guest/* "$payload/usr/local/sbin/"
tar -cf "$folder/payload.partial" -C "$payload" images usr/local
mv "$folder/payload.partial" "$folder/payload.tar"
