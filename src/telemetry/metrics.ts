import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

const DECISION_BUCKETS = [25e-6, 50e-6, 75e-6, 100e-6, 150e-6, 250e-6, 500e-6, 1e-3, 2.5e-3, 5e-3, 0.01, 0.05, 0.25, 1];
const UPSTREAM_BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 300];

/** Label values come from the code or the config, never from a caller, so the number of series is bounded. */
export class Metrics {
  readonly registry = new Registry();

  readonly decisions = this.counter('decisions_total', 'Requests on the proxy port, by decision.', [
    'decision',
    'action',
    'code',
  ]);
  readonly decisionDuration = this.histogram('decision_duration_seconds', 'From proof to verdict.', DECISION_BUCKETS);
  readonly decisionCache = this.counter('decision_cache_requests_total', 'Look-ups in the decision cache.', ['result']);
  readonly upstreamDuration = this.histogram(
    'upstream_duration_seconds',
    "Until the first byte of the agent's answer.",
    UPSTREAM_BUCKETS,
  );
  readonly upstreamErrors = this.counter('upstream_errors_total', 'Admitted requests that the agent did not answer.', [
    'code',
  ]);
  readonly holdSteps = this.counter('hold_steps_total', 'Steps that holds have taken.', ['step']);
  readonly notifications = this.counter('notifications_total', 'Attempts to notify an owner or an operator.', [
    'result',
  ]);
  readonly receiptFailures = this.counter(
    'receipt_failures_total',
    'Batches of proofs and receipts that could not be written.',
    [],
  );
  readonly configReloads = this.counter('config_reloads_total', 'Changes of the config file.', ['result']);
  readonly configValid = this.gauge('config_valid', '0 while the config file is broken and an older one is in force.');
  readonly verifier = this.gauge('verifier_info', 'The Ed25519 implementation in use; noble is the slow fallback.', [
    'implementation',
  ]);

  constructor() {
    for (const result of ['hit', 'miss']) this.decisionCache.inc({ result }, 0);
  }

  /** Adds Node's memory, CPU, descriptor and event-loop metrics. Their timers run until the process exits. */
  addProcessMetrics(): void {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  /** Adds a gauge that calls `read` at each scrape. If `read` fails, the value is NaN and the scrape still succeeds. */
  addGauge(name: string, help: string, read: () => number | Promise<number>): void {
    new Gauge({
      ...this.optionsFor(name, help),
      async collect(): Promise<void> {
        try {
          this.set(await read());
        } catch {
          this.set(NaN);
        }
      },
    });
  }

  counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ ...this.optionsFor(name, help), labelNames });
  }

  gauge<Label extends string>(name: string, help: string, labelNames: Label[] = []): Gauge<Label> {
    return new Gauge({ ...this.optionsFor(name, help), labelNames });
  }

  private histogram(name: string, help: string, buckets: number[]): Histogram {
    return new Histogram({ ...this.optionsFor(name, help), buckets });
  }

  private optionsFor(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: `cortexgate_${name}`, help, registers: [this.registry] };
  }
}
