#!/usr/bin/env bash
# Fills the folder $1 with this machine's node, npm, nft and a shell: a base image that needs no registry.
set -euo pipefail
root=$1
mkdir -p "$root"/{usr/bin,bin,etc,proc,dev,tmp,root,usr/lib/node_modules}
for name in node nft sh env mkdir chown rm; do
  program=$(type -P "$name")
  cp -L "$program" "$root/usr/bin/$name"
  ldd "$program" | grep -o '/[^ ]*' | xargs cp -L --parents -t "$root"
done
ln -s /usr/bin/sh "$root/bin/sh"
cp -rL "$(dirname "$(readlink -f "$(type -P npm)")")/.." "$root/usr/lib/node_modules/npm"
ln -s /usr/lib/node_modules/npm/bin/npm-cli.js "$root/usr/bin/npm"
# What the prebuilt addons link against, which any Linux distribution has.
for addon in node_modules/@libsql/*-gnu/index.node "node_modules/sodium-native/prebuilds/linux-$(node -p process.arch)"/*.node; do
  ldd "$addon" | grep -o '/[^ ]* (' | tr -d ' (' | xargs cp -L --parents -t "$root"
done
