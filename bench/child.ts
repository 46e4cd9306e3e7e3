import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

/** The timeout for a start or a response. It is long, so that a slow one is measured and does not fail the run. */
export const TIMEOUT_SECONDS = 300;

/** A process that the benchmark started. */
export class Child {
  readonly pid: number;
  private readonly ended: Promise<unknown>;
  private readonly lines;
  private stderrTail = '';

  constructor(
    private readonly name: string,
    private readonly process: ChildProcess,
  ) {
    if (process.pid === undefined || !process.stdout) throw new Error(`${name} cannot be started`);
    this.pid = process.pid;
    this.ended = once(process, 'close');
    this.lines = createInterface(process.stdout);
    process.stderr?.on('data', (text: Buffer) => (this.stderrTail = (this.stderrTail + String(text)).slice(-2000)));
  }

  /** Waits for a promise, but rejects if the process exits or the timeout passes first. */
  async whileAlive<Value>(awaited: Promise<Value>): Promise<Value> {
    const timeout = once(AbortSignal.timeout(TIMEOUT_SECONDS * 1000), 'abort');
    const failure = Promise.race([this.ended.then(() => 'has exited'), timeout.then(() => 'does not answer')]);
    return Promise.race([
      awaited,
      failure.then((what) => Promise.reject(new Error(`${this.name} ${what}. ${this.stderrTail}`))),
    ]);
  }

  /** Resolves to the next line of standard output that contains `text`. */
  waitForLine(text: string): Promise<string> {
    return this.whileAlive(
      new Promise((resolve) => {
        const onLine = (line: string): void => {
          if (!line.includes(text)) return;
          this.lines.off('line', onLine);
          resolve(line);
        };
        this.lines.on('line', onLine);
      }),
    );
  }

  async stop(): Promise<void> {
    this.process.kill();
    const force = setTimeout(() => this.process.kill('SIGKILL'), 3000);
    await this.ended;
    clearTimeout(force);
  }
}
