import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { type RunningGateway, startGateway } from '../../src/app/start-gateway.js';
import { type Actor, operator, planner, stranger, worker } from './actors.js';
import { Agent } from './agent.js';
import { scratchFolder } from './files.js';
import { call } from './http.js';

export const BIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
export const PUSH = '/api/ipoll/push';

export const messageFrom = (actor: Actor, fields = {}) =>
  JSON.stringify({ from_agent: actor.name, to_agent: worker.name, content: 'hello', ...fields });

type Edit = (config: any, rig: Rig) => unknown;

/** A real gateway, store and agent on loopback, for one test. */
export class Rig {
  readonly folder = scratchFolder();
  readonly configFile = join(this.folder, 'cortexgate.yaml');
  readonly logs: any[] = [];
  readonly config: any;
  url = '';
  adminUrl = '';
  /** Absent where the gateway is a child process. */
  gateway?: RunningGateway;
  child?: ReturnType<typeof spawn>;
  private exited?: Promise<any[]>;

  private constructor(readonly agent: Agent) {
    this.config = {
      name: worker.name,
      upstream: agent.url,
      listen: '127.0.0.1:0',
      admin: '127.0.0.1:0',
      operators: { [operator.name]: { public_key: operator.publicKey } },
      actors: {
        [worker.name]: { public_key: worker.publicKey },
        [planner.name]: { public_key: planner.publicKey, relation: { intents: ['*'] } },
        [stranger.name]: { public_key: stranger.publicKey },
      },
      policy: { waive_timing: true, intents: {}, routes: [] },
      limits: { drain_timeout: 2 },
    };
    onTestFinished(() => this.stop('SIGKILL'));
  }

  /** Writes the config, as `edit` leaves it, and starts nothing but the agent. */
  static async prepare(edit?: Edit) {
    const rig = new Rig(await Agent.start());
    rig.write(edit);
    return rig;
  }

  /** With the gateway in this process. */
  static async start(edit?: Edit) {
    return (await Rig.prepare(edit)).start();
  }

  /** With the gateway as a child process, from the build. */
  static async spawn(edit?: Edit) {
    return (await Rig.prepare(edit)).spawn();
  }

  async start() {
    const log = pino({}, { write: (line) => this.logs.push(JSON.parse(line)) });
    this.gateway = await startGateway(this.configFile, { log });
    ({ url: this.url, adminUrl: this.adminUrl } = this.gateway);
    return this;
  }

  async spawn(nodeOptions: string[] = []) {
    const child = spawn(process.execPath, [...nodeOptions, BIN, 'serve', '--config', this.configFile], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    this.child = child;
    this.exited = once(child, 'exit');
    await new Promise((resolve, reject) => {
      child.once('exit', (code) => reject(new Error(`the gateway exited with ${code}`)));
      createInterface(child.stdout).on('line', (line) => {
        const entry = JSON.parse(line);
        this.logs.push(entry);
        if (entry.msg === 'ready') resolve(({ url: this.url, adminUrl: this.adminUrl } = entry));
      });
    });
    return this;
  }

  /** Returns a child's exit code. A gateway in this process always drains. */
  async stop(signal: NodeJS.Signals = 'SIGTERM') {
    await this.gateway?.stop();
    this.child?.kill(signal);
    return (await this.exited)?.[0];
  }

  /** Applies `edit` on top of earlier edits, and writes the file. It does not wait for the gateway to reload it. */
  write(edit?: Edit) {
    edit?.(this.config, this);
    writeFileSync(this.configFile, JSON.stringify(this.config, null, 1));
  }

  /** Edits the config, and resolves once the gateway has loaded it. */
  async reconfigure(edit: Edit) {
    this.write(edit);
    const response = await this.admin('POST', '/reload');
    if (response.status !== 200) throw new Error(response.text);
  }

  send(method, target, headers = {}, body: string | Buffer = '') {
    return call(this.url, method, target, headers, body);
  }

  /** An I-Poll message under an unbound `jis` proof. */
  push(actor: Actor, fields = {}, headers = {}) {
    return this.send('POST', PUSH, { ...actor.jis(), ...headers }, messageFrom(actor, fields));
  }

  /** Any request under a bound proof. */
  bound(actor: Actor, method, target, data?: object, origin = this.url) {
    const body = data ? JSON.stringify(data) : '';
    return call(origin, method, target, actor.rfc9421(method, target, body), body);
  }

  admin(method, path, data?: object, actor: Actor = operator) {
    return this.bound(actor, method, `/admin${path}`, data, this.adminUrl);
  }

  async holdStatus(id) {
    return (await this.admin('GET', `/holds/${id}`)).json.status;
  }

  /** Opens a SNAFT channel to the worker, and returns its id. */
  async openChannel(actor: Actor, fields = {}) {
    const { json } = await this.bound(actor, 'POST', '/api/snaft/propose', { to: worker.name, ...fields });
    const accepted = await this.bound(worker, 'POST', `/api/snaft/accept/${json.proposal_id}`);
    if (accepted.status !== 200) throw new Error(`${JSON.stringify(json)} ${accepted.text}`);
    return json.proposal_id;
  }

  /** The sum of the series of a metric that have these labels. */
  async metric(name, labels = {}) {
    const wanted = Object.entries(labels).map(([label, value]) => `${label}=${JSON.stringify(value)}`);
    let sum = 0;
    for (const [, series, found = '', value] of (await call(this.adminUrl, 'GET', '/metrics')).text.matchAll(
      /^(\w+)(\{.*\})? (\S+)$/gm,
    )) {
      if (series === name && wanted.every((label) => found.includes(label))) sum += Number(value);
    }
    return sum;
  }

  /** The segments of the receipt chain, oldest first. */
  receiptFiles() {
    const folder = join(this.folder, 'state/receipts');
    const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.jsonl')) : [];
    return names.sort().map((name) => join(folder, name));
  }

  receipts() {
    const lines = this.receiptFiles().flatMap((file) => readFileSync(file, 'utf8').split('\n'));
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}
