import type { PreciseTimer } from './precise-timer.js';
import type { PreparedRequest } from './workload.js';

export interface Run {
  /** Returns the next request, or undefined once the run is over. */
  next(): PreparedRequest | undefined;
  /** Sends a request that was due at a `performance.now()` time, and calls `done` when its response has ended. */
  send(request: PreparedRequest, due: number, done: () => void): void;
}

/** Open loop: each request is due at its place in the schedule, whether or not earlier ones have been answered. */
export async function atFixedRate(run: Run, rate: number, seconds: number, timer: PreciseTimer): Promise<void> {
  const [interval, count] = [1000 / rate, Math.ceil(rate * seconds)];
  let [sent, completed] = [0, 0];
  let drained: (() => void) | undefined;
  const done = (): void => {
    if (++completed === sent) drained?.();
  };
  await timer.run(interval, (start) => {
    const now = performance.now();
    while (sent < count && start + sent * interval <= now) {
      const request = run.next();
      if (!request) return false;
      run.send(request, start + sent++ * interval, done);
    }
    return sent < count;
  });
  if (completed < sent) await new Promise<void>((resolve) => (drained = resolve));
}

/** Closed loop: each connection sends its next request when the last is answered, until time or requests run out. */
export async function atSaturation(run: Run, connections: number, seconds: number): Promise<void> {
  const end = performance.now() + seconds * 1000;
  const keepBusy = async (): Promise<void> => {
    while (performance.now() < end) {
      const request = run.next();
      if (!request) return;
      await new Promise<void>((resolve) => {
        run.send(request, performance.now(), resolve);
      });
    }
  };
  await Promise.all(Array.from({ length: connections }, keepBusy));
}
