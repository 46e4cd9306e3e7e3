#!/bin/sh
# Sends one message with a bound RFC 9421 signature, using only curl and OpenSSL 3. First make and add a key:
#   openssl genpkey -algorithm ed25519 -out caller.pem
#   openssl pkey -in caller.pem -pubout -out caller.pub
#   cortexgate actors add caller.aint --public-key caller.pub --relation
# Arguments: the private key's file, and the URL of a gateway named worker.aint.
set -eu
body='{"from_agent":"caller.aint","to_agent":"worker.aint","content":"hello"}'
digest="sha-256=:$(printf %s "$body" | openssl dgst -sha256 -binary | openssl base64 -A):"
input='("@method" "@path" "content-digest");keyid="caller.aint";tag="worker.aint"'
input="$input;created=$(date +%s);nonce=\"$(openssl rand -hex 16)\""

# OpenSSL reads what it signs with Ed25519 only from a file.
base=$(mktemp)
trap 'rm "$base"' EXIT
printf '"@method": POST\n"@path": /api/ipoll/push\n"content-digest": %s\n"@signature-params": %s' \
  "$digest" "$input" >"$base"
signature=$(openssl pkeyutl -sign -rawin -inkey "$1" -in "$base" | openssl base64 -A)

curl -si "$2/api/ipoll/push" --data-binary "$body" -H 'Content-Type: application/json' \
  -H "Content-Digest: $digest" -H "Signature-Input: sig1=$input" -H "Signature: sig1=:$signature:"
