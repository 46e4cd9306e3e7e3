import { type Channel, channel } from 'node:diagnostics_channel';

interface Sample {
  metricName: string;
  labels: { le?: number | '+Inf' };
  value: number;
}

/**
 * A histogram without labels, for a prom-client registry. The library's own turns a bucket's bound into text for each
 * observation, which costs a request a hundredth of its time.
 *
 * Each duration also goes to the diagnostics channel of the metric's name, for whoever wants more than buckets.
 */
export class Durations {
  private readonly counts: Float64Array;
  private readonly channel: Channel;
  private sum = 0;

  constructor(
    readonly name: string,
    private readonly help: string,
    /** In seconds, rising. */
    private readonly bounds: readonly number[],
  ) {
    this.counts = new Float64Array(bounds.length + 1);
    this.channel = channel(name);
  }

  observe(seconds: number): void {
    let bucket = 0;
    while (seconds > (this.bounds[bucket] ?? Infinity)) bucket += 1;
    this.counts[bucket] = (this.counts[bucket] ?? 0) + 1;
    this.sum += seconds;
    if (this.channel.hasSubscribers) this.channel.publish(seconds);
  }

  /** What the registry asks of a metric. */
  get(): { name: string; help: string; type: 'histogram'; values: Sample[] } {
    const { name, help, bounds } = this;
    let count = 0;
    const buckets = Array.from(this.counts, (inBucket, index): Sample => ({
      metricName: `${name}_bucket`,
      labels: { le: bounds[index] ?? '+Inf' },
      value: (count += inBucket),
    }));
    const totals = [
      { metricName: `${name}_sum`, labels: {}, value: this.sum },
      { metricName: `${name}_count`, labels: {}, value: count },
    ];
    return { name, help, type: 'histogram', values: [...buckets, ...totals] };
  }
}
