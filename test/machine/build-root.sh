#!/usr/bin/env bash
# Builds the machine's disk, kernel and initrd in the folder $1, from Debian and conda-forge. Nothing of cortexgate is in it.
set -euo pipefail
folder=$1 root=$1/root tools=$1/tools

packages=(
  linux-image-cloud-amd64 systemd-sysv udev kmod dbus qemu-guest-agent procps curl openssl busybox-static libatomic1
  containerd runc containernetworking-plugins iptables nftables conntrack iproute2 docker.io apparmor
)

[ -x "$tools/bin/kubelet" ] || micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge \
  kubernetes-{server,node,client}=1.34 kubernetes-helm etcd coredns docker-compose

rm -rf "$root"
debootstrap --variant=minbase --include="$(IFS=,; echo "${packages[*]}")" bookworm "$root" >"$folder/debootstrap.log"
rm -rf "$root"/var/cache/apt/archives/*.deb

for program in etcd kube-{apiserver,controller-manager,scheduler,proxy} kubelet kubectl helm coredns; do
  cp -L "$tools/bin/$program" "$root/usr/local/bin/"
done
install -D "$(find "$tools" -type f -name docker-compose | head -1)" "$root/usr/local/lib/docker/cli-plugins/docker-compose"
cp -L "$(type -P node)" "$root/usr/local/bin/node"
mkdir -p "$root/usr/local/lib/node_modules"
cp -rL "$(dirname "$(readlink -f "$(type -P npm)")")/.." "$root/usr/local/lib/node_modules/npm"
ln -s ../lib/node_modules/npm/bin/npm-cli.js "$root/usr/local/bin/npm"

echo machine >"$root/etc/hostname"
echo '127.0.0.1 localhost machine' >"$root/etc/hosts"
: >"$root/etc/resolv.conf"
echo '/dev/vda / ext4 defaults 0 0' >"$root/etc/fstab"
# A scenario starts Docker when it needs it, because its firewall rules would cut the pods off.
rm -f "$root"/etc/systemd/system/*.wants/{docker.*,*.timer,nftables.service}

cp "$root"/boot/vmlinuz-* "$folder/kernel"
cp "$root"/boot/initrd.img-* "$folder/initrd"
mkfs.ext4 -q -F -d "$root" "$folder/disk.partial" 16G
mv "$folder/disk.partial" "$folder/disk"
