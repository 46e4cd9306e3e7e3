import { execFile, execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { reservePort } from './ports.js';

const DEBIAN = '/usr/lib/postgresql';
/** PostgreSQL's own shutdown modes. After `immediate` it recovers from its log, as after a crash. */
const SIGNALS = { fast: 'SIGINT', immediate: 'SIGQUIT' } as const;

function program(name: string) {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((one, other) => Number(other) - Number(one)) : [];
  const folders = [...versions.map((version) => join(DEBIAN, version, 'bin')), ...process.env.PATH!.split(delimiter)];
  const folder = folders.find((candidate) => existsSync(join(candidate, 'initdb')));
  if (!folder) throw new Error('PostgreSQL is not installed. Run: bash .ci/setup/postgres.sh');
  return join(folder, name);
}

/** PostgreSQL refuses to run as root. */
function account(): { uid?: number; gid?: number } {
  if (process.getuid?.() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

/** One statement, on a connection of its own. */
export async function query(url: string, statement: string, parameters: unknown[] = []): Promise<any[]> {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 10_000 });
  client.on('error', () => undefined);
  await client.connect();
  try {
    return (await client.query(statement, parameters)).rows;
  } finally {
    await client.end();
  }
}

/** A database as plain SQL that `query` can load. It has no psql commands, and no setting that older servers lack. */
export async function dump(url: string) {
  const { stdout } = await promisify(execFile)(program('pg_dump'), ['--inserts', '--no-owner', '--no-acl', url]);
  return stdout.replace(/^(\\(un)?restrict |SET transaction_timeout ).*\n/gm, '');
}

/** A throw-away PostgreSQL server on loopback. Whoever creates one calls `destroy`. It needs no test runner. */
export class Postgres {
  readonly password = randomBytes(12).toString('hex');
  log = '';
  private readonly folder = mkdtempSync(join(tmpdir(), 'cortexgate-postgres-'));
  private readonly runAs = { ...account(), cwd: this.folder };
  private server?: ReturnType<typeof spawn>;
  private databases = 0;
  private readonly killOnExit = () => void this.server?.kill(SIGNALS.immediate);

  private constructor(
    readonly port: number,
    private readonly releasePort: () => void,
    private readonly settings: Record<string, string>,
  ) {}

  /** `settings` are the server's, such as `{ shared_buffers: '256MB' }`. `files` go into its data folder, by name. */
  static async create(settings: Record<string, string> = {}, files: Record<string, string> = {}) {
    const { port, release } = await reservePort();
    const postgres = new Postgres(port, release, settings);
    try {
      await postgres.initialise();
      for (const [name, text] of Object.entries(files)) postgres.writePrivate(join('data', name), text);
      await postgres.start();
      return postgres;
    } catch (error) {
      await postgres.destroy();
      throw error;
    }
  }

  url(database = 'postgres') {
    return `postgres://cortexgate:${this.password}@127.0.0.1:${this.port}/${database}`;
  }

  /** Makes an empty database, and returns its URL. */
  async newDatabase() {
    const name = `test_${++this.databases}`;
    await query(this.url(), `CREATE DATABASE ${name}`);
    return this.url(name);
  }

  /** Resolves once the server accepts queries. After `stop` it has the same port and data. */
  async start() {
    if (this.server) return;
    const settings = { listen_addresses: '127.0.0.1', port: this.port, unix_socket_directories: '', ...this.settings };
    const flags = Object.entries(settings).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
    const server = spawn(program('postgres'), ['-D', 'data', ...flags], {
      ...this.runAs,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.server = server;
    process.once('exit', this.killOnExit);
    server.stderr.setEncoding('utf8').on('data', (text: string) => (this.log = (this.log + text).slice(-100_000)));
    server.once('exit', () => {
      this.server = undefined;
      process.off('exit', this.killOnExit);
    });
    const deadline = performance.now() + 60_000;
    while (!(await query(this.url(), 'SELECT 1').catch(() => undefined))) {
      if (server.exitCode !== null || performance.now() > deadline)
        throw new Error(`PostgreSQL did not start:\n${this.log}`);
      await sleep(50);
    }
  }

  async stop(mode: keyof typeof SIGNALS = 'fast') {
    if (!this.server) return;
    const exited = once(this.server, 'exit');
    this.server.kill(SIGNALS[mode]);
    await exited;
  }

  async destroy() {
    await this.stop('immediate');
    this.releasePort();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  private writePrivate(file: string, text: string) {
    const { uid, gid } = this.runAs;
    writeFileSync(join(this.folder, file), text, { mode: 0o600 });
    if (uid !== undefined) for (const name of ['', file]) chownSync(join(this.folder, name), uid, gid!);
  }

  private async initialise() {
    this.writePrivate('password', this.password);
    const flags = '-D data -U cortexgate --pwfile=password -A scram-sha-256 -E UTF8 --no-locale --no-sync';
    await promisify(execFile)(program('initdb'), flags.split(' '), this.runAs);
  }
}
