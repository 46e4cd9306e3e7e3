import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Message } from '../../client/ipoll.js';
import { parseName } from '../../core/names.js';

const MAX_MESSAGES = 1000;

interface StoredMessage extends Message {
  status: 'pending' | 'read' | 'responded';
  created_at: string;
}

type Reply = [status: number, body: object];

const textOf = (value: unknown): string => (typeof value === 'string' ? value : '');

/**
 * A small I-Poll agent. It checks no signature, and takes the sender from `Cortex-Actor`, which only the gateway
 * sets.
 */
export class SampleAgent {
  readonly messages: StoredMessage[] = [];
  url = '';
  private count = 0;
  /** A hold is delivered at least once, so a repeat must not become a second message. */
  private readonly idempotencyKeys = new WeakMap<StoredMessage, string>();

  private readonly server = createServer((request, response) => {
    void this.handle(request)
      .catch((): Reply => [400, { error: 'the request cannot be read' }])
      .then(([status, body]) =>
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
      );
  });

  async listen(): Promise<void> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private async handle(request: IncomingMessage): Promise<Reply> {
    const { pathname, searchParams } = new URL(request.url ?? '/', this.url);
    const route = `${request.method} ${pathname}`;
    const actor = textOf(request.headers['cortex-actor']);
    if (route === 'GET /api/ipoll/status' || route === 'GET /health') {
      return [200, { status: 'online', messages: this.messages.length }];
    }
    if (route.startsWith('GET /api/ipoll/pull/')) return this.pull(actor, searchParams.get('mark_read') !== 'false');
    if (route !== 'POST /api/ipoll/push' && route !== 'POST /api/ipoll/respond')
      return [404, { error: 'no such route' }];
    const body = (await json(request)) as Record<string, unknown>;
    const key = textOf(request.headers['idempotency-key']);
    const repeated = this.messages.find(
      (message) => message.from === actor && this.idempotencyKeys.get(message) === key,
    );
    const message = repeated ?? (route.endsWith('push') ? this.push(actor, body) : this.respond(actor, body));
    if (!message) return [404, { error: 'you have no message with this poll_id' }];
    if (key) this.idempotencyKeys.set(message, key);
    return [200, { id: message.id, status: 'delivered' }];
  }

  private push(from: string, body: Record<string, unknown>): StoredMessage {
    const to = parseName(textOf(body.to_agent ?? body.to).trim()) ?? '';
    const type =
      textOf(body.poll_type ?? body.type)
        .trim()
        .toUpperCase() || 'PUSH';
    const message = this.store({ from, to, type, content: textOf(body.content) });
    if (type === 'TASK') this.store({ from: to, to: from, type: 'ACK', content: `Taken on: ${message.content}` });
    return message;
  }

  private respond(from: string, body: Record<string, unknown>): StoredMessage | undefined {
    const original = this.messages.find(({ id, to }) => id === body.poll_id && to === from);
    if (!original) return undefined;
    original.status = 'responded';
    return this.store({ from, to: original.from, type: 'ACK', content: textOf(body.response) });
  }

  private pull(agent: string, markRead: boolean): Reply {
    const waiting = this.messages.filter(({ to, status }) => to === agent && status === 'pending');
    const polls = structuredClone(waiting);
    if (markRead) for (const message of waiting) message.status = 'read';
    return [200, { agent, count: polls.length, polls }];
  }

  private store(fields: Pick<StoredMessage, 'from' | 'to' | 'type' | 'content'>): StoredMessage {
    const message: StoredMessage = {
      id: `m${++this.count}`,
      ...fields,
      status: 'pending',
      created_at: new Date().toISOString(),
    };
    if (this.messages.push(message) > MAX_MESSAGES) this.messages.shift();
    return message;
  }
}
