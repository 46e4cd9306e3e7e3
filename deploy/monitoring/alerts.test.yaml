# promtool test rules deploy/monitoring/alerts.test.yaml
# In each case the instance "ill" must raise the alert, and the instance "well" must not.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - series: 'up{job="cortexgate",instance="ill"}'
        values: 0x30
      - series: 'up{job="cortexgate",instance="well"}'
        values: 1x30
    alert_rule_test:
      - { alertname: CortexgateDown, eval_time: 1m, exp_alerts: [] }
      - alertname: CortexgateDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, job: cortexgate, instance: ill }
            exp_annotations:
              summary: The gateway does not answer scrapes.
              description: While it is down, no caller reaches the agent.

  - interval: 1m
    input_series:
      - series: 'cortexgate_receipt_failures_total{job="cortexgate",instance="ill"}'
        values: 0+1x30
      - series: 'cortexgate_receipt_failures_total{job="cortexgate",instance="well"}'
        values: 3x30
    alert_rule_test:
      - alertname: CortexgateCannotWriteReceipts
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, job: cortexgate, instance: ill }
            exp_annotations:
              summary: Receipts cannot be written.
              description: Requests get 503 meanwhile. Check the disk of the state folder, or the database.

  - interval: 1m
    input_series:
      - series: 'cortexgate_decisions_total{code="unavailable",job="cortexgate",instance="ill"}'
        values: 0+5x30
      - series: 'cortexgate_decisions_total{code="unsigned",job="cortexgate",instance="well"}'
        values: 0+5x30
    alert_rule_test:
      - { alertname: CortexgateUnavailable, eval_time: 1m, exp_alerts: [] }
      - alertname: CortexgateUnavailable
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, job: cortexgate, instance: ill }
            exp_annotations:
              summary: The gateway keeps answering 503.
              description: It cannot decide or record requests. Its log gives the cause.

  - interval: 1m
    input_series:
      - series: 'cortexgate_agent_reachable_directly{job="cortexgate",instance="ill"}'
        values: 1x30
      - series: 'cortexgate_agent_reachable_directly{job="cortexgate",instance="well"}'
        values: 0x30
    alert_rule_test:
      - { alertname: CortexgateAgentReachableDirectly, eval_time: 1m, exp_alerts: [] }
      - alertname: CortexgateAgentReachableDirectly
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, job: cortexgate, instance: ill }
            exp_annotations:
              summary: The agent answers on its pod's address.
              description: Unless a NetworkPolicy forbids it, callers can go round the gateway. Bind the agent to 127.0.0.1, or capture by redirect.

  - interval: 1m
    input_series:
      - series: 'cortexgate_identity_renewal_failing{job="cortexgate",instance="ill"}'
        values: 1x30
      - series: 'cortexgate_identity_renewal_failing{job="cortexgate",instance="well"}'
        values: 0x30
    alert_rule_test:
      - { alertname: CortexgateIdentityNotRenewed, eval_time: 1m, exp_alerts: [] }
      - alertname: CortexgateIdentityNotRenewed
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, job: cortexgate, instance: ill }
            exp_annotations:
              summary: The pod cannot renew its identity.
              description: It gets no revocations, and its calls are refused once its document ends. Check the injector.

  - interval: 1m
    input_series:
      - series: 'cortexgate_config_valid{job="cortexgate",instance="ill"}'
        values: 0x30
      - series: 'cortexgate_config_valid{job="cortexgate",instance="well"}'
        values: 1x30
    alert_rule_test:
      - { alertname: CortexgateConfigRefused, eval_time: 1m, exp_alerts: [] }
      - alertname: CortexgateConfigRefused
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, job: cortexgate, instance: ill }
            exp_annotations:
              summary: The config file is broken.
              description: The last good one is in force, and a restart would fail. The log gives the line.

  - interval: 1m
    input_series:
      - series: 'cortexgate_upstream_errors_total{job="cortexgate",instance="ill"}'
        values: 0+10x30
      - series: 'cortexgate_decisions_total{decision="admit",job="cortexgate",instance="ill"}'
        values: 0+100x30
      - series: 'cortexgate_upstream_errors_total{job="cortexgate",instance="well"}'
        values: 0+1x30
      - series: 'cortexgate_decisions_total{decision="admit",job="cortexgate",instance="well"}'
        values: 0+100x30
    alert_rule_test:
      - { alertname: CortexgateAgentFailing, eval_time: 1m, exp_alerts: [] }
      - alertname: CortexgateAgentFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, job: cortexgate, instance: ill }
            exp_annotations:
              summary: The agent does not answer over 5% of admitted requests.
              description: It is unreachable or too slow.

  - interval: 1m
    input_series:
      - series: 'cortexgate_decisions_total{code="bad_proof",job="cortexgate",instance="ill"}'
        values: 0+120x30
      - series: 'cortexgate_decisions_total{code="bad_proof",job="cortexgate",instance="well"}'
        values: 0+6x30
    alert_rule_test:
      - { alertname: CortexgateBadProofs, eval_time: 1m, exp_alerts: [] }
      - alertname: CortexgateBadProofs
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, job: cortexgate, instance: ill }
            exp_annotations:
              summary: More than one proof a second is forged, replayed or stale.
              description: Someone is probing the gateway, or a caller has a wrong key or clock.

  - interval: 1m
    input_series:
      - series: 'cortexgate_decisions_total{code="too_many_holds",job="cortexgate",instance="ill"}'
        values: 0+2x30
      - series: 'cortexgate_decisions_total{code="too_many_holds",job="cortexgate",instance="well"}'
        values: 2x30
    alert_rule_test:
      - { alertname: CortexgateHoldsRefused, eval_time: 1m, exp_alerts: [] }
      - alertname: CortexgateHoldsRefused
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, job: cortexgate, instance: ill }
            exp_annotations:
              summary: A queue of holds is full.
              description: Requests that would be held get 429. Decide the pending holds, or raise the limits.

  - interval: 1m
    input_series:
      - series: 'cortexgate_decision_duration_seconds_bucket{le="0.05",job="cortexgate",instance="ill"}'
        values: 0+50x30
      - series: 'cortexgate_decision_duration_seconds_bucket{le="0.25",job="cortexgate",instance="ill"}'
        values: 0+100x30
      - series: 'cortexgate_decision_duration_seconds_bucket{le="+Inf",job="cortexgate",instance="ill"}'
        values: 0+100x30
      - series: 'cortexgate_decision_duration_seconds_bucket{le="0.05",job="cortexgate",instance="well"}'
        values: 0+100x30
      - series: 'cortexgate_decision_duration_seconds_bucket{le="0.25",job="cortexgate",instance="well"}'
        values: 0+100x30
      - series: 'cortexgate_decision_duration_seconds_bucket{le="+Inf",job="cortexgate",instance="well"}'
        values: 0+100x30
    alert_rule_test:
      - { alertname: CortexgateSlowDecisions, eval_time: 1m, exp_alerts: [] }
      - alertname: CortexgateSlowDecisions
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, job: cortexgate, instance: ill }
            exp_annotations:
              summary: One decision in a hundred takes over 50 ms.
              description: Check the CPU limit of the gateway, and its store.
