import { Postgres, query } from '../test/support/postgres.js';
import { caller, DEFAULT_SIZE, publicKeyOf } from './actors.js';
import { onAgentCore } from './cores.js';
import type { Harness } from './harness.js';
import { nginxAgent, type nginxWithAuth, type Server, startScript, versionOf } from './peers.js';

export class NotInstalled extends Error {}

/** The servers behind the proxies: the agent, the auth service and PostgreSQL. */
export class Backends {
  /** The version of each external program that the run uses. */
  readonly versions: Record<string, string> = {};
  private auth: Promise<Server> | undefined;

  private constructor(
    readonly harness: Harness,
    readonly agent: Server,
    readonly agentKind: string,
  ) {}

  static async start(harness: Harness): Promise<Backends> {
    return versionOf('nginx') === undefined
      ? new Backends(harness, await startScript(harness, 'agent', [], harness.cores?.agent), 'a Node.js server')
      : new Backends(harness, await nginxAgent(harness), 'nginx');
  }

  require(program: 'nginx' | 'traefik'): void {
    const version = versionOf(program);
    if (version === undefined) throw new NotInstalled(`${program} is not on PATH`);
    this.versions[program] = version;
  }

  /** nginx and Traefik share one auth service. It runs on their core, and counts towards their CPU time and memory. */
  async withAuth(program: 'nginx' | 'traefik', start: typeof nginxWithAuth): Promise<Server> {
    this.require(program);
    const auth = await (this.auth ??= startScript(this.harness, 'auth-service', [callerKeys()]));
    const { url, children } = await start(this.harness, this.agent.url, auth.url);
    return { url, children: [...children, ...auth.children] };
  }

  /** Starts a PostgreSQL server, and returns the URL of an empty database. */
  async database(): Promise<string> {
    const postgres = await onAgentCore(this.harness.cores, () => Postgres.create()).catch((error: unknown) => {
      const missing = error instanceof Error && error.message.includes('not installed');
      throw missing ? new NotInstalled('PostgreSQL is not installed') : error;
    });
    this.harness.onClose(() => postgres.destroy());
    const [found] = (await query(postgres.url(), 'SHOW server_version')) as { server_version: string }[];
    this.versions.PostgreSQL = found?.server_version.split(' ')[0] ?? '';
    return postgres.newDatabase();
  }
}

function callerKeys(): string {
  const callers = Array.from({ length: DEFAULT_SIZE.actors }, (_, index) => caller(index));
  return JSON.stringify(callers.map((sender) => [sender.name, publicKeyOf(sender)]));
}
