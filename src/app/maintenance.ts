import type { Snapshot } from '../config/snapshot.js';
import { BackgroundTask } from '../core/background-task.js';
import { messageOf } from '../core/input-error.js';
import type { Name } from '../core/names.js';
import type { Services } from '../servers/services.js';
import { backgroundErrors } from '../telemetry/log.js';

/** How often each kind of background work runs when nothing asks for it sooner, in milliseconds. */
const EVERY = {
  heartbeat: 2000,
  delivery: 250,
  notifications: 250,
  streams: 1000,
  recovery: 1000,
  tidy: 10_000,
  review: 60_000,
};

function followConfig(services: Services, keyChange: BackgroundTask): void {
  const { config, log, metrics, committer } = services;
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
    committer.record({ event: 'evidence', step: 'config_reloaded' }).catch(backgroundErrors(log, 'recording a reload'));
    keyChange.request();
  });
  config.watch();
}

/** Tells the other replicas which config is in force here. What waited for them to agree is done once they do. */
function heartbeatOf({ config, log, store }: Services, keyChange: BackgroundTask): BackgroundTask {
  let agreedOn: string | undefined = config.current.hash;
  const heartbeat = new BackgroundTask(
    async () => {
      const { hash } = config.current;
      await store.announce(hash);
      const before = agreedOn;
      agreedOn = (await store.replicasAgree(hash)) ? hash : undefined;
      if (agreedOn === before) return;
      if (agreedOn) keyChange.request();
      else log.info({ policy: hash }, 'waiting for every replica to report this config');
    },
    backgroundErrors(log, 'reporting to the other replicas'),
  );
  config.on('loaded', () => {
    if (store.archive) heartbeat.request();
  });
  return heartbeat;
}

/** Starts the work that no request waits for. Gives the function that stops it. */
export function startMaintenance(services: Services): (deadline: AbortSignal) => Promise<void> {
  const { config, log, metrics, store, committer, revocations, holds, openResponses, notifier, webhooks } = services;
  const chore = (work: string, run: () => Promise<void>): BackgroundTask =>
    new BackgroundTask(run, backgroundErrors(log, work));

  const keyChange = chore('ending lapsed evidence', () => services.afterKeyChange());
  const tidy = chore('tidying the store', async () => {
    const { limits } = config.current.config;
    await store.tidy(Date.now(), limits.finished_holds);
    await store.archive?.tidy(limits.receipt_bytes);
  });
  const heartbeat = heartbeatOf(services, keyChange);
  // A gateway that is not ready gets no requests, so it must find out by itself that it can write again.
  const recovery = chore('recovering', async () => {
    // Either may work while the other does not, as with a full disk and a shared store.
    for (const result of await Promise.allSettled([revocations.save(), committer.recover()]))
      if (result.status === 'rejected') throw result.reason;
  });

  const notify = chore('notifying', () => notifier.save().then(() => webhooks.sendDue()));

  const logLedgerFailure = backgroundErrors(log, 'writing receipts');
  committer.on('failed', (error) => {
    metrics.receiptFailures.inc();
    logLedgerFailure(error);
  });
  store.onEvidenceChange((subjects) => {
    const { agents } = config.current;
    holds.review.request((subjects as Name[] | undefined)?.flatMap((name) => [name, ...(agents.get(name) ?? [])]));
    openResponses.task.request();
  });
  followConfig(services, keyChange);

  keyChange.repeat(EVERY.review);
  if (store.archive) heartbeat.repeat(EVERY.heartbeat);
  tidy.repeat(EVERY.tidy);
  recovery.repeat(EVERY.recovery);
  notify.repeat(EVERY.notifications);
  holds.delivery.task.repeat(EVERY.delivery);
  openResponses.task.repeat(EVERY.streams);

  return async (deadline) => {
    await config.stop();
    await Promise.all(
      [keyChange, tidy, recovery, notify, holds.review.task, openResponses.task].map((running) => running.stop()),
    );
    await holds.delivery.stop(deadline);
    await webhooks.close();
    await heartbeat.stop();
    await revocations.save().catch(backgroundErrors(log, 'storing a revocation'));
    await notifier.save();
  };
}
