import {
  classifyInboundRequest,
  INVALID_REQUEST,
  isInitializeRequest,
  isJSONRPCRequest,
} from '@modelcontextprotocol/server';
import type { Permit } from '../../admission/permit.js';
import type { LiveConfig } from '../../config/live-config.js';
import type { ServerCommand } from '../../config/server-command.js';
import type { Snapshot } from '../../config/snapshot.js';
import { headerFields } from '../../core/headers.js';
import { asRefusal, Refusal } from '../../core/refusal.js';
import { parseJson } from '../../core/text.js';
import { RPC_CODES } from '../../protocols/json-rpc.js';
import { SESSION_HEADER } from '../../protocols/mcp-headers.js';
import { protectNumbers } from '../../stdio/exact-numbers.js';
import type { Log } from '../../telemetry/log.js';
import type { ResponseHandler } from '../relay.js';
import { errorResponse, Reply } from './reply.js';
import type { RunningServer } from './running-server.js';
import type { ServerParts } from './server-calls.js';
import { SessionServer } from './session-server.js';
import { StatelessServer } from './stateless-server.js';

const HEADERS_READ = ['accept', 'content-type', SESSION_HEADER, 'mcp-protocol-version', 'mcp-method', 'mcp-name'];

/** Whom a process serves. It serves no request that differs in any of these. */
interface Owner {
  /** Empty for callers without a proof, who count as one. */
  actor: string;
  key: string;
  /** The route's path and its command. */
  route: string;
}

const routeKey = (path: string | undefined, command: ServerCommand | undefined): string =>
  JSON.stringify([path, command]);

function ownerOf({ request: { identity, route } }: Permit, command: ServerCommand): Owner {
  return { actor: identity?.name ?? '', key: identity?.signer?.key ?? '', route: routeKey(route?.path, command) };
}

/** The transports get the body parsed, so the request has none. */
function webRequest({ method, headers }: Permit): Request {
  const fields = headerFields(headers);
  const read = HEADERS_READ.flatMap((name) => fields.get(name)?.map((value): [string, string] => [name, value]) ?? []);
  return new Request('http://localhost/', { method, headers: read });
}

/** Runs the servers of routes with a `command`, and serves each as streamable HTTP. */
export class CommandServers {
  private readonly running = new Map<RunningServer, Owner>();
  private isClosed = false;

  constructor(
    private readonly config: LiveConfig,
    private readonly log: Log,
  ) {
    config.on('loaded', this.stopOutdated.bind(this));
  }

  dispatch(permit: Permit, command: ServerCommand, handler: ResponseHandler): void {
    const reply = new Reply(handler);
    this.handle(permit, command, reply).catch((error: unknown) => {
      reply.abort(asRefusal(error));
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.running.keys()].map((server) => server.stop('the gateway is stopping')));
  }

  private async handle(permit: Permit, command: ServerCommand, reply: Reply): Promise<void> {
    if (!['POST', 'GET', 'DELETE'].includes(permit.method))
      return reply.send(new Response(null, { status: 405, headers: { allow: 'GET, POST, DELETE' } }));
    const request = webRequest(permit);
    const body = parseJson(protectNumbers(new TextDecoder().decode(permit.body))) ?? null;
    const header = (name: string): string | undefined => request.headers.get(name) ?? undefined;
    const sessionId = header(SESSION_HEADER);
    if (sessionId !== undefined) {
      const session = this.ownedBy(permit, command).find(
        (server): server is SessionServer => server instanceof SessionServer && server.sessionId === sessionId,
      );
      if (session) return session.handle(request, body, reply);
      return reply.send(errorResponse(404, RPC_CODES.sessionNotFound, 'Session not found'));
    }

    const inbound = classifyInboundRequest({
      httpMethod: permit.method,
      protocolVersionHeader: header('mcp-protocol-version'),
      mcpMethodHeader: header('mcp-method'),
      mcpNameHeader: header('mcp-name'),
      body,
    });
    if (inbound.kind === 'reject') return reply.send(errorResponse(inbound.httpStatus, inbound.code, inbound.message));
    if (inbound.kind === 'modern') {
      // A notification could only be a cancellation, whose id does not tell this actor's clients apart.
      if (!isJSONRPCRequest(body)) return reply.send(new Response(null, { status: 202 }));
      const shared = (): StatelessServer | undefined =>
        this.ownedBy(permit, command).find((server) => server instanceof StatelessServer);
      while (!shared() && !this.hasRoom(permit)) await this.makeRoom(permit);
      (shared() ?? this.start(StatelessServer, permit, command)).handle(body, inbound.classification, reply);
      return;
    }
    if (!isJSONRPCRequest(body) || !isInitializeRequest(body))
      return reply.send(errorResponse(400, INVALID_REQUEST, 'Send Mcp-Session-Id, or initialize to get one.'));
    while (!this.hasRoom(permit)) await this.makeRoom(permit);
    if (!reply.isClosed) await this.start(SessionServer, permit, command).handle(request, body, reply);
  }

  private ownedBy(permit: Permit, command: ServerCommand): RunningServer[] {
    const { actor, key, route } = ownerOf(permit, command);
    const isOwn = (owner: Owner): boolean => owner.actor === actor && owner.key === key && owner.route === route;
    return [...this.running].flatMap(([server, owner]) => (isOwn(owner) && !server.isEnding ? server : []));
  }

  private ofActor({ request }: Permit): RunningServer[] {
    return [...this.running].flatMap(([server, { actor }]) => (actor === (request.identity?.name ?? '') ? server : []));
  }

  /** A process counts until it has ended. */
  private hasRoom(permit: Permit): boolean {
    const { limits } = permit.snapshot.config;
    return this.running.size < limits.mcp_processes && this.ofActor(permit).length < limits.mcp_processes_per_actor;
  }

  /** Ends the caller's own longest unused process, and never another's. One whose client still listens goes last. */
  private async makeRoom(permit: Permit): Promise<void> {
    const own = this.ofActor(permit);
    const free = own.filter(({ isBusy }) => !isBusy).sort((one, other) => one.lastUsed - other.lastUsed);
    const chosen = own.find(({ isEnding }) => isEnding) ?? free.find(({ isUnused }) => isUnused) ?? free[0];
    if (!chosen)
      throw new Refusal('unavailable', 'There is no room for another MCP server process.', { retryAfter: 5 });
    void chosen.stop('its caller needed room for another');
    await chosen.gone;
  }

  private start<Server extends RunningServer>(
    Kind: new (parts: ServerParts) => Server,
    permit: Permit,
    command: ServerCommand,
  ): Server {
    if (this.isClosed) throw new Refusal('unavailable', 'The gateway is stopping.', { retryAfter: 1 });
    const owner = ownerOf(permit, command);
    const log = this.log.child({ route: permit.request.route?.path, actor: owner.actor || undefined });
    const server = new Kind({ command, config: this.config, log });
    this.running.set(server, owner);
    void server.gone.then(() => this.running.delete(server));
    return server;
  }

  private stopOutdated({ destinations }: Snapshot): void {
    const current = new Set([...destinations.byRoute].map(([{ path }, { command }]) => routeKey(path, command)));
    for (const [server, { route }] of this.running) if (!current.has(route)) void server.stop('its route has changed');
  }
}
