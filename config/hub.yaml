# yaml-language-server: $schema=./cortexgate.schema.json
# In front of an AInternet hub, which keeps the inboxes of many agents.

name: hub.aint
upstream: http://127.0.0.1:8000

# To take calls from other machines, listen on 0.0.0.0 and turn on TLS.
listen: 127.0.0.1:8080
# tls: { cert: tls.crt, key: tls.key }
admin: 127.0.0.1:9901

# A message may be for any agent, and not only for hub.aint.
also_serves: ['*']

# The hub checks signatures too, so it gets the callers' proof headers.
forward_proof: true

# Fill these with "cortexgate actors add".
operators: {}
actors: {}

policy:
  default: deny
  # '#24358' asks for timing lane 3, which an ordinary HTTP caller cannot prove.
  waive_timing: true
  intents:
    # The hub has the registry, so it answers these in the gateway's place.
    ains_resolve: { forward: true }
    ains_register: { forward: true }

    # A held message would reach the hub with a proof that has gone stale, so none is held.
    ipoll_push: { on_shortfall: reject }
    ipoll_push_task: { on_shortfall: reject }
