import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { reservePort } from './ports.js';

/** A real HTTP server on loopback that records what reaches it. It closes when the test ends. */
export class Agent {
  readonly received: { method: string; url: string; headers: any; body: string }[] = [];

  /** Replace this to send another response. */
  respond = (_request: IncomingMessage, response: ServerResponse): unknown =>
    response.setHeader('content-type', 'application/json').end('{"status":"taken"}');

  readonly server = createServer((request, response) => {
    buffer(request).then(
      (body) => {
        this.received.push({
          method: request.method!,
          url: request.url!,
          headers: request.headers,
          body: body.toString(),
        });
        this.respond(request, response);
      },
      () => response.destroy(),
    );
  });

  private constructor(readonly port: number) {}

  static async start() {
    const { port, release } = await reservePort();
    const agent = new Agent(port);
    onTestFinished(() => (agent.close(), release()));
    await agent.listen();
    return agent;
  }

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  /** After `close`, it listens on the same port again. */
  async listen() {
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
  }

  close() {
    this.server.close().closeAllConnections();
  }
}
