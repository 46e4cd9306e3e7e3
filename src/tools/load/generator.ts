import { Pool } from 'undici';
import type { ConnectionOptions } from '../../client/transport.js';
import { InputError } from '../../core/input-error.js';
import { Metronome } from './metronome.js';
import { atFixedRate, atSaturation, type Run } from './pacing.js';
import { send } from './send.js';
import { Tally } from './tally.js';
import type { Expected, Workload } from './workload.js';

const MOST_KINDS_OF_SURPRISE = 16;
const KEEP_ALIVE_MILLISECONDS = 600_000;

export interface Destination extends Pick<ConnectionOptions, 'ca'> {
  /** An origin, such as `http://127.0.0.1:8080`. */
  url: string;
  connections: number;
  /** Seconds to wait for an answer. */
  timeout: number;
}

export interface Load {
  workload: Workload;
  expected: Expected;
  /** Requests a second, or as many as the other end will answer. */
  rate: number | 'saturation';
  /** The run is shorter where the workload runs out first. */
  seconds: number;
  /** Ends the run early. What was sent is still awaited and counted. */
  signal?: AbortSignal;
}

/** Some answers were not the expected one, so the run has no figures. */
export class UnexpectedAnswers extends InputError {
  constructor(
    readonly counts: ReadonlyMap<string, number>,
    { status, decision, code }: Expected,
  ) {
    const got = [...counts].map(([surprise, count]) => `${count} × ${surprise}`).join('; ');
    super(`every answer should be ${[status ?? '2xx', decision, code].filter(Boolean).join(' ')}, but got ${got}`);
  }
}

function requireRunnable({ workload, rate, seconds }: Load): void {
  if (![seconds, rate === 'saturation' ? 1 : rate].every((amount) => amount > 0 && Number.isFinite(amount))) {
    throw new InputError('a load needs a rate and a duration above zero');
  }
  if (Date.now() + seconds * 1000 > workload.freshUntil) {
    throw new InputError('the proofs would go stale before the run ends: make it shorter');
  }
}

/** Puts loads on one address, one at a time, over connections that stay open between them. Whoever makes one closes it. */
export class LoadGenerator {
  private readonly pool: Pool;
  private metronome: Metronome | undefined;

  constructor(private readonly destination: Destination) {
    const { url, connections, timeout, ca } = destination;
    this.pool = new Pool(url, {
      connections,
      connect: { ca },
      headersTimeout: timeout * 1000,
      bodyTimeout: timeout * 1000,
      keepAliveTimeout: KEEP_ALIVE_MILLISECONDS,
    });
  }

  /** Adds to `tally`. At the first answer that is not the expected one it stops sending, and throws `UnexpectedAnswers`. */
  async run(load: Load, tally = new Tally()): Promise<Tally> {
    requireRunnable(load);
    const { workload, expected, rate, seconds, signal } = load;
    const unsent = workload.requests[Symbol.iterator]();
    const surprises = new Map<string, number>();
    let began: { at: number; idle: number } | undefined;
    const run: Run = {
      next() {
        const next = surprises.size > 0 || signal?.aborted ? undefined : unsent.next();
        return next && !next.done ? next.value : undefined;
      },
      fire: (request, due, done) => {
        began ??= { at: due, idle: performance.eventLoopUtilization().idle };
        tally.sendLag.record(performance.now() - due);
        send(this.pool, request, expected, (surprise) => {
          tally.latency.record(performance.now() - due);
          tally.requests += 1;
          if (surprise !== undefined) {
            const kind = surprises.has(surprise) || surprises.size < MOST_KINDS_OF_SURPRISE ? surprise : 'others';
            surprises.set(kind, (surprises.get(kind) ?? 0) + 1);
          }
          done();
        });
      },
    };

    // An address that has stopped answering would otherwise cost a timeout for every request in the queue.
    const cutOff = setTimeout(
      () => void this.pool.destroy(new Error('the run was over')),
      (seconds + this.destination.timeout) * 1000,
    );
    await (rate === 'saturation'
      ? atSaturation(run, this.destination.connections, seconds)
      : atFixedRate(run, rate, seconds, (this.metronome ??= new Metronome())));
    clearTimeout(cutOff);
    if (surprises.size > 0) throw new UnexpectedAnswers(surprises, expected);
    if (!began) throw new InputError('the run ended before its first request');

    const elapsed = performance.now() - began.at;
    tally.seconds += elapsed / 1000;
    tally.busySeconds += (elapsed - (performance.eventLoopUtilization().idle - began.idle)) / 1000;
    return tally;
  }

  async close(): Promise<void> {
    await Promise.all([this.pool.destroy(), this.metronome?.close()]);
  }
}
