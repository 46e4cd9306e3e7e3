import { build } from 'hdr-histogram-js';

/** In microseconds. */
export interface LatencySummary {
  count: number;
  p50: number;
  p99: number;
  p999: number;
  max: number;
}

/** An HDR histogram of durations, accurate to three significant digits. */
export class Latencies {
  private readonly nanoseconds = build({ numberOfSignificantValueDigits: 3, highestTrackableValue: 60e9 });

  static merge(parts: readonly Latencies[]): Latencies {
    const merged = new Latencies();
    for (const part of parts) merged.nanoseconds.add(part.nanoseconds);
    return merged;
  }

  record(milliseconds: number): void {
    this.nanoseconds.recordValue(Math.max(0, Math.round(milliseconds * 1e6)));
  }

  summary(): LatencySummary {
    const at = (percentile: number): number => this.nanoseconds.getValueAtPercentile(percentile) / 1000;
    return { count: this.nanoseconds.totalCount, p50: at(50), p99: at(99), p999: at(99.9), max: at(100) };
  }
}
