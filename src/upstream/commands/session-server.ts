import { randomUUID } from 'node:crypto';
import {
  INVALID_REQUEST,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCNotification,
  type JSONRPCRequest,
  type RequestId,
  SUPPORTED_PROTOCOL_VERSIONS,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { Refusal } from '../../core/refusal.js';
import { errorMessage, errorResponse, type Reply } from './reply.js';
import { RunningServer } from './running-server.js';
import type { ServerParts } from './server-calls.js';

const MAX_WAITING_MESSAGES = 100;
const MAX_WAITING_BYTES = 1024 * 1024;
const CANCELLED = new Refusal('conflict', 'The request was cancelled.');

type OwnMessage = JSONRPCRequest | JSONRPCNotification;

/** A process that serves one MCP session, from `initialize` to `DELETE`. */
export class SessionServer extends RunningServer {
  readonly sessionId = randomUUID();
  private readonly transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: () => this.sessionId,
  });
  /** By the client's id. `serverId` is set once the transport has accepted the request. */
  private readonly requests = new Map<unknown, { reply: Reply; serverId?: number }>();
  /** The client's GET stream. */
  private listener: Reply | undefined;
  /** The server's own messages for which no stream was open. Many ask for roots before the client listens. */
  private waiting: OwnMessage[] = [];
  private waitingBytes = 0;

  constructor(parts: ServerParts) {
    super(parts, false);
    this.transport.onmessage = this.fromClient.bind(this);
    this.transport.onclose = () => void this.stop('its session was closed');
  }

  async handle(request: Request, body: unknown, reply: Reply): Promise<void> {
    const call = isJSONRPCRequest(body) ? body : undefined;
    this.use(reply, request.method === 'GET');
    if (call && this.requests.has(call.id))
      return reply.send(errorResponse(400, INVALID_REQUEST, 'A request with this id is still under way.'));
    if (call) this.requests.set(call.id, { reply });
    if (!this.calls.hasAnswered) void reply.closed.then(this.stopUnlessInitialized.bind(this));
    const response = await this.transport.handleRequest(request, { parsedBody: body });
    if (call && !response.ok) this.requests.delete(call.id);
    if (request.method === 'GET' && response.ok) this.listener = reply;
    if (response.ok) this.sendWaiting();
    return reply.send(response, call !== undefined);
  }

  /** Over stdio a message does not say which request it belongs to, so one that may belong to a call goes with the latest. */
  protected onUnrelated(message: OwnMessage): void {
    const isListening = this.listener?.isClosed === false;
    const isAboutSession = /^notifications\/.*(?:list_changed|updated)$/.test(message.method);
    const open = [...this.requests].filter(([, { reply, serverId }]) => !reply.isClosed && serverId !== undefined);
    const latest = (isListening && isAboutSession) || !this.calls.hasAnswered ? undefined : open.at(-1)?.[0];
    if (latest !== undefined || isListening) this.toClient(message, latest as RequestId | undefined);
    else this.keepWaiting(message);
  }

  protected override onEnding(): void {
    void this.transport.close();
  }

  private stopUnlessInitialized(): void {
    if (!this.calls.hasAnswered) void this.stop('its session did not begin');
  }

  private keepWaiting(message: OwnMessage): void {
    const isFull = this.waiting.length >= MAX_WAITING_MESSAGES || this.waitingBytes >= MAX_WAITING_BYTES;
    if (!isFull) {
      this.waiting.push(message);
      this.waitingBytes += JSON.stringify(message).length;
    } else if ('id' in message) {
      this.calls.send(errorMessage(message.id, new Refusal('unavailable', 'The client is not listening.')));
    }
  }

  private sendWaiting(): void {
    const { waiting } = this;
    this.waiting = [];
    this.waitingBytes = 0;
    for (const message of waiting) this.onUnrelated(message);
  }

  private toClient(message: JSONRPCMessage, relatedRequestId?: RequestId): void {
    this.transport.send(message, { relatedRequestId }).catch(() => undefined);
  }

  private fromClient(message: JSONRPCMessage): void {
    if (!('method' in message)) this.calls.send(message);
    else if ('id' in message) this.forward(message);
    else if (message.method === 'notifications/cancelled') this.cancel(message.params);
    else this.calls.send(message);
  }

  private forward(request: JSONRPCRequest): void {
    const { id, method } = request;
    const entry = this.requests.get(id);
    if (!entry) return;
    entry.serverId = this.calls.request(request, {
      send: (message) => {
        const isAnswer = !('method' in message);
        if (isAnswer) this.requests.delete(id);
        this.toClient(message, id);
        if (isAnswer && method === 'initialize') this.noteInitialized(message);
      },
      fail: (refusal) => {
        if (!entry.reply.refuse(refusal)) this.toClient(errorMessage(id, refusal));
      },
    });
  }

  /** The client and the server may agree on a revision that the SDK does not know. */
  private noteInitialized(answer: JSONRPCMessage): void {
    if (!('result' in answer)) return void this.stop('it refused to initialize');
    this.transport.setSupportedProtocolVersions([
      ...SUPPORTED_PROTOCOL_VERSIONS,
      String(answer.result.protocolVersion),
    ]);
  }

  private cancel(params: JSONRPCNotification['params']): void {
    const id = params?.requestId as RequestId;
    const serverId = this.requests.get(id)?.serverId;
    if (serverId === undefined) return;
    this.requests.delete(id);
    this.calls.cancel(serverId, params);
    // A cancelled request gets no answer, but the transport forgets a request only when it is given one.
    this.transport.closeSSEStream(id);
    this.toClient(errorMessage(id, CANCELLED));
    // Clients cancel when they time out. The ping's own time-out then ends a server that hangs.
    this.calls.request({ jsonrpc: '2.0', id, method: 'ping' }, { send: () => undefined, fail: () => undefined });
  }
}
