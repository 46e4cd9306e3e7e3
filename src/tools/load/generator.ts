import { Pool } from 'undici';
import type { ConnectionOptions } from '../../client/transport.js';
import { InputError } from '../../core/input-error.js';
import { connector } from '../../network/connector.js';
import { atFixedRate, atSaturation, type Run } from './pacing.js';
import { PreciseTimer } from './precise-timer.js';
import { send } from './send.js';
import { Tally } from './tally.js';
import type { Expected, Workload } from './workload.js';

const MAX_MISMATCH_KINDS = 16;
const KEEP_ALIVE_MILLISECONDS = 600_000;

export interface Destination extends Pick<ConnectionOptions, 'ca'> {
  /** An origin, such as `http://127.0.0.1:8080`. */
  url: string;
  connections: number;
  /** Seconds to wait for a response. */
  timeout: number;
}

export interface Load {
  workload: Workload;
  expected: Expected;
  /** Requests a second, or as many as the server can handle. */
  rate: number | 'saturation';
  /** The run ends sooner if the workload runs out. */
  seconds: number;
  /** Ends the run early. Requests already sent are still awaited and counted. */
  signal?: AbortSignal;
}

/** Thrown when responses differ from the expected one. Such a run has no valid figures. */
export class UnexpectedResponses extends InputError {
  constructor(
    readonly counts: ReadonlyMap<string, number>,
    { status, decision, code }: Expected,
  ) {
    const got = [...counts].map(([mismatch, count]) => `${count} × ${mismatch}`).join('; ');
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

/** Sends load to one origin, one run at a time. Connections stay open between runs, so the caller must call `close`. */
export class LoadGenerator {
  private readonly pool: Pool;
  private timer: PreciseTimer | undefined;

  constructor(private readonly destination: Destination) {
    const { url, connections, timeout, ca } = destination;
    this.pool = new Pool(url, {
      connections,
      connect: connector({ ca }),
      headersTimeout: timeout * 1000,
      bodyTimeout: timeout * 1000,
      keepAliveTimeout: KEEP_ALIVE_MILLISECONDS,
    });
  }

  /** Records the run in `tally`. Stops sending at the first unexpected response, and throws `UnexpectedResponses`. */
  async run(load: Load, tally = new Tally()): Promise<Tally> {
    requireRunnable(load);
    const { workload, expected, rate, seconds, signal } = load;
    const unsent = workload.requests[Symbol.iterator]();
    const mismatches = new Map<string, number>();
    let began: { at: number; idle: number } | undefined;
    const run: Run = {
      next() {
        const next = mismatches.size > 0 || signal?.aborted ? undefined : unsent.next();
        return next && !next.done ? next.value : undefined;
      },
      send: (request, due, done) => {
        began ??= { at: due, idle: performance.eventLoopUtilization().idle };
        tally.sendLag.record(performance.now() - due);
        send(this.pool, request, expected, (mismatch) => {
          tally.latency.record(performance.now() - due);
          tally.requests += 1;
          if (mismatch !== undefined) {
            const kind = mismatches.has(mismatch) || mismatches.size < MAX_MISMATCH_KINDS ? mismatch : 'others';
            mismatches.set(kind, (mismatches.get(kind) ?? 0) + 1);
          }
          done();
        });
      },
    };

    // Without this deadline, a server that hangs would cost one timeout for each queued request.
    const deadline = setTimeout(
      () => void this.pool.destroy(new Error('the run was over')),
      (seconds + this.destination.timeout) * 1000,
    );
    await (rate === 'saturation'
      ? atSaturation(run, this.destination.connections, seconds)
      : atFixedRate(run, rate, seconds, (this.timer ??= new PreciseTimer())));
    clearTimeout(deadline);
    if (mismatches.size > 0) throw new UnexpectedResponses(mismatches, expected);
    if (!began) throw new InputError('the run ended before its first request');

    const elapsed = performance.now() - began.at;
    tally.seconds += elapsed / 1000;
    tally.busySeconds += (elapsed - (performance.eventLoopUtilization().idle - began.idle)) / 1000;
    return tally;
  }

  async close(): Promise<void> {
    await Promise.all([this.pool.destroy(), this.timer?.close()]);
  }
}
