import {
  type JSONRPCNotification,
  type JSONRPCRequest,
  type MessageClassification,
  METHOD_NOT_FOUND,
  PerRequestHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { Refusal } from '../../core/refusal.js';
import { errorMessage, errorResponse, type Reply } from './reply.js';
import { RunningServer } from './running-server.js';
import type { Caller, ServerParts } from './server-calls.js';

/** A process that serves all of one actor's requests in MCP's stateless revision. */
export class StatelessServer extends RunningServer {
  private readonly callers = new Set<Caller>();

  constructor(parts: ServerParts) {
    super(parts, true);
  }

  handle(request: JSONRPCRequest, classification: MessageClassification, reply: Reply): void {
    this.use(reply, request.method === 'subscriptions/listen');
    const isProbe = request.method === 'server/discover' && !this.calls.hasAnswered;
    const transport = new PerRequestHTTPServerTransport({ classification });
    let hasSent = false;
    const caller: Caller = {
      send: (message) => {
        hasSent = true;
        void transport.send(message, { relatedRequestId: request.id });
        if (isProbe && 'error' in message && this.callers.size === 1) void this.stop('it needs a session');
      },
      fail: (refusal) => {
        // Some servers exit on a request that comes before `initialize`. A 400 makes the client try that next.
        if (isProbe) void reply.send(errorResponse(400, METHOD_NOT_FOUND, refusal.reason));
        else if (hasSent || !reply.refuse(refusal)) void transport.send(errorMessage(request.id, refusal));
      },
    };
    transport.onmessage = () => {
      this.callers.add(caller);
      const id = this.calls.request(request, caller);
      void reply.closed.then(() => {
        this.callers.delete(caller);
        // In this revision, closing the response is how a client cancels.
        this.calls.cancel(id);
        return transport.close();
      });
    };
    void transport.start();
    transport.handleMessage(request).then(reply.send.bind(reply), reply.abort.bind(reply));
  }

  /** This revision has no stream but a request's own, so such a message can be passed on only if there is one request. */
  protected onUnrelated(message: JSONRPCRequest | JSONRPCNotification): void {
    const [only, ...others] = this.callers;
    if ('id' in message) this.calls.send(errorMessage(message.id, new Refusal('unavailable', 'There is no session.')));
    else if (others.length === 0 && message.method === 'notifications/message') only?.send(message);
  }
}
