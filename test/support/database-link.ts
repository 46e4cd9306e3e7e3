import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/** A relay on loopback between one client and a test's PostgreSQL server. It counts round trips, and can fail. */
export class DatabaseLink {
  url = '';
  /** Counted on every connection but the one that polls the revision. */
  roundTrips = 0;
  /** Drops all traffic and closes no connection, like a network partition. */
  silent = false;
  /** The next statement with this text in it is run, and its connection is cut before the response. */
  dropResponseTo?: string;
  /** Called after each COMMIT is passed to the server, before the client can learn of its result. */
  onCommit?: () => void;
  /** Called with what the client sends, before the server gets it. */
  onSend?: (chunk: Buffer) => void;

  static async to(databaseUrl: string) {
    const [link, url] = [new DatabaseLink(), new URL(databaseUrl)];
    const port = Number(url.port);
    const server = createServer({ noDelay: true }, (client) =>
      link.relay(client, connect({ port, host: '127.0.0.1', noDelay: true })),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    url.port = String((server.address() as AddressInfo).port);
    link.url = url.href;
    return link;
  }

  private relay(client: Socket, server: Socket) {
    let [unread, polls, dropsResponse] = [Buffer.alloc(0), undefined as boolean | undefined, false];
    client.on('data', (chunk) => {
      if (this.silent) return;
      polls ??= chunk.includes('cortexgate-revision');
      if (this.dropResponseTo && chunk.includes(this.dropResponseTo))
        [dropsResponse, this.dropResponseTo] = [true, undefined];
      this.onSend?.(chunk);
      server.write(chunk);
      if (chunk.includes('COMMIT')) this.onCommit?.();
    });
    server.on('data', (chunk) => {
      // Each message is a type and a length. A round trip ends with ReadyForQuery, which follows its commit.
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= 5 && unread.length > unread.readUInt32BE(1)) {
        const ready = unread.toString('latin1', 0, 1) === 'Z';
        if (ready && !polls) this.roundTrips += 1;
        if (ready && dropsResponse) client.destroy();
        unread = unread.subarray(1 + unread.readUInt32BE(1));
      }
      if (!this.silent && !dropsResponse) client.write(chunk);
    });
    client.on('error', () => undefined).on('close', () => server.destroy());
    server.on('error', () => undefined).on('close', () => client.destroy());
  }
}
