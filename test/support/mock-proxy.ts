import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { onTestFinished, vi } from 'vitest';

/** Replaces the machine's own proxy variables, until the test ends. */
export function useProxyVariables(values: Record<string, string>) {
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY']) {
    vi.stubEnv(name.toLowerCase(), undefined);
    vi.stubEnv(name, values[name]);
  }
  onTestFinished(() => void vi.unstubAllEnvs());
}

/**
 * A proxy that this process uses until the test ends. It tunnels only to the loopback ports in `ports`, keyed as in
 * `hub.test:443`, and answers 403 for every other target.
 */
export async function startMockProxy(ports: Record<string, number | string> = {}, certificate?) {
  const proxy = { ports, tunnels: [] as string[], credentials: [] as unknown[], silent: false, url: '' };
  const sockets = new Set<Duplex>();
  const server = certificate ? https.createServer(certificate) : http.createServer();
  server.on('connect', (request, socket) => {
    sockets.add(socket.on('error', () => undefined));
    proxy.tunnels.push(request.url!);
    proxy.credentials.push(request.headers['proxy-authorization']);
    if (proxy.silent) return;
    const port = ports[request.url!];
    if (port === undefined) return void socket.end('HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n');
    const target = connect(Number(port), '127.0.0.1', () => {
      socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
      socket.pipe(target).pipe(socket);
    });
    sockets.add(target.on('error', () => socket.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  proxy.url = `${certificate ? 'https' : 'http'}://127.0.0.1:${(server.address() as any).port}`;
  useProxyVariables({ HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url });
  return proxy;
}
