# These rules expect the scrape job to be called cortexgate.
groups:
  - name: cortexgate
    rules:
      - alert: CortexgateDown
        expr: up{job="cortexgate"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The gateway does not answer scrapes.
          description: While it is down, no caller reaches the agent.

      - alert: CortexgateCannotWriteReceipts
        expr: increase(cortexgate_receipt_failures_total[5m]) > 0
        labels: { severity: critical }
        annotations:
          summary: Receipts cannot be written.
          description: Requests get 503 meanwhile. Check the disk of the state folder, or the database.

      - alert: CortexgateUnavailable
        expr: sum by (job, instance) (rate(cortexgate_decisions_total{code="unavailable"}[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: The gateway keeps answering 503.
          description: It cannot decide or record requests. Its log gives the cause.

      - alert: CortexgateAgentReachableDirectly
        expr: cortexgate_agent_reachable_directly == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The agent answers on its pod's address.
          description: Unless a NetworkPolicy forbids it, callers can go round the gateway. Bind the agent to 127.0.0.1, or capture by redirect.

      - alert: CortexgateIdentityNotRenewed
        expr: cortexgate_identity_renewal_failing == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The pod cannot renew its identity.
          description: It gets no revocations, and its calls are refused once its document ends. Check the injector.

      - alert: CortexgateConfigRefused
        expr: cortexgate_config_valid == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The config file is broken.
          description: The last good one is in force, and a restart would fail. The log gives the line.

      - alert: CortexgateAgentFailing
        expr: sum by (job, instance) (rate(cortexgate_upstream_errors_total[5m])) / sum by (job, instance) (rate(cortexgate_decisions_total{decision="admit"}[5m])) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The agent does not answer over 5% of admitted requests.
          description: It is unreachable or too slow.

      - alert: CortexgateBadProofs
        expr: sum by (job, instance) (rate(cortexgate_decisions_total{code=~"bad_proof|replayed_proof|stale_proof"}[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than one proof a second is forged, replayed or stale.
          description: Someone is probing the gateway, or a caller has a wrong key or clock.

      - alert: CortexgateHoldsRefused
        expr: sum by (job, instance) (rate(cortexgate_decisions_total{code="too_many_holds"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A queue of holds is full.
          description: Requests that would be held get 429. Decide the pending holds, or raise the limits.

      - alert: CortexgateSlowDecisions
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(cortexgate_decision_duration_seconds_bucket[5m]))) > 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: One decision in a hundred takes over 50 ms.
          description: Check the CPU limit of the gateway, and its store.
