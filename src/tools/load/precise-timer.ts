import { once } from 'node:events';
import { Worker } from 'node:worker_threads';

/** Posts a message at each tick, and skips ticks that it has missed. A change of the shared cell ends the schedule. */
const WORKER_SOURCE = `
const { parentPort, workerData: cell } = require('node:worker_threads');
const now = () => Number(process.hrtime.bigint()) / 1e6;
parentPort.on('message', ({ schedule, start, interval }) => {
  for (let due = start; Atomics.wait(cell, 0, schedule, due - now()) === 'timed-out'; ) {
    if (now() < due) continue;
    const next = start + (Math.floor((now() - start) / interval) + 1) * interval;
    parentPort.postMessage(0);
    due = next;
  }
});
parentPort.postMessage(0);`;

const START_DELAY_MILLISECONDS = 2;

/**
 * An interval timer that is accurate to well under a millisecond. Node's own timers are up to a millisecond late, and a
 * busy wait would take CPU time from other processes, so a worker thread sleeps and wakes the event loop.
 */
export class PreciseTimer {
  private readonly cell = new Int32Array(new SharedArrayBuffer(4));
  private readonly thread = new Worker(WORKER_SOURCE, { eval: true, execArgv: [], workerData: this.cell });
  private readonly ready = once(this.thread, 'message');

  /** Calls `onTick` with the `performance.now()` time of the first tick, until it returns false. Runs must not overlap. */
  async run(interval: number, onTick: (start: number) => boolean): Promise<void> {
    await this.ready;
    // This clock is read before the thread's, so that no tick comes early.
    const start = performance.now() + START_DELAY_MILLISECONDS;
    const threadStart = Number(process.hrtime.bigint()) / 1e6 + START_DELAY_MILLISECONDS;
    this.thread.postMessage({ schedule: Atomics.load(this.cell, 0), start: threadStart, interval });
    await new Promise<void>((resolve) => {
      this.thread.on('message', () => {
        if (onTick(start)) return;
        this.thread.removeAllListeners('message');
        resolve();
      });
    });
    Atomics.add(this.cell, 0, 1);
    Atomics.notify(this.cell, 0);
  }

  async close(): Promise<void> {
    await this.thread.terminate();
  }
}
