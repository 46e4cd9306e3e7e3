import { build } from 'hdr-histogram-js';

/** In microseconds. */
export interface LatencySummary {
  count: number;
  p50: number;
  p99: number;
  p999: number;
  max: number;
}

/** Every duration that it is given, to three significant digits, in an HDR histogram. */
export class Latencies {
  private readonly nanoseconds = build({ numberOfSignificantValueDigits: 3, highestTrackableValue: 60e9 });

  static of(parts: readonly Latencies[]): Latencies {
    const whole = new Latencies();
    for (const part of parts) whole.nanoseconds.add(part.nanoseconds);
    return whole;
  }

  record(milliseconds: number): void {
    this.nanoseconds.recordValue(Math.max(0, Math.round(milliseconds * 1e6)));
  }

  summary(): LatencySummary {
    const at = (percentile: number): number => this.nanoseconds.getValueAtPercentile(percentile) / 1000;
    return { count: this.nanoseconds.totalCount, p50: at(50), p99: at(99), p999: at(99.9), max: at(100) };
  }
}
