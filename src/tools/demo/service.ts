import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { ActivityEvent } from '../../notifications/activity-event.js';

export const WEBHOOK_PATH = '/webhook';

/** An API that knows nothing of gateways, and only wants its key. It also stands in for the owner's webhook. */
export class SampleService {
  readonly key = `sk_${randomBytes(12).toString('hex')}`;
  /** How many times each call, such as `POST /refunds`, has come with the key. */
  readonly done = new Map<string, number>();
  /** The latest report that the webhook got. */
  report: ActivityEvent | undefined;
  url = '';

  private readonly server = createServer((request, response) => {
    void this.handle(request)
      .catch((): [number, object] => [400, { error: 'the request cannot be read' }])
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

  private async handle(request: IncomingMessage): Promise<[status: number, body: object]> {
    const { method, url, headers } = request;
    if (url === WEBHOOK_PATH) {
      const { events } = (await json(request)) as { events: ActivityEvent[] };
      this.report = events.findLast(({ type }) => type === 'acted') ?? this.report;
      return [200, {}];
    }
    if (headers.authorization !== `Bearer ${this.key}`) return [401, { error: 'this is not the key' }];
    const call = `${method} ${url?.replace(/\?.*/s, '')}`;
    this.done.set(call, (this.done.get(call) ?? 0) + 1);
    if (call === 'GET /calendar') return [200, { events: [{ at: '10:00', title: 'Incident review' }] }];
    return [200, call === 'GET /account' ? { key: this.key } : { status: 'done' }];
  }
}
