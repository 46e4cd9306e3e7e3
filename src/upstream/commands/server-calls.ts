import {
  type JSONRPCMessage,
  type JSONRPCNotification,
  type JSONRPCRequest,
  SUBSCRIPTION_ID_META_KEY,
} from '@modelcontextprotocol/server';
import type { LiveConfig } from '../../config/live-config.js';
import type { ServerCommand } from '../../config/server-command.js';
import { Refusal } from '../../core/refusal.js';
import { ServerProcess, StartError } from '../../stdio/server-process.js';
import type { Log } from '../../telemetry/log.js';

const FAILED = 'an MCP server failed';
/** Clients give up after a minute, and should learn the cause before that. */
const MAX_START_SECONDS = 50;
const MAX_OWED_BY_CLIENT = 1000;
/** These are silent for as long as nothing happens. */
const OPEN_ENDED = ['subscriptions/listen', 'events/stream', 'tasks/result'];

/** Whoever waits for the answer to one request. */
export interface Caller {
  /** Gets the answer, and before it any message that names the request. */
  send(message: JSONRPCMessage): void;
  /** The server has ended, and will not answer. */
  fail(refusal: Refusal): void;
}

export interface CallEvents {
  /** A request or notification of the server's that names no request. */
  unrelated(message: JSONRPCRequest | JSONRPCNotification): void;
  /** The server is ending, and every caller has been told. */
  ending(): void;
}

export interface ServerParts {
  command: ServerCommand;
  config: LiveConfig;
  /** Names the route and the actor in each line. */
  log: Log;
}

interface Call {
  request: JSONRPCRequest;
  caller: Caller;
  timer: NodeJS.Timeout | undefined;
}

function withMeta<Fields extends { _meta?: object }>(fields: Fields | undefined, meta: object): Fields {
  return { ...fields, _meta: { ...fields?._meta, ...meta } } as Fields;
}

/**
 * The requests that one server has yet to answer. Each gets an id of the gateway's, so that a caller which reuses an id
 * cannot get one request's answer as another's, past that request's filters.
 */
export class ServerCalls {
  readonly process: ServerProcess;
  /** The server has answered some request. */
  hasAnswered = false;
  private readonly calls = new Map<unknown, Call>();
  /** The server's own requests. While the client owes it an answer, its silence is no fault. */
  private readonly owedByClient = new Set<unknown>();
  private lastId = 0;
  private ended: Refusal | undefined;

  /** With `isShared`, several clients use the server, so their progress tokens are replaced too. */
  constructor(
    private readonly parts: ServerParts,
    private readonly events: CallEvents,
    private readonly isShared: boolean,
  ) {
    try {
      this.process = new ServerProcess(parts.command, {
        message: this.receive.bind(this),
        failed: this.reportFailure.bind(this),
      });
    } catch (error) {
      if (!(error instanceof StartError)) throw error;
      parts.log.warn({ problem: error.message, output: '' }, FAILED);
      throw new Refusal('upstream_unreachable', `The MCP server ${error.message}.`);
    }
    if (this.process.pid !== undefined) parts.log.info({ pid: this.process.pid }, 'started an MCP server');
  }

  /** Returns the id by which the server knows the request. */
  request(request: JSONRPCRequest, caller: Caller): number {
    const id = ++this.lastId;
    if (this.ended) {
      caller.fail(this.ended);
      return id;
    }
    this.calls.set(id, { request, caller, timer: OPEN_ENDED.includes(request.method) ? undefined : this.startTimer() });
    const replacesToken = this.isShared && request.params?._meta?.progressToken !== undefined;
    this.process.send({
      ...request,
      id,
      ...(replacesToken && { params: withMeta(request.params, { progressToken: id }) }),
    });
    return id;
  }

  /** Passes on a notification, or the client's answer to a request of the server's. */
  send(message: JSONRPCMessage): void {
    if (!('method' in message) && this.owedByClient.delete(message.id))
      for (const { timer } of this.calls.values()) timer?.refresh();
    this.process.send(message);
  }

  cancel(id: number, params?: object): void {
    if (!this.forget(id)) return;
    this.process.send({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { ...params, requestId: id } });
  }

  /** `reason` completes "The MCP server was stopped, because". */
  stop(reason: string): Promise<void> {
    const stopped = this.process.stop();
    if (this.ended) return stopped;
    this.parts.log.info({ pid: this.process.pid, reason }, 'stopped an MCP server');
    this.failAll(new Refusal('upstream_unreachable', `The MCP server was stopped, because ${reason}.`));
    return stopped;
  }

  private startTimer(): NodeJS.Timeout {
    const { upstream_timeout: limit } = this.parts.config.current.config.limits;
    const seconds = this.hasAnswered || this.isShared ? limit : Math.min(limit, MAX_START_SECONDS);
    const timer = setTimeout(() => {
      if (this.owedByClient.size > 0) return void timer.refresh();
      const hint = this.process.printedText ? ', and printed text that is not JSON-RPC' : '';
      void this.process.stop();
      this.reportFailure(`did not answer within ${seconds} s${hint}`, 'upstream_timeout');
    }, seconds * 1000);
    return timer;
  }

  private forget(id: unknown): boolean {
    clearTimeout(this.calls.get(id)?.timer);
    return this.calls.delete(id);
  }

  private receive(message: JSONRPCMessage): void {
    if ('method' in message) {
      this.receiveOwn(message);
      return;
    }
    const call = this.calls.get(message.id);
    if (!call) return;
    this.forget(message.id);
    this.hasAnswered = true;
    const { id } = call.request;
    if ('result' in message && message.result._meta?.[SUBSCRIPTION_ID_META_KEY] !== undefined)
      call.caller.send({ ...message, id, result: withMeta(message.result, { [SUBSCRIPTION_ID_META_KEY]: id }) });
    else call.caller.send({ ...message, id });
  }

  private receiveOwn(message: JSONRPCRequest | JSONRPCNotification): void {
    const { method, params } = message;
    if ('id' in message) this.owedByClient.add(message.id);
    if (this.owedByClient.size > MAX_OWED_BY_CLIENT) this.process.fail('flooded its output');
    if (method === 'notifications/cancelled') this.owedByClient.delete(params?.requestId);
    const subscriber = this.calls.get(params?._meta?.[SUBSCRIPTION_ID_META_KEY]);
    const progressing = method === 'notifications/progress' ? this.callWithToken(params?.progressToken) : undefined;
    if (subscriber) {
      const meta = { [SUBSCRIPTION_ID_META_KEY]: subscriber.request.id };
      subscriber.caller.send({ ...message, params: withMeta(params, meta) });
    } else if (progressing) {
      progressing.timer?.refresh();
      const progressToken = progressing.request.params?._meta?.progressToken;
      progressing.caller.send({ ...message, params: { ...params, progressToken } });
    } else {
      this.events.unrelated(message);
    }
  }

  private callWithToken(token: unknown): Call | undefined {
    if (this.isShared) return this.calls.get(token);
    return [...this.calls.values()].find(({ request }) => request.params?._meta?.progressToken === token);
  }

  private reportFailure(
    problem: string,
    code: 'upstream_unreachable' | 'upstream_timeout' = 'upstream_unreachable',
  ): void {
    const { pid, lastOutput: output } = this.process;
    this.parts.log.warn({ pid, problem, output }, FAILED);
    const effect = this.hasAnswered ? ' It may have acted on this call.' : '';
    const hint = output === '' ? '' : " The gateway's log has its last output.";
    this.failAll(new Refusal(code, `The MCP server ${problem}.${effect}${hint}`));
  }

  private failAll(refusal: Refusal): void {
    this.ended = refusal;
    for (const [id, { caller }] of this.calls) {
      this.forget(id);
      caller.fail(refusal);
    }
    this.events.ending();
  }
}
