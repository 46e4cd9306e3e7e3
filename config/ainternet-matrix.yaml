# yaml-language-server: $schema=./cortexgate.schema.json
# AInternet's permission matrix, written out as a policy. These are also the built-in floors, so this
# file is a place to start changing them. The matrix is in docs/protocols/cortex.md of
# github.com/ainternet-org/ainternet-docs. Where it gives a floor in words, the digits are cortexgate's reading.

name: worker.aint
upstream: http://127.0.0.1:8000

# Fill these with "cortexgate actors add".
operators: {}
actors: {}

policy:
  default: deny
  # '#24358' asks for timing lane 3, which an ordinary HTTP caller cannot prove.
  waive_timing: true
  intents:
    # Anyone may look a name up. That opens no route.
    ains_resolve: { required_posture: '#00000' }

    # A proven identity is enough. An actor reads only its own inbox and its own seals.
    ains_register: { required_posture: '#10000' }
    ipoll_pull: { required_posture: '#10000' }
    wayback_read: { required_posture: '#10000' }

    # Asking for consent takes a relation.
    snaft_propose: { required_posture: '#14000' }

    # A relation that covers the action, and a signed receipt before it is forwarded.
    ipoll_push: { required_posture: '#24358' }
    wayback_read_other: { required_posture: '#24358' }
    wayback_seal: { required_posture: '#24358' }

    # Work takes more: the recipient's consent for a task, and an attestation for a run.
    ipoll_push_task: { required_posture: '#24358', require_snaft: true }
    airlock_run: { required_posture: '#24358', require_airlock: true }

    # On the admin port, for operators with a bound signature.
    ains_rotate_key: { required_posture: '#24059' }
    cortex_policy_update: { required_posture: '#24059' }
    ains_admin: { required_posture: '#24059' }
