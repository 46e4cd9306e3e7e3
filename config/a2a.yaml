# yaml-language-server: $schema=./cortexgate.schema.json
# In front of an A2A agent. It lists nobody. "cortexgate init --protocol a2a" writes it with new keys.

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
# Add one with: cortexgate actors add NAME --intents a2a_use,a2a_send,a2a_cancel
actors: {}

policy:
  # A request that matches no route is rejected. I-Poll's routes are built in.
  default: deny

  # Keep this. Without it, every caller would need an attester to vouch for its timing, which HTTP cannot prove.
  waive_timing: true

  # Each has the default floor, so a caller needs a relation that covers it. The agent card is open.
  intents:
    a2a_use: { on_shortfall: reject }
    # A send causes work. Like an I-Poll TASK, it waits for a SNAFT channel or an operator.
    a2a_send: { require_snaft: true }
    a2a_cancel: {}
    # This makes the agent call an address that the caller chose. Grant it sparingly.
    a2a_push: {}

  routes:
    # Where the agent serves JSON-RPC, REST or both. If it has two such paths, give each a route.
    - path: /
      protocol: a2a
      # For what does no work: reading tasks, and subscribing to them.
      action: a2a_use
      # A task belongs to the actor that made it.
      own_tasks: true
      # Python's client gives up after 5 s, so it must be told of a hold before that.
      hold_wait: 4s
      # The names of A2A 1.0 stand for the 0.3 and REST forms too.
      calls:
        SendMessage: a2a_send
        SendStreamingMessage: a2a_send
        CancelTask: a2a_cancel
        CreateTaskPushNotificationConfig: a2a_push
        DeleteTaskPushNotificationConfig: a2a_push
        GetTaskPushNotificationConfig: a2a_push
        ListTaskPushNotificationConfigs: a2a_push
