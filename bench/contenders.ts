// Everything that can stand between the load and the agent. Each is one set of processes, which rows may share.
import { Postgres, query } from '../test/support/postgres.js';
import { caller, publicKeyOf, type Setup, STRANGER, USUAL } from './cast.js';
import { onAgentCore } from './cores.js';
import { Gateway } from './gateway.js';
import type { Lab } from './lab.js';
import { nginxAgent, nginxWithAuth, plainNginx, type Server, traefikWithAuth, versionOf } from './proxies.js';

export const MANY_ROUTES = 1000;
/** After about this many requests, V8 has finished compiling a Node.js server's path. */
const JIT_REQUESTS = 8000;
const HOLD_ROOM = { holds: 1e7, holds_per_actor: 1e7, stranger_holds: 1e7, hold_bytes: '64GiB' };

export interface Running extends Server {
  gateway?: Gateway;
}

export interface Contender {
  start(): Promise<Running>;
  warmUp: number;
  /** It must refuse a forged signature. */
  verifies: boolean;
}

export class NotInstalled extends Error {}

/** The agent, and the programs that were found, with their versions. */
export class Surroundings {
  readonly versions: Record<string, string> = {};
  private auth: Promise<Server> | undefined;

  private constructor(
    readonly lab: Lab,
    readonly agent: Server,
    readonly agentKind: string,
  ) {}

  static async start(lab: Lab): Promise<Surroundings> {
    return versionOf('nginx') === undefined
      ? new Surroundings(lab, await startScript(lab, 'agent', [], lab.cores?.agent), 'a Node.js server')
      : new Surroundings(lab, await nginxAgent(lab), 'nginx');
  }

  require(program: 'nginx' | 'traefik'): void {
    const version = versionOf(program);
    if (version === undefined) throw new NotInstalled(`${program} is not on PATH`);
    this.versions[program] = version;
  }

  /** nginx and Traefik share one service, on their own core, and each is charged with what it uses in its turn. */
  async withAuth(program: 'nginx' | 'traefik', start: typeof nginxWithAuth): Promise<Server> {
    this.require(program);
    const auth = await (this.auth ??= startScript(this.lab, 'auth-service', [callerKeys()]));
    const { url, children } = await start(this.lab, this.agent.url, auth.url);
    return { url, children: [...children, ...auth.children] };
  }

  async database(): Promise<string> {
    const postgres = await onAgentCore(this.lab.cores, () => Postgres.create()).catch((error: unknown) => {
      const missing = error instanceof Error && error.message.includes('not installed');
      throw missing ? new NotInstalled('PostgreSQL is not installed') : error;
    });
    this.lab.onClose(() => postgres.destroy());
    const [found] = (await query(postgres.url(), 'SHOW server_version')) as { server_version: string }[];
    this.versions.PostgreSQL = found?.server_version.split(' ')[0] ?? '';
    return postgres.newDatabase();
  }
}

function callerKeys(): string {
  const callers = Array.from({ length: USUAL.actors }, (_, index) => caller(index));
  return JSON.stringify(callers.map((sender) => [sender.name, publicKeyOf(sender)]));
}

async function startScript(lab: Lab, name: string, operands: string[], core?: number): Promise<Server> {
  const child = lab.spawn(name, [process.execPath, lab.script(name), ...operands], { core });
  return { url: await child.line('http://'), children: [child] };
}

export function contendersIn(surroundings: Surroundings, manyActors: number) {
  const { lab, agent } = surroundings;
  const peer = (start: () => Promise<Server>, warmUp: number, verifies = false): Contender => ({
    start,
    warmUp,
    verifies,
  });
  const gateway = (setup: () => Setup | Promise<Setup>): Contender => ({
    warmUp: JIT_REQUESTS,
    verifies: true,
    async start() {
      const started = await Gateway.start(lab, agent.url, await setup(), { probed: true });
      return { url: started.url, children: [started.child], gateway: started };
    },
  });
  return {
    usual: gateway(() => ({})),
    varied: gateway(() => ({ routes: MANY_ROUTES, strangers: [STRANGER], settings: { limits: HOLD_ROOM } })),
    // The actors take turns, so a cache of one entry never has the one that is asked for.
    tinyCache: gateway(() => ({ settings: { limits: { decision_cache: 1 } } })),
    noCache: gateway(() => ({ settings: { limits: { decision_cache: 0 } } })),
    durable: gateway(() => ({ settings: { audit: 'durable' } })),
    postgres: gateway(async () => ({ settings: { store: await surroundings.database() } })),
    large: gateway(() => ({ actors: manyActors, routes: MANY_ROUTES })),
    none: peer(() => Promise.resolve({ url: agent.url, children: [] }), JIT_REQUESTS),
    nginx: peer(() => (surroundings.require('nginx'), plainNginx(lab, agent.url)), 2000),
    nginxAuth: peer(() => surroundings.withAuth('nginx', nginxWithAuth), JIT_REQUESTS, true),
    traefikAuth: peer(() => surroundings.withAuth('traefik', traefikWithAuth), 3000, true),
    httpProxy: peer(() => startScript(lab, 'bare-proxy', [agent.url]), JIT_REQUESTS),
    noble: peer(() => startScript(lab, 'noble-proxy', [agent.url, callerKeys()]), JIT_REQUESTS, true),
  };
}

export type ContenderName = keyof ReturnType<typeof contendersIn>;
