import { spawn } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { LoadGenerator } from '../src/tools/load/generator.js';
import { Child, TIMEOUT_SECONDS } from './child.js';
import { assignCores } from './cores.js';

export const CONNECTIONS = 64;

export const inRepository = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** Under node_modules, the compiled servers can resolve their packages, and linters ignore them. */
const COMPILED = inRepository('node_modules/.cache/cortexgate-bench');

/** Owns every process, connection and temporary file of a run, and releases them all in `close`. */
export class Harness {
  readonly cores = assignCores();
  readonly root = mkdtempSync(join(tmpdir(), 'cortexgate-bench-'));
  private readonly closers: (() => Promise<void>)[] = [];
  private closing: Promise<void> | undefined;

  /** Compiles `servers/`, so that no measured process runs a TypeScript loader. */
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

  /** The command that runs `argv` on one core, if processes are pinned. */
  pinned(argv: string[], core = this.cores?.proxy): string[] {
    return core === undefined ? argv : ['taskset', '-c', String(core), ...argv];
  }

  /** The child inherits only PATH, so NODE_OPTIONS, HTTP_PROXY and CORTEXGATE_ settings cannot affect the figures. */
  spawn(name: string, argv: string[], core = this.cores?.proxy): Child {
    if (this.closing) throw new Error('the run is over');
    const [command = '', ...args] = this.pinned(argv, core);
    const started = spawn(command, args, {
      cwd: this.root,
      env: { PATH: process.env.PATH },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const child = new Child(name, started);
    this.onClose(() => child.stop());
    return child;
  }

  generator(url: string): LoadGenerator {
    const generator = new LoadGenerator({ url, connections: CONNECTIONS, timeout: TIMEOUT_SECONDS });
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
