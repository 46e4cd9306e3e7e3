import type { Snapshot } from '../../config/snapshot.js';
import { type Address, formatAddress, parseAddress } from '../../config/values.js';
import { Listener } from '../../http/listener.js';
import { backgroundErrors, type Log } from '../../telemetry/log.js';
import type { Metrics } from '../../telemetry/metrics.js';
import { watchForBypass } from './bypass-watch.js';
import { type PodEnvironment, VARIABLES } from './environment.js';
import { withIpv4Fallback } from './ipv4-fallback.js';
import { ProbeRelay } from './probe-relay.js';

const PROBE_CONNECTIONS = 256;

interface SidecarServices {
  config: { readonly current: Snapshot };
  log: Log;
  metrics: Metrics;
}

function addressOf(upstream: string): Address {
  const { hostname, port, protocol } = new URL(upstream);
  return parseAddress(`${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`);
}

/** Starts the probe relay and the bypass check, if the pod asks for them. Returns a function that stops them. */
export async function startSidecarTasks(pod: PodEnvironment, services: SidecarServices): Promise<() => Promise<void>> {
  const { config, log, metrics } = services;
  const { upstream, store, limits } = config.current.config;
  const agent = upstream === undefined ? undefined : addressOf(upstream);

  if (pod[VARIABLES.ephemeral] && store === undefined) {
    log.warn(
      'the state dies with this pod, and with it holds, revocations, receipts and the replay memory: ' +
        'set the annotation cortexgate/state-claim, or a shared store in the config',
    );
  }

  const probes = pod[VARIABLES.probes];
  const settings = { limits: { ...limits, connections: PROBE_CONNECTIONS }, tls: undefined };
  const relay = probes && agent && new Listener(new ProbeRelay(agent, probes), settings);
  if (relay) {
    const address = parseAddress(await withIpv4Fallback(formatAddress(pod[VARIABLES.probeListen])));
    const url = await relay.listen(address, backgroundErrors(log, 'accepting a probe'));
    log.info({ url }, "relaying the agent's probes");
  }

  const addresses = agent ? pod[VARIABLES.podAddresses].map((host) => ({ host, port: agent.port })) : [];
  const watch = addresses.length > 0 ? watchForBypass(addresses, log, metrics) : undefined;
  return async () => {
    await Promise.all([watch?.stop(), relay?.drain(AbortSignal.abort())]);
  };
}
