import {
  type FetchLike,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type JSONRPCResponse,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';

export interface RequestOptions {
  requestSignal?: AbortSignal;
  headers?: Record<string, string>;
}

/**
 * A client's session at an HTTP server. When the server has lost the session, an HTTP client initializes again. A stdio
 * client knows nothing of sessions, so this does it in the client's place.
 */
export class RemoteSession {
  private transport: StreamableHTTPClientTransport;
  private readonly waiters = new Map<unknown, (answer: JSONRPCResponse) => void>();
  private initialize: JSONRPCRequest | undefined;
  private renewal: Promise<void> | undefined;
  private readonly replaced = new Set<StreamableHTTPClientTransport>();

  /** `events.message` gets the server's own requests and notifications. */
  constructor(
    private readonly url: URL,
    private readonly fetch: FetchLike,
    private readonly events: { message(message: JSONRPCMessage): void; renewed(): void },
  ) {
    this.transport = this.newTransport();
  }

  /** Rejects if no answer comes. */
  async request(request: JSONRPCRequest, options: RequestOptions): Promise<JSONRPCResponse> {
    if (request.method === 'initialize') return this.open(this.transport, (this.initialize = request));
    const { transport } = this;
    try {
      return await this.exchange(transport, request, options);
    } catch (error) {
      // A 404 shows that the request did not run, so it is safe to send again.
      const isLost = error instanceof SdkHttpError && error.status === 404 && transport.sessionId !== undefined;
      if (!isLost || !this.initialize) throw error;
      if (transport === this.transport)
        await (this.renewal ??= this.renew(this.initialize).finally(() => (this.renewal = undefined)));
      return this.exchange(this.transport, request, options);
    }
  }

  /** Sends a notification or an answer. */
  send(message: JSONRPCMessage): Promise<void> {
    return this.transport.send(message);
  }

  /** Waits for the server to end the session, but no longer than `deadline`. */
  async close(deadline: Promise<unknown>): Promise<void> {
    await Promise.race([this.transport.terminateSession().catch(() => undefined), deadline]);
    await Promise.all([this.transport, ...this.replaced].map((transport) => transport.close()));
  }

  private newTransport(): StreamableHTTPClientTransport {
    const transport = new StreamableHTTPClientTransport(this.url, { fetch: this.fetch });
    transport.onmessage = (message) => {
      if ('method' in message) this.events.message(message);
      else this.waiters.get(message.id)?.(message);
    };
    void transport.start();
    return transport;
  }

  private async open(transport: StreamableHTTPClientTransport, initialize: JSONRPCRequest): Promise<JSONRPCResponse> {
    const answer = await this.exchange(transport, initialize);
    if ('result' in answer) transport.setProtocolVersion(String(answer.result.protocolVersion));
    return answer;
  }

  private async renew(initialize: JSONRPCRequest): Promise<void> {
    const transport = this.newTransport();
    const answer = await this.open(transport, { ...initialize, id: 'cortexgate-initialize' });
    if ('error' in answer) throw new Error(answer.error.message);
    await transport.send({ jsonrpc: '2.0', method: 'notifications/initialized' });
    // The old transport stays open for the requests that have yet to get their own 404.
    for (const older of this.replaced) void older.close();
    this.replaced.clear();
    this.replaced.add(this.transport);
    this.transport = transport;
    this.events.renewed();
  }

  private exchange(
    transport: StreamableHTTPClientTransport,
    request: JSONRPCRequest,
    options: RequestOptions = {},
  ): Promise<JSONRPCResponse> {
    return new Promise<JSONRPCResponse>((resolve, reject) => {
      const onRequestStreamEnd = (): void => {
        reject(new Error('the response ended early, and the call may have run'));
      };
      this.waiters.set(request.id, resolve);
      options.requestSignal?.addEventListener('abort', onRequestStreamEnd);
      transport.send(request, { ...options, onRequestStreamEnd }).catch(reject);
    }).finally(() => this.waiters.delete(request.id));
  }
}
