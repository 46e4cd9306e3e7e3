import { AdminPath } from '../servers/admin/server.js';
import { LiveConfig } from '../config/live-config.js';
import { loadConfig } from '../config/load-config.js';
import type { Overrides, Snapshot } from '../config/snapshot.js';
import { causeOf, InputError } from '../core/input-error.js';
import type { NetworkSettings } from '../evidence/claims/public-network.js';
import { Listener, type ListenerSettings } from '../http/listener.js';
import { RequestPath } from '../servers/proxy/server.js';
import type { Services } from '../servers/services.js';
import { fastestEd25519 } from '../proof/ed25519.js';
import type { KeyPair } from '../proof/key-file.js';
import { Chain } from '../receipts/chain.js';
import { Committer } from '../receipts/committer.js';
import { receiptsFolder } from '../receipts/segments.js';
import { loadGatewayKey, lockStateFolder } from '../store/state-folder.js';
import { countPending } from '../store/store.js';
import { backgroundErrors, createLog, type Log } from '../telemetry/log.js';
import { Metrics } from '../telemetry/metrics.js';
import { assemble } from './assemble.js';
import { openStore } from './open-store.js';
import { startOutbound } from './start-outbound.js';
import { startMaintenance } from './maintenance.js';

const ADMIN_CONNECTIONS = 1000;

export interface GatewayOptions {
  overrides?: Overrides;
  /** In place of JSON lines on standard output. */
  log?: Log;
  /** Where claims are verified, in place of the public Internet. */
  network?: NetworkSettings;
}

export interface RunningGateway {
  /** Of the proxy port and of the admin port, with the port that was chosen where the config says 0. */
  url: string;
  adminUrl: string;
  /** Absent where the config has no outbound listener. */
  outboundUrl?: string;
  services: Services;
  /** Drains, and closes everything. It may be called again. */
  stop(): Promise<void>;
}

type Closer = (deadline: AbortSignal) => void | Promise<void>;

function proxySettings({ config, certificates }: Snapshot): ListenerSettings {
  return { limits: config.limits, tls: certificates.listener };
}

function adminSettings({ config, certificates }: Snapshot): ListenerSettings {
  return { limits: { ...config.limits, headers: 16 * 1024, connections: ADMIN_CONNECTIONS }, tls: certificates.admin };
}

function openChain(stateFolder: string, keyPair: KeyPair): Chain {
  try {
    return new Chain(receiptsFolder(stateFolder), keyPair);
  } catch (error) {
    throw new InputError(`cannot open the receipts in ${receiptsFolder(stateFolder)}: ${causeOf(error)}`);
  }
}

async function openServices(
  config: LiveConfig,
  log: Log,
  closers: Closer[],
  network?: NetworkSettings,
): Promise<Services> {
  const { stateFolder, config: settings } = config.current;
  closers.push(lockStateFolder(stateFolder));
  const chain = openChain(stateFolder, loadGatewayKey(stateFolder, settings.name));
  const store = await openStore(config.current);
  closers.push(() => store.close());
  const committer = new Committer(store, chain, config);
  closers.push(() => committer.close());
  if (chain.droppedBytes > 0) {
    log.warn({ bytes: chain.droppedBytes }, 'cut off a torn tail of the receipts');
    await committer
      .record({ event: 'chain', step: 'tail_repaired', detail: { bytes: chain.droppedBytes } })
      .catch(backgroundErrors(log, 'recording a repair'));
  }
  const services = assemble({ config, log, metrics: new Metrics(), store, committer }, network);
  closers.push(() => services.upstream.close());
  closers.push(() => services.hub.close());
  return services;
}

function observe({ metrics, store, openResponses, log }: Services, proxy: Listener, path: RequestPath): void {
  metrics.observe('holds_pending', 'Holds that are held, or released and not yet delivered.', async () =>
    countPending(await store.holdUsage()),
  );
  metrics.observe('connections', 'Open connections on the proxy port.', () => proxy.connectionCount);
  metrics.observe('requests_in_flight', 'Admitted requests that are still being answered.', () => openResponses.size);
  metrics.observe('bytes_in_flight', 'Request bodies in memory.', () => path.bodies.bytesInFlight);
  const implementation = fastestEd25519().name;
  metrics.verifier.set({ implementation }, 1);
  if (implementation !== 'libsodium')
    log.warn('libsodium cannot be loaded here, so signatures are verified by much slower portable code');
}

async function listen(
  services: Services,
  closers: Closer[],
): Promise<Pick<RunningGateway, 'url' | 'adminUrl' | 'outboundUrl'>> {
  const { config, log } = services;
  const onError = backgroundErrors(log, 'accepting a connection');
  const [requestPath, adminPath] = [new RequestPath(services), new AdminPath(services)];
  const proxy = new Listener(requestPath, proxySettings(config.current));
  const admin = new Listener(adminPath, adminSettings(config.current));
  config.on('loaded', (snapshot) => {
    proxy.configure(proxySettings(snapshot));
    admin.configure(adminSettings(snapshot));
  });
  observe(services, proxy, requestPath);

  // The admin port closes after the proxy port has drained, so that probes and scrapes are answered meanwhile.
  closers.push((deadline) => admin.drain(deadline));
  const adminUrl = await admin.listen(config.current.config.admin, onError);
  // So does the outbound listener: the agent may need it to finish the requests that it has.
  const outbound = await startOutbound(services, adminUrl);
  if (outbound) closers.push((deadline) => outbound.drain(deadline));
  closers.push((deadline) => ((adminPath.serving = false), proxy.drain(deadline)));
  closers.push(() => {
    requestPath.calls.waiting.drain();
  });
  const url = await proxy.listen(config.current.config.listen, onError);
  outbound?.reachGatewayAt(url);
  adminPath.serving = true;
  return { url, adminUrl, outboundUrl: outbound?.url };
}

/** Starts a gateway in this process. A problem that a person can mend is thrown as an `InputError`, with nothing left open. */
export async function startGateway(
  configFile: string,
  { overrides, log: givenLog, network }: GatewayOptions = {},
): Promise<RunningGateway> {
  const config = new LiveConfig(await loadConfig(configFile, { overrides }), overrides);
  const log = givenLog ?? createLog(config.current.config.log_level);
  if (!givenLog) config.on('loaded', (snapshot) => (log.level = snapshot.config.log_level));

  const closers: Closer[] = [];
  let stopping: Promise<void> | undefined;
  const closeAll = async (): Promise<void> => {
    const deadline = AbortSignal.timeout(Math.ceil(config.current.config.limits.drain_timeout * 1000));
    for (const close of closers.toReversed())
      await Promise.resolve(deadline).then(close).catch(backgroundErrors(log, 'closing'));
  };
  const stop = (): Promise<void> => (stopping ??= closeAll());

  try {
    const services = await openServices(config, log, closers, network);
    const upkeepPlace = closers.length;
    const urls = await listen(services, closers);
    // Started last, so that a gateway which cannot listen delivers nothing; stopped after the drain, so that revocation holds to the end.
    closers.splice(upkeepPlace, 0, startMaintenance(services));
    const { name, upstream } = config.current.config;
    log.info(
      { ...urls, agent: name, upstream, receiptKey: services.committer.chain.key, policy: config.current.hash },
      'ready',
    );
    return { ...urls, services, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
