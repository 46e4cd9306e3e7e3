import { once } from 'node:events';
import { Worker } from 'node:worker_threads';

/** Sleeps until each beat, and skips those that it slept through. A change of the shared cell ends the schedule. */
const THREAD = `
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

const LEAD_MILLISECONDS = 2;

/**
 * Wakes the event loop on a schedule. Node's timers are up to a millisecond late, and spinning would take the core from
 * whatever shares it, so a thread sleeps to the microsecond while the loop stays free to read answers.
 */
export class Metronome {
  private readonly cell = new Int32Array(new SharedArrayBuffer(4));
  private readonly thread = new Worker(THREAD, { eval: true, execArgv: [], workerData: this.cell });
  private readonly ready = once(this.thread, 'message');

  /** Calls `beat`, with the `performance.now()` time of the first beat, until it gives false. One schedule at a time. */
  async run(interval: number, beat: (start: number) => boolean): Promise<void> {
    await this.ready;
    // Read before the thread's own start, so that no beat comes early.
    const start = performance.now() + LEAD_MILLISECONDS;
    const threadStart = Number(process.hrtime.bigint()) / 1e6 + LEAD_MILLISECONDS;
    this.thread.postMessage({ schedule: Atomics.load(this.cell, 0), start: threadStart, interval });
    await new Promise<void>((resolve) => {
      this.thread.on('message', () => {
        if (beat(start)) return;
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
