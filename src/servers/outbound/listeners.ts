import type { Address } from '../../config/values.js';
import type { PodState } from '../pod-state.js';
import type { PipelineParts } from '../proxy/pipeline.js';
import type { Server, ServerStatus } from '../server.js';
import { LiveOutboundKey } from './outbound-key.js';
import { OutboundServer } from './server.js';
import { ServiceCalls } from './service-calls.js';

/** A resolver might take "localhost" to an address that is not loopback. */
function literal({ host, port }: Address): Address {
  return { host: host === 'localhost' ? '127.0.0.1' : host, port };
}

/** The outbound listener, and the port of each service that has its own, by name. There are none without `outbound`. */
export function outboundServers(
  parts: PipelineParts & { pod: PodState },
  status: ServerStatus,
): Record<string, Server> {
  const { outbound } = parts.config.current.config;
  if (!outbound) return {};
  const key = new LiveOutboundKey(parts.config, parts.log, parts.pod);
  const services = new ServiceCalls(parts, key, status);
  const main = new OutboundServer(literal(outbound.listen), { ...parts, key, services }, status);
  const servers: Record<string, Server> = { outbound: main };
  for (const [service, { listen }] of outbound.services) {
    if (!listen) continue;
    servers[`services.${service}`] = {
      address: literal(listen),
      settings: (snapshot) => main.settings(snapshot),
      handle: (exchange) => services.handle(exchange, { service, prefix: '' }),
      refuse: (refusal) => main.refuse(refusal),
      onDraining: () => {
        services.drain();
      },
    };
  }
  return servers;
}
