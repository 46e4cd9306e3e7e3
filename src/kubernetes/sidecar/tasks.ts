import type { Services } from '../../app/assemble.js';
import { type Address, formatAddress, parseAddress } from '../../config/values.js';
import { Listener } from '../../http/listener.js';
import { backgroundErrors } from '../../telemetry/log.js';
import { watchForBypass } from './bypass-watch.js';
import { type PodEnvironment, VARIABLES } from './environment.js';
import { withIpv4Fallback } from './ipv4-fallback.js';
import { ProbeRelay } from './probe-relay.js';

const PROBE_CONNECTIONS = 256;

function addressOf(upstream: string): Address {
  const { hostname, port, protocol } = new URL(upstream);
  return parseAddress(`${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`);
}

/** Starts the probe relay and the bypass check, if the pod asks for them. Returns a function that stops them. */
export async function startSidecarTasks(pod: PodEnvironment, services: Services): Promise<() => Promise<void>> {
  const { config, log } = services;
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
  const loopback = pod[VARIABLES.requireClosed] ? agent : undefined;
  const watch = addresses.length > 0 ? watchForBypass({ addresses, loopback }, services) : undefined;
  // The sidecar's preStop hook sends this signal.
  if (watch) {
    process.on('SIGUSR2', () => {
      log.info('the pod is ending, so connections are no longer kept open');
      services.pod.ending.abort();
    });
  }
  return async () => {
    await Promise.all([watch?.stop(), relay?.drain(AbortSignal.abort())]);
  };
}
