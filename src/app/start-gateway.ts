import { LiveConfig } from '../config/live-config.js';
import { loadConfig } from '../config/load-config.js';
import type { Overrides } from '../config/snapshot.js';
import type { NetworkSettings } from '../evidence/claims/public-network.js';
import { fastestEd25519 } from '../proof/ed25519.js';
import { Committer } from '../receipts/committer.js';
import { requireNeverShared } from '../store/change-of-store.js';
import { type Loss, StateLossError } from '../store/loss.js';
import { lockStateFolder } from '../store/state-folder.js';
import { countPending } from '../store/hold.js';
import { backgroundErrors, createLog, type Log } from '../telemetry/log.js';
import { Metrics } from '../telemetry/metrics.js';
import { startTraces } from '../telemetry/traces.js';
import { assemble, type Services } from './assemble.js';
import { startMaintenance } from './maintenance.js';
import { openChain, openStore } from './open-store.js';
import { type Closer, startServers } from './servers.js';
import { lossesInFolder, lossesInStore, saveCheckpoint } from './state-checks.js';

export interface GatewayOptions {
  overrides?: Overrides;
  /** Replaces the default logger, which writes JSON lines to standard output. */
  log?: Log;
  /** Where claims are verified, in place of the public Internet. */
  network?: NetworkSettings;
  /** Runs once the store is open, before any port is. It returns what stops it, which runs after the ports have drained. */
  beforeListening?: (services: Services) => Promise<Closer | undefined>;
}

export interface RunningGateway {
  /** The URLs of the proxy port and the admin port. Where the config says port 0, they have the port that was chosen. */
  url: string;
  adminUrl: string;
  /** Absent where the config has no outbound listener. */
  outboundUrl?: string;
  services: Services;
  /** Drains, and closes everything. It may be called again. */
  stop(): Promise<void>;
}

function requireNoLoss(losses: Loss[]): void {
  if (losses.length > 0) throw new StateLossError(losses);
}

async function openServices(
  config: LiveConfig,
  log: Log,
  closers: Closer[],
  acceptedLosses: number[],
  network?: NetworkSettings,
): Promise<Services> {
  const { stateFolder, config: settings, hash } = config.current;
  closers.push(lockStateFolder(stateFolder));
  if (settings.store === undefined) requireNeverShared(stateFolder);
  requireNoLoss(lossesInFolder(config.current));
  const chain = openChain(config.current);
  const store = await openStore(config.current);
  closers.push(() => store.close());
  requireNoLoss(await lossesInStore(chain, store));
  const checkpoint = (): Promise<void> =>
    saveCheckpoint(chain, store).catch(backgroundErrors(log, 'saving a checkpoint'));
  await checkpoint();
  const committer = new Committer(store, chain, config);
  closers.push(checkpoint, () => committer.close());
  await store.watch?.({ stateFolder, chain, onLossAccepted: (at) => acceptedLosses.push(at) });
  await store.announce(hash);
  // A shared store may take long to reconcile, so the gateway starts without waiting, and is not ready meanwhile.
  if (!store.archive) await committer.recover().catch(backgroundErrors(log, 'reconciling the receipts'));
  if (chain.droppedBytes > 0) {
    log.warn({ bytes: chain.droppedBytes }, 'cut off a torn tail of the receipts');
    await committer
      .commit({ receipts: [{ event: 'chain', step: 'tail_repaired', detail: { bytes: chain.droppedBytes } }] })
      .catch(backgroundErrors(log, 'recording a repair'));
  }
  const traces = await startTraces(settings.name, log);
  closers.push(() => traces?.close());
  const services = assemble({ config, log, metrics: new Metrics(), traces, store, committer }, network);
  closers.push(() => services.upstream.close());
  closers.push(() => services.hub.close());
  closers.push(() => services.issuers.close());
  return services;
}

function observe({ metrics, store, log }: Services): void {
  metrics.addGauge('holds_pending', 'Holds that are held, or released and not yet delivered.', async () =>
    countPending(await store.holdUsage()),
  );
  const implementation = fastestEd25519().name;
  metrics.verifier.set({ implementation }, 1);
  if (implementation !== 'libsodium')
    log.warn('libsodium cannot be loaded here, so signatures are verified by much slower portable code');
}

/** Starts a gateway in this process. A problem that the user can fix is thrown as an `InputError`, with nothing left open. */
export async function startGateway(
  configFile: string,
  { overrides, log: givenLog, network, beforeListening }: GatewayOptions = {},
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
    const acceptedLosses: number[] = [];
    const services = await openServices(config, log, closers, acceptedLosses, network);
    observe(services);
    const stopEarlyWork = await beforeListening?.(services);
    if (stopEarlyWork) closers.push(stopEarlyWork);
    const beforeServers = closers.length;
    const { proxy: url = '', admin: adminUrl = '', outbound: outboundUrl } = await startServers(services, closers);
    const urls = { url, adminUrl, outboundUrl };
    // Maintenance starts last, so that a gateway which cannot listen delivers nothing. It stops after the drain, so
    // that a revocation still takes effect while the ports drain.
    closers.splice(beforeServers, 0, startMaintenance(services, acceptedLosses));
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
