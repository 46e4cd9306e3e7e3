# yaml-language-server: $schema=./cortexgate.schema.json
# The default config. It lists nobody, so it admits no message. "cortexgate init" writes it with new keys.

# Paths are relative to this file, and ${NAME} in a value reads the environment.
# A running gateway picks up changes. Check them with: cortexgate policy validate

# The agent behind this gateway, and its address. Let only the gateway reach that address.
name: worker.aint
upstream: http://127.0.0.1:8000

# shadow stops nothing, and records the traffic for: cortexgate policy suggest
# enforce holds and rejects.
mode: enforce

# Where callers connect, and where health, metrics and the admin API are served.
listen: 127.0.0.1:8080
admin: 127.0.0.1:9901
# tls: { cert: tls.crt, key: tls.key }

# The gateway's own key, its holds and its receipts. One process at a time.
state: ./state

# sign-ahead writes a signed receipt before forwarding. durable also syncs it to disk.
audit: sign-ahead

# Who may approve holds, grant relations and revoke keys. Keep their private keys from the agent.
# Add one with: cortexgate actors add NAME.saint --operator
operators: {}

# Who may call. The messages of an actor without a relation are held for an operator.
# Add one with: cortexgate actors add NAME --relation
actors: {}

policy:
  # A request that matches no route is rejected. I-Poll's routes are built in.
  default: deny

  # Keep this. Without it, every caller would need an attester to vouch for its timing, which HTTP cannot prove.
  waive_timing: true

  # Your own actions, and the routes that carry them. An effect is allow, report, ask or deny.
  # intents:
  #   read_orders: { effect: allow }
  #   refund: { rules: [{ when: 'args.amount > 50', then: ask }] }
  #   docs: { required_posture: '#00000' } # open to unsigned requests
  # routes:
  #   - { method: GET, path: /orders/**, action: read_orders }
  #   - { method: POST, path: /refunds, action: refund, on_hold: wait }
  #   - { method: GET, path: /docs/**, action: docs }
