import { Latencies, type LatencySummary } from './latency.js';

/** A generator that is this busy, or sends this late, has measured itself. */
const LIMITED = { utilization: 0.9, lagMicroseconds: 2000 };

export interface LoadResult {
  requests: number;
  seconds: number;
  requestsPerSecond: number;
  /** From when a request was due to the end of its answer, so a stall counts against every request that it delays. */
  latency: LatencySummary;
  /** From when a request was due until the generator got to it. It is part of `latency`. */
  sendLag: LatencySummary;
  /** The figures show the generator's limit, and not that of the other end. */
  generatorLimited: boolean;
}

/** What one run saw, or several that count as one. */
export class Tally {
  readonly latency = new Latencies();
  readonly sendLag = new Latencies();
  requests = 0;
  seconds = 0;
  /** In which the generator was not waiting. */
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
      generatorLimited: busySeconds / seconds > LIMITED.utilization || sendLag.p99 > LIMITED.lagMicroseconds,
    };
  }
}
