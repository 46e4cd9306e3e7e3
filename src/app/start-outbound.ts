import type { Snapshot } from '../config/snapshot.js';
import { Listener, type ListenerSettings } from '../http/listener.js';
import type { Services } from '../servers/services.js';
import { OutboundPath } from '../servers/outbound/server.js';
import { dialable } from '../servers/outbound/own-gateway.js';
import { backgroundErrors } from '../telemetry/log.js';

export interface RunningOutbound {
  url: string;
  /** Says where the proxy port is, once that is open. */
  reachGatewayAt(url: string): void;
  drain(deadline: AbortSignal): Promise<void>;
}

const settingsOf = ({ config }: Snapshot): ListenerSettings => ({ limits: config.limits, tls: undefined });

/** Opens the outbound listener, if the config has one. */
export async function startOutbound(services: Services, adminUrl: string): Promise<RunningOutbound | undefined> {
  const { config, log, holds, senders } = services;
  const { outbound } = config.current.config;
  if (!outbound) return undefined;
  const path = new OutboundPath(services);
  const listener = new Listener(path, settingsOf(config.current));
  config.on('loaded', (snapshot) => {
    listener.configure(settingsOf(snapshot));
  });
  holds.steps.on('step', (step, hold) => {
    if (step === 'delivered') senders.noteDelivery(hold);
  });
  // What a resolver makes of "localhost" is not known to be loopback.
  const host = outbound.listen.host === 'localhost' ? '127.0.0.1' : outbound.listen.host;
  const url = await listener.listen({ ...outbound.listen, host }, backgroundErrors(log, 'accepting a connection'));
  path.urls.barred.push(adminUrl, url);
  return {
    url,
    reachGatewayAt(gatewayUrl) {
      path.urls.gateway = dialable(gatewayUrl);
    },
    drain: (deadline) => listener.drain(deadline).then(() => path.close()),
  };
}
