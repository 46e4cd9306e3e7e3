import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { LoadGenerator } from '../src/tools/load/generator.js';
import { claimCores } from './cores.js';

export const CONNECTIONS = 64;
/** For a start or an answer. It is long, so that a slow one becomes a figure and not a failure. */
const PATIENCE_SECONDS = 300;

export const inRepository = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** From here the servers find their packages, and no linter finds them. */
const COMPILED = inRepository('node_modules/.cache/cortexgate-bench');

/** A process that the benchmark started. */
export class Child {
  readonly pid: number;
  private readonly ended: Promise<unknown>;
  private readonly lines;
  private lastWords = '';

  constructor(
    private readonly name: string,
    private readonly process: ChildProcess,
  ) {
    if (process.pid === undefined || !process.stdout) throw new Error(`${name} cannot be started`);
    this.pid = process.pid;
    this.ended = once(process, 'close');
    this.lines = createInterface(process.stdout);
    process.stderr?.on('data', (text: Buffer) => (this.lastWords = (this.lastWords + String(text)).slice(-2000)));
  }

  /** Fails if the process ends first. */
  async whileAlive<Value>(awaited: Promise<Value>): Promise<Value> {
    const patience = once(AbortSignal.timeout(PATIENCE_SECONDS * 1000), 'abort');
    const failure = Promise.race([this.ended.then(() => 'has exited'), patience.then(() => 'does not answer')]);
    return Promise.race([
      awaited,
      failure.then((what) => Promise.reject(new Error(`${this.name} ${what}. ${this.lastWords}`))),
    ]);
  }

  /** The next line of its output that holds this text. */
  line(text: string): Promise<string> {
    return this.whileAlive(
      new Promise((resolve) => {
        const look = (line: string): void => {
          if (!line.includes(text)) return;
          this.lines.off('line', look);
          resolve(line);
        };
        this.lines.on('line', look);
      }),
    );
  }

  async ask<Answer>(question: string): Promise<Answer> {
    this.process.send(question, () => undefined);
    const [answer] = (await this.whileAlive(once(this.process, 'message'))) as [Answer];
    return answer;
  }

  async stop(): Promise<void> {
    this.process.kill();
    const force = setTimeout(() => this.process.kill('SIGKILL'), 3000);
    await this.ended;
    clearTimeout(force);
  }
}

/** Owns every process, connection and file of a run, and ends them all in `close`. */
export class Lab {
  readonly cores = claimCores();
  readonly root = mkdtempSync(join(tmpdir(), 'cortexgate-bench-'));
  private readonly closers: (() => Promise<void>)[] = [];
  private closing: Promise<void> | undefined;

  /** Compiles `servers/`, so that no measured process carries a TypeScript loader. */
  constructor() {
    const sources = inRepository('bench/servers');
    const entryPoints = readdirSync(sources).map((file) => join(sources, file));
    buildSync({ entryPoints, outdir: COMPILED, format: 'esm', target: 'node20' });
    writeFileSync(join(COMPILED, 'package.json'), JSON.stringify({ type: 'module' }));
  }

  script(name: string): string {
    return join(COMPILED, `${name}.js`);
  }

  folder(name: string): string {
    return mkdtempSync(join(this.root, `${name}-`));
  }

  /** Nothing of the environment is passed on but PATH: no NODE_OPTIONS, HTTP_PROXY or CORTEXGATE_ setting. */
  spawn(name: string, words: string[], { core = this.cores?.contender, ipc = false } = {}): Child {
    if (this.closing) throw new Error('the run is over');
    const [command = '', ...rest] = core === undefined ? words : ['taskset', '-c', String(core), ...words];
    const started = spawn(command, rest, {
      cwd: this.root,
      env: { PATH: process.env.PATH },
      stdio: ['ignore', 'pipe', 'pipe', ipc ? 'ipc' : 'ignore'],
      serialization: 'advanced',
    });
    const child = new Child(name, started);
    this.onClose(() => child.stop());
    return child;
  }

  generator(url: string): LoadGenerator {
    const generator = new LoadGenerator({ url, connections: CONNECTIONS, timeout: PATIENCE_SECONDS });
    this.onClose(() => generator.close());
    return generator;
  }

  onClose(close: () => Promise<void>): void {
    this.closers.push(close);
  }

  close(): Promise<void> {
    return (this.closing ??= Promise.allSettled(this.closers.map((close) => close())).then(() => {
      rmSync(this.root, { recursive: true, force: true });
    }));
  }
}
