import { Pool } from 'undici';
import { InputError } from '../core/input-error.js';
import { Latencies, type LatencySummary } from './latency.js';
import { atFixedRate, atSaturation, type Fire } from './pacing.js';
import { send } from './send.js';
import type { Expected, Workload } from './workload.js';

const ANSWER_TIMEOUT_MILLISECONDS = 10_000;
const MOST_KINDS_OF_SURPRISE = 16;
/** A generator that is this busy, or sends this late, has measured itself. Timers alone are about 1 ms late. */
const LIMITED = { utilization: 0.9, lagMicroseconds: 5000 };

export interface Load {
  /** An origin, such as `http://127.0.0.1:8080`. */
  url: string;
  workload: Workload;
  expected: Expected;
  /** Requests a second, or as many as the other end will answer. */
  rate: number | 'saturation';
  /** The run is shorter where the workload runs out first. */
  seconds: number;
  connections: number;
}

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

/** Some answers were not the expected one, so the run has no figures. */
export class UnexpectedAnswers extends InputError {
  constructor(
    readonly counts: ReadonlyMap<string, number>,
    { status, decision, code }: Expected,
  ) {
    const got = [...counts].map(([surprise, count]) => `${count} × ${surprise}`).join('; ');
    super(`every answer should be ${[status, decision, code].filter(Boolean).join(' ')}, but there were ${got}`);
  }
}

function requireRunnable({ workload, rate, seconds, connections }: Load): void {
  const positive = [seconds, connections, workload.requests.length, rate === 'saturation' ? 1 : rate];
  if (!positive.every((amount) => amount > 0 && Number.isFinite(amount))) {
    throw new InputError('a load needs a rate, a duration, connections and requests, all above zero');
  }
  if (Date.now() + seconds * 1000 > workload.freshUntil) {
    throw new InputError('the proofs would go stale before the run ends: make it shorter');
  }
}

/** Puts one load on one address. Throws `UnexpectedAnswers` unless every answer is the expected one. */
export async function runLoad(load: Load): Promise<LoadResult> {
  requireRunnable(load);
  const { url, workload, expected, rate, seconds, connections } = load;
  const timeouts = { headersTimeout: ANSWER_TIMEOUT_MILLISECONDS, bodyTimeout: ANSWER_TIMEOUT_MILLISECONDS };
  const pool = new Pool(url, { connections, ...timeouts });
  const [latencies, lags] = [new Latencies(), new Latencies()];
  const surprises = new Map<string, number>();
  const fire: Fire = (request, due) =>
    new Promise((resolve) => {
      lags.record(performance.now() - due);
      send(pool, request, expected, (surprise) => {
        latencies.record(performance.now() - due);
        if (surprise !== undefined) {
          const kind = surprises.has(surprise) || surprises.size < MOST_KINDS_OF_SURPRISE ? surprise : 'others';
          surprises.set(kind, (surprises.get(kind) ?? 0) + 1);
        }
        resolve();
      });
    });

  // An address that has stopped answering would otherwise cost a timeout for every request in the queue.
  const cutOff = setTimeout(
    () => void pool.destroy(new Error('the run was over')),
    seconds * 1000 + ANSWER_TIMEOUT_MILLISECONDS,
  );
  const [start, loopAtStart] = [performance.now(), performance.eventLoopUtilization()];
  await (rate === 'saturation'
    ? atSaturation(workload.requests, load, fire)
    : atFixedRate(workload.requests.slice(0, Math.ceil(rate * seconds)), rate, fire));
  const elapsed = (performance.now() - start) / 1000;
  const { utilization } = performance.eventLoopUtilization(loopAtStart);
  clearTimeout(cutOff);
  await pool.destroy();

  if (surprises.size > 0) throw new UnexpectedAnswers(surprises, expected);
  const [latency, sendLag] = [latencies.summary(), lags.summary()];
  return {
    requests: latency.count,
    seconds: elapsed,
    requestsPerSecond: latency.count / elapsed,
    latency,
    sendLag,
    generatorLimited: utilization > LIMITED.utilization || sendLag.p99 > LIMITED.lagMicroseconds,
  };
}
