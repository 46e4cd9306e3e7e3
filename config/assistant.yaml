# yaml-language-server: $schema=./cortexgate.schema.json
# An assistant that may book meetings by itself, but never pays without a person. See docs/owners.md.
#
# It lists no key. Make three with "cortexgate keygen NAME", paste each public key below, and uncomment those lines.

# The service behind this gateway: calendar, mail and payments.
name: office.aint
upstream: http://127.0.0.1:8000

# operators:
#   root.saint:
#     public_key: "PUBLIC_KEY"

# The person who answers for the assistant. At 65, scheduling (60) is unlocked and drafting (80) is not.
# owners:
#   ops.aint:
#     public_key: "PUBLIC_KEY"
#     sync_score: 65
#     # notify: { url: "${SLACK_WEBHOOK_URL}", format: slack }

# The relation lets the assistant ask for each action. The action's class decides whether a person must agree.
# actors:
#   assistant.aint:
#     public_key: "PUBLIC_KEY"
#     owner: ops.aint
#     relation: { intents: [read_team, book_meeting, draft_email, send_email, pay_invoice] }

policy:
  # An ordinary HTTP caller proves no timing lane, which the default floor asks for.
  waive_timing: true

  intents:
    # These two go through, and show in the owner's feed.
    read_team: { class: read_team }
    book_meeting: { class: schedule_internal, context: work, rate_limit: 100/hour }
    # Waits until the score reaches 80, or the owner overrides it.
    draft_email: { class: draft_external }
    # Waits at any score, unless the owner overrides it.
    send_email: { class: send_external }
    # Always waits, and needs a bound signature. No setting loosens it.
    pay_invoice: { class: financial }

  routes:
    - { method: GET, path: /team/**, action: read_team }
    - { method: POST, path: /calendar/events, action: book_meeting }
    - { method: POST, path: /mail/drafts, action: draft_email }
    - { method: POST, path: /mail/send, action: send_email }
    - { method: POST, path: /payments, action: pay_invoice }
