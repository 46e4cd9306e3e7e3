# yaml-language-server: $schema=./cortexgate.schema.json
# In front of an MCP server. It lists nobody. "cortexgate init --protocol mcp" writes it with new keys.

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
# Add one with: cortexgate actors add NAME --intents mcp_use,use_tools,read_docs,pay
actors: {}

policy:
  # A request that matches no route is rejected. I-Poll's routes are built in.
  default: deny

  # Keep this. Without it, every caller would need an attester to vouch for its timing, which HTTP cannot prove.
  waive_timing: true

  # Each has the default floor, so a caller needs a relation that covers it.
  intents:
    # A session needs many of these, so approving one would not help.
    mcp_use: { on_shortfall: reject }
    # Each call waits for approval.
    use_tools: { effect: ask }
    read_docs: {}
    # Each call of the financial class waits for a person.
    pay: { class: financial }

  routes:
    - path: /mcp
      protocol: mcp
      # For what does no work: initialize, lists, ping, notifications and event streams.
      action: mcp_use
      # Lists leave out what the caller would be refused.
      filter_lists: true
      # A tool that appears or changes is withheld until an operator accepts it. See: cortexgate tools list
      pin_tools: true
      # A task belongs to the actor that made it.
      own_tasks: true
      # An exact name beats *. Put your server's tools here, and check them with: cortexgate policy validate --live
      calls:
        'tools/call:get_order': read_docs
        'tools/call:refund': pay
        'tools/call:*': use_tools
        'tasks/*': mcp_use
        'resources/read:*': read_docs
        'resources/subscribe:*': read_docs
        'prompts/get:*': read_docs
