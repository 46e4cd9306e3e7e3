import { collectDefaultMetrics, Counter, Gauge, type Metric, Registry } from 'prom-client';
import { Durations } from './durations.js';

const DECISION_BUCKETS = [25e-6, 50e-6, 75e-6, 100e-6, 150e-6, 250e-6, 500e-6, 1e-3, 2.5e-3, 5e-3, 0.01, 0.05, 0.25, 1];
const UPSTREAM_BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 300];

/** Every label takes its values from the code or the config, never from a caller. */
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

  /** Node's own: memory, CPU, descriptors and event-loop lag. They start timers that last as long as the process. */
  addProcessMetrics(): void {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  /** A gauge that is read at each scrape. A reading that fails is NaN, and does not fail the scrape. */
  observe(name: string, help: string, read: () => number | Promise<number>): void {
    new Gauge({
      ...this.named(name, help),
      async collect(): Promise<void> {
        this.set(
          await Promise.resolve()
            .then(read)
            .catch(() => NaN),
        );
      },
    });
  }

  counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ ...this.named(name, help), labelNames });
  }

  gauge<Label extends string>(name: string, help: string, labelNames: Label[] = []): Gauge<Label> {
    return new Gauge({ ...this.named(name, help), labelNames });
  }

  private histogram(name: string, help: string, buckets: number[]): Durations {
    const histogram = new Durations(this.named(name, help).name, help, buckets);
    this.registry.registerMetric(histogram as unknown as Metric);
    return histogram;
  }

  private named(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: `cortexgate_${name}`, help, registers: [this.registry] };
  }
}
