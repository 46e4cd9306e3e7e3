import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';

/** Serves on loopback, keeps idle connections, and prints its URL. */
export function listen(handle: RequestListener): void {
  const server = createServer(handle);
  server.keepAliveTimeout = 0;
  server.listen(0, '127.0.0.1', () => {
    console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  });
}
