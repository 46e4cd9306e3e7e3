import http from 'node:http';
import https from 'node:https';
import { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import type { ConnectionOptions } from 'node:tls';
import { promisify } from 'node:util';
import { buildConnector, Client } from 'undici';
import { causeOf } from '../core/input-error.js';
import { portOf, proxyFor } from './proxy-settings.js';

const MAX_TUNNEL_MILLISECONDS = 10_000;

/** The TLS settings apply to the target. An https proxy is checked against Node's own authorities. */
type ConnectOptions = ConnectionOptions & { signal?: AbortSignal };

/** The proxy opened no tunnel, so the target has received nothing. */
export class ProxyError extends Error {
  readonly code = 'PROXY_FAILED';

  constructor(proxy: URL, authority: string, cause: unknown) {
    super(`the proxy at ${proxy.host} opened no tunnel to ${authority}: ${causeOf(cause)}`);
  }
}

function credentialsOf({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { 'proxy-authorization': `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}` };
}

async function openTunnel(proxy: URL, target: URL, signal: AbortSignal | undefined): Promise<Socket> {
  const authority = `${target.hostname}:${portOf(target)}`;
  const connect = buildConnector({ signal, timeout: MAX_TUNNEL_MILLISECONDS });
  const client = new Client(proxy.origin, {
    headersTimeout: MAX_TUNNEL_MILLISECONDS,
    // undici would check the proxy's certificate against the Host header, which names the target.
    connect: (options, callback) => {
      connect({ ...options, servername: undefined }, callback);
    },
  });
  try {
    const headers = { host: authority, ...credentialsOf(proxy) };
    const { statusCode, socket } = await client.connect({ path: authority, headers });
    // Whoever uses the socket learns of a failure through listeners of its own.
    socket.on('error', () => undefined);
    if (statusCode >= 200 && statusCode < 300 && socket instanceof Socket) return socket;
    socket.destroy();
    throw new Error(`it answered ${statusCode}`);
  } catch (error) {
    throw new ProxyError(proxy, authority, error);
  } finally {
    void client.destroy();
  }
}

/**
 * The `connect` option for every undici dispatcher that may call another host. It connects directly, or through the
 * proxy that the environment names. Plain HTTP is tunnelled too, so that the proxy neither rewrites nor caches a request,
 * and its error page is never taken for the target's response.
 */
export function connector(
  options: ConnectOptions = {},
  chooseProxy: (target: URL) => URL | undefined = proxyFor,
): buildConnector.connector {
  const connect = promisify(buildConnector(options)) as (target: buildConnector.Options) => Promise<Socket>;
  async function open(target: buildConnector.Options): Promise<Socket> {
    const url = new URL(`${target.protocol}//${target.host}`);
    const proxy = chooseProxy(url);
    if (!proxy) return connect(target);
    const tunnel = await openTunnel(proxy, url, options.signal);
    return url.protocol === 'https:' ? connect({ ...target, httpSocket: tunnel }) : tunnel;
  }
  return (target, callback) => {
    open(target).then(
      (socket) => {
        callback(null, socket);
      },
      (error: unknown) => {
        callback(error as Error, null);
      },
    );
  };
}

/** The same connections for `node:http`, as an agent for one request to `url`. */
export function httpAgent({ protocol, host, hostname, port }: URL, options: ConnectOptions = {}): http.Agent {
  const agent = protocol === 'https:' ? new https.Agent() : new http.Agent();
  const target = { protocol, host, hostname: hostname.replace(/[[\]]/g, ''), port };
  agent.createConnection = (_request, callback) => {
    connector(options)(target, callback as buildConnector.Callback);
    return undefined;
  };
  return agent;
}
