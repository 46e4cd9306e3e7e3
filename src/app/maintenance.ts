import type { Snapshot } from '../config/snapshot.js';
import { BackgroundTask } from '../core/background-task.js';
import { messageOf } from '../core/input-error.js';
import { isExact, isPattern } from '../core/name-patterns.js';
import type { Name } from '../core/names.js';
import { backgroundErrors } from '../telemetry/log.js';
import type { Services } from './assemble.js';
import { saveCheckpoint } from './state-checks.js';

/** How often each kind of background work runs when nothing asks for it sooner, in milliseconds. */
const EVERY = {
  heartbeat: 2000,
  delivery: 250,
  notifications: 250,
  streams: 1000,
  recovery: 1000,
  indexing: 5000,
  cleanUp: 10_000,
  review: 60_000,
};

function followConfig({ config, log, metrics }: Services, onReload: (snapshot: Snapshot) => void): void {
  let inForce = config.current;
  const warn = ({ warnings }: Snapshot): void => {
    for (const warning of warnings) log.warn(warning);
  };
  warn(inForce);
  metrics.configValid.set(1);

  config.on('refused', (error) => {
    metrics.configValid.set(0);
    metrics.configReloads.inc({ result: 'refused' });
    log.error(`the last good config stays in force: ${messageOf(error)}`);
  });
  config.on('loaded', (snapshot) => {
    metrics.configValid.set(1);
    if (snapshot === inForce) return;
    inForce = snapshot;
    metrics.configReloads.inc({ result: 'applied' });
    log.info({ policy: snapshot.hash }, 'config reloaded');
    warn(snapshot);
    for (const key of config.awaitingRestart) log.warn(`${key} has changed, and takes effect only after a restart`);
    onReload(snapshot);
  });
  config.watch();
}

/** Tells the other replicas which config is in force here. Once all agree, it runs the work that waited for that. */
function heartbeatOf({ config, log, store }: Services, recheckKeys: BackgroundTask): BackgroundTask {
  let agreedOn: string | undefined = config.current.hash;
  const heartbeat = new BackgroundTask(
    async () => {
      const { hash } = config.current;
      await store.announce(hash);
      const before = agreedOn;
      agreedOn = (await store.replicasAgree(hash)) ? hash : undefined;
      if (agreedOn === before) return;
      if (agreedOn) recheckKeys.request();
      else log.info({ policy: hash }, 'waiting for every replica to report this config');
    },
    backgroundErrors(log, 'reporting to the other replicas'),
  );
  config.on('loaded', () => {
    if (store.archive) heartbeat.request();
  });
  return heartbeat;
}

/** Logs a loss of the shared store for as long as it lasts, and writes a receipt for each time in `accepted`. */
async function reportLosses({ log, store, committer }: Services, accepted: number[]): Promise<void> {
  if (store.loss) {
    log.error({ code: store.loss.code }, store.loss.message);
    return;
  }
  for (let at = accepted[0]; at !== undefined; accepted.shift(), at = accepted[0]) {
    const detail = { happened_at: new Date(at).toISOString() };
    await committer.commit({ receipts: [{ event: 'chain', step: 'loss_accepted', detail }] });
    log.warn(detail, 'an operator has accepted that the database lost state');
  }
}

/**
 * Starts the work that no request waits for. Returns the function that stops it.
 * The store adds to `acceptedLosses` the times at which an operator accepted a loss.
 */
export function startMaintenance(
  services: Services,
  acceptedLosses: number[],
): (deadline: AbortSignal) => Promise<void> {
  const { config, log, metrics, store, committer, revocations, openResponses, notifier } = services;
  const { holdReview, delivery, deliveryLoop, webhooks, webhookLoop } = services;
  const task = (name: string, run: () => Promise<void>): BackgroundTask =>
    new BackgroundTask(run, backgroundErrors(log, name));

  const recheckKeys = task('ending lapsed evidence', services.recheckKeys);
  const sweep = task('reviewing holds', () => {
    holdReview.sweep();
    return Promise.resolve();
  });
  const expiry = task('expiring holds', () => delivery.expireOverdue());
  const notify = task('notifying', async () => {
    await notifier.save();
    webhookLoop.task.request();
  });
  const cleanUp = task('cleaning the store', async () => {
    const { limits } = config.current.config;
    await store.cleanUp(Date.now(), limits.finished_holds);
    await store.archive?.cleanUp(limits.receipt_bytes);
    await saveCheckpoint(committer.chain, store);
    await services.ownersAtUpgrade.save();
    await services.traffic.save();
  });
  const indexing: BackgroundTask = task('indexing receipts', () =>
    services.receiptIndex.save(() => indexing.isStopped),
  );
  const heartbeat = heartbeatOf(services, recheckKeys);

  // A reload changes a file and not the store, so it takes effect first, and its receipt is tried until it is written.
  const reloads: { snapshot: Snapshot; happened_at?: string }[] = [];
  const recordReloads = task('recording a reload', async () => {
    for (let reload = reloads[0]; reload; reloads.shift(), reload = reloads[0]) {
      const { snapshot, happened_at } = reload;
      reload.happened_at ??= new Date().toISOString();
      const detail = happened_at === undefined ? undefined : { happened_at };
      await committer.commit({ snapshot, receipts: [{ event: 'evidence', step: 'config_reloaded', detail }] });
    }
  });
  // A gateway that is not ready gets no requests, so it must find out by itself that it can write again.
  const recovery = task('recovering', () => committer.recover().finally(() => revocations.saveOutstanding()));
  const losses = task('recording a loss', () => reportLosses(services, acceptedLosses));

  const logFailure = backgroundErrors(log, 'writing receipts');
  committer.on('failed', (error) => {
    metrics.receiptFailures.inc();
    logFailure(error);
  });
  store.onEvidenceChange((subjects) => {
    const { agents } = config.current;
    const affected = (subjects as Name[] | undefined)?.flatMap((name) => [name, ...(agents.get(name) ?? [])]);
    holdReview.request(affected?.some(isPattern) ? undefined : affected?.filter(isExact));
    openResponses.task.request();
  });
  followConfig(services, (snapshot) => {
    reloads.push({ snapshot });
    recordReloads.request();
    recheckKeys.request();
  });

  recheckKeys.repeat(EVERY.review);
  sweep.repeat(EVERY.review);
  if (store.archive) heartbeat.repeat(EVERY.heartbeat);
  cleanUp.repeat(EVERY.cleanUp);
  indexing.repeat(EVERY.indexing);
  recovery.repeat(EVERY.recovery);
  losses.repeat(EVERY.recovery);
  recordReloads.repeat(EVERY.recovery);
  notify.repeat(EVERY.notifications);
  expiry.repeat(EVERY.delivery);
  deliveryLoop.task.repeat(EVERY.delivery);
  openResponses.task.repeat(EVERY.streams);

  return async (deadline) => {
    await config.stop();
    const tasks = [
      recheckKeys,
      sweep,
      cleanUp,
      indexing,
      recovery,
      losses,
      recordReloads,
      notify,
      expiry,
      holdReview.task,
      openResponses.task,
    ];
    await Promise.all(tasks.map((running) => running.stop()));
    await deliveryLoop.stop(deadline);
    await Promise.all([webhookLoop.stop(AbortSignal.abort()), webhooks.close()]);
    await heartbeat.stop();
    await services.traffic.save().catch(backgroundErrors(log, 'saving what shadow mode has seen'));
    await revocations.saveOutstanding().catch(backgroundErrors(log, 'storing a revocation'));
    await notifier.save();
  };
}
