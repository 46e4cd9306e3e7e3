import { Latencies, type LatencySummary } from './latency.js';

/** Above either threshold, the generator is the bottleneck and not the server. */
const THRESHOLDS = { utilization: 0.9, lagMicroseconds: 2000 };

export interface LoadResult {
  requests: number;
  seconds: number;
  requestsPerSecond: number;
  /** From when a request was due to the end of its response, so a stall counts against every request that it delays. */
  latency: LatencySummary;
  /** From when a request was due until the generator sent it. It is part of `latency`. */
  sendLag: LatencySummary;
  /** True when the figures show the generator's limit, and not the server's. */
  generatorLimited: boolean;
}

export class Tally {
  readonly latency = new Latencies();
  readonly sendLag = new Latencies();
  requests = 0;
  seconds = 0;
  /** The time for which the generator's event loop was not idle. */
  busySeconds = 0;

  result(): LoadResult {
    const { requests, seconds, busySeconds } = this;
    const sendLag = this.sendLag.summary();
    return {
      requests,
      seconds,
      requestsPerSecond: requests / seconds,
      latency: this.latency.summary(),
      sendLag,
      generatorLimited: busySeconds / seconds > THRESHOLDS.utilization || sendLag.p99 > THRESHOLDS.lagMicroseconds,
    };
  }
}
