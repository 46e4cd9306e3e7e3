import { throttle } from '../core/throttle.js';
import { Listener } from '../http/listener.js';
import { AdminServer } from '../servers/admin/server.js';
import { outboundServers } from '../servers/outbound/listeners.js';
import { ProxyServer } from '../servers/proxy/server.js';
import type { Server, ServerStatus } from '../servers/server.js';
import { backgroundErrors, type Log } from '../telemetry/log.js';
import type { Services } from './assemble.js';

/**
 * Every listener, by name. They open in this order and close in the reverse, so that probes are answered, and the agent
 * can make its own calls, while the proxy port drains.
 */
function serversOf(services: Services, status: ServerStatus): Record<string, Server> {
  return {
    admin: new AdminServer(services, status),
    ...outboundServers(services, status),
    proxy: new ProxyServer(services),
  };
}

export type Closer = (deadline: AbortSignal) => void | Promise<void>;

function reportCuts(log: Log, listener: string): (count: number) => void {
  const mayLog = throttle(1);
  let total = 0;
  return (count) => {
    total += count;
    if (mayLog()) log.warn({ listener, total }, 'cut stalled connections that held more than limits.bytes_in_flight');
  };
}

/** Opens the ports, adds what closes each to `closers`, and returns their URLs. */
export async function startServers(services: Services, closers: Closer[]): Promise<ServerStatus['urls']> {
  const { config, log } = services;
  const status = { urls: {} as ServerStatus['urls'], ready: false };
  for (const [name, server] of Object.entries(serversOf(services, status))) {
    const listener = new Listener(server, server.settings(config.current), reportCuts(log, name));
    config.on('loaded', (snapshot) => {
      listener.configure(server.settings(snapshot));
    });
    services.pod.ending.signal.addEventListener('abort', () => {
      listener.endKeepAlive();
    });
    closers.push(async (deadline) => {
      status.ready = false;
      server.onDraining?.();
      await listener.drain(deadline);
      await server.close?.();
    });
    status.urls[name] = await listener.listen(server.address, backgroundErrors(log, 'accepting a connection'));
    server.onListening?.(listener);
  }
  status.ready = true;
  return status.urls;
}
