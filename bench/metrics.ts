// Reads decision latency and cache hits from a gateway's /metrics page.
const DURATION = 'cortexgate_decision_duration_seconds';
const BUCKET = new RegExp(`^${DURATION}_bucket\\{le="(.+)"\\} (\\S+)$`, 'gm');

/** The counters of one scrape, or their increase over some period. */
export class DecisionMetrics {
  count = 0;
  cacheHits = 0;
  private seconds = 0;
  /** Maps each bucket's upper bound, in rising order, to the number of decisions that took at most that long. */
  private readonly buckets = new Map<number, number>();

  static parse(page: string): DecisionMetrics {
    const lines = page.split('\n');
    const valueOf = (series: string): number =>
      Number(lines.find((line) => line.startsWith(`${series} `))?.slice(series.length));
    const metrics = new DecisionMetrics();
    metrics.count = valueOf(`${DURATION}_count`);
    metrics.seconds = valueOf(`${DURATION}_sum`);
    metrics.cacheHits = valueOf('cortexgate_decision_cache_requests_total{result="hit"}');
    for (const [, bound, count] of page.matchAll(BUCKET)) {
      metrics.buckets.set(bound === '+Inf' ? Infinity : Number(bound), Number(count));
    }
    return metrics;
  }

  addIncrease(before: DecisionMetrics, after: DecisionMetrics): void {
    this.count += after.count - before.count;
    this.seconds += after.seconds - before.seconds;
    this.cacheHits += after.cacheHits - before.cacheHits;
    for (const [bound, count] of after.buckets) {
      this.buckets.set(bound, (this.buckets.get(bound) ?? 0) + count - (before.buckets.get(bound) ?? 0));
    }
  }

  meanMicroseconds(): number {
    return (this.seconds / this.count) * 1e6;
  }

  /** Estimates a quantile by linear interpolation within its bucket, as Prometheus's `histogram_quantile` does. */
  quantileMicroseconds(quantile: number): number {
    const rank = quantile * this.count;
    let lower = { bound: 0, count: 0 };
    for (const [bound, count] of this.buckets) {
      if (bound === Infinity) return lower.bound * 1e6;
      if (count >= rank) {
        return (lower.bound + ((bound - lower.bound) * (rank - lower.count)) / (count - lower.count)) * 1e6;
      }
      lower = { bound, count };
    }
    return NaN;
  }
}
