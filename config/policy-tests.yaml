# Cases for the default policy. Run them with: cortexgate policy test config/policy-tests.yaml
# To test your own config, copy this file beside it, or add --config FILE.
#
# A case has a name, and:
#   actor     Who signs. Without it the request is unsigned.
#   proof     rfc9421 (unbound, the default), bound, jis, ainternet or bearer.
#   request   A path, with any of method, headers, body or args, and service. A body makes POST the default.
#             Or a call, such as tools/call:refund, with its args. It needs a path only if several routes have it.
#   at        When it is decided. The default is now.
#   expect    admit, hold or reject. Or a decision, with any of code, action, posture, needs, tier and rule (or none).
#   evidence  What the actor has beyond the config:
#     relation               true, or any of intents, expired: true and signed_by (operator, both, or a list of the two).
#     channel                true for an open channel with execute:task, or its scopes.
#     challenge              true if the nonce is the gateway's.
#     lane, airlock          1 to 5, and true. Each counts only if the config has an attester for it.
#     budget_used            How much of the request's budget is used already.
#     sync_score, overrides  The owner's score, and a list of {class, context, tier, by}.
# Cases run as in mode: enforce, and stop at the decision.
config: cortexgate.yaml

# The default config lists nobody, so the cases take this name to be in the directory.
known: [planner.aint]

cases:
  - name: an unsigned message is rejected
    request: &message
      path: /api/ipoll/push
      body: { to_agent: worker.aint, content: hello }
    expect: { decision: reject, code: unsigned }

  - name: anyone may read the status
    request: { path: /api/ipoll/status }
    expect: { decision: admit, posture: '#00000' }

  - name: an unknown name is rejected
    actor: nobody.aint
    request: *message
    expect: { decision: reject, code: bad_proof }

  - name: a message without a relation is held
    actor: planner.aint
    request: *message
    expect: { decision: hold, posture: '#11051', needs: [relation] }

  - name: a challenge earns C2, which is not enough
    actor: planner.aint
    evidence: { challenge: true }
    request: *message
    expect: { decision: hold, posture: '#12051' }

  - name: a relation admits a message
    actor: planner.aint
    proof: jis
    evidence: { relation: true }
    request: *message
    expect: { decision: admit, action: ipoll_push, posture: '#14058' }

  - name: both ends and a bound signature earn C5 and M9
    actor: planner.aint
    proof: bound
    evidence: { relation: { signed_by: both } }
    request: *message
    expect: { decision: admit, posture: '#15059' }

  - name: an expired relation admits nothing
    actor: planner.aint
    evidence: { relation: { expired: true } }
    request: *message
    expect: { decision: hold, posture: '#11056' }

  - name: a task waits for consent
    actor: planner.aint
    evidence: { relation: true }
    request: &task
      path: /api/ipoll/push
      body: { to_agent: worker.aint, poll_type: TASK, content: build it }
    expect: { decision: hold, action: ipoll_push_task, needs: [snaft] }

  - name: a channel admits a task
    actor: planner.aint
    evidence: { relation: true, channel: true }
    request: *task
    expect: admit

  - name: a channel for something else does not
    actor: planner.aint
    evidence: { relation: true, channel: ['read:status'] }
    request: *task
    expect: { decision: hold, needs: [snaft] }

  - name: a payment waits for a person
    actor: planner.aint
    proof: bound
    evidence: { relation: true }
    request:
      path: /api/ipoll/push
      body: { to_agent: worker.aint, content: pay, metadata: { action_class: financial } }
    expect: { decision: hold, needs: [approval], tier: ask_first }

  - name: nobody sends under another name
    actor: planner.aint
    evidence: { relation: true }
    request:
      path: /api/ipoll/push
      body: { from_agent: root.saint, to_agent: worker.aint }
    expect: { decision: reject, code: sender_mismatch }

  - name: a message for another agent is rejected
    actor: planner.aint
    evidence: { relation: true }
    request:
      path: /api/ipoll/push
      body: { to_agent: other.aint }
    expect: { decision: reject, code: wrong_recipient }

  - name: an actor reads its own inbox
    actor: planner.aint
    request: { path: /api/ipoll/pull/planner.aint }
    expect: admit

  - name: and no other inbox
    actor: planner.aint
    request: { path: /api/ipoll/pull/worker.aint }
    expect: { decision: reject, code: not_yours }

  - name: two agents cannot open more than messages to each other
    actor: planner.aint
    evidence: { relation: { intents: '*', signed_by: both } }
    request: { method: POST, path: /api/wayback/seal }
    expect: { decision: hold, posture: '#15053', needs: [relation] }

  - name: Airlock is shut while there is no attester
    actor: planner.aint
    evidence: { relation: { intents: '*' }, airlock: true }
    request: { path: /api/airlock/run, body: { run: tests } }
    expect: { decision: reject, code: below_floor }

  - name: a path without a route is rejected
    actor: planner.aint
    evidence: { relation: { intents: '*' } }
    request: { path: /internal/debug }
    expect: { decision: reject, code: no_route }
