import { setTimeout as sleep } from 'node:timers/promises';
import type { Overrides } from '../../config/snapshot.js';
import { readPodEnvironment } from '../../kubernetes/sidecar/environment.js';
import { withIpv4Fallback } from '../../kubernetes/sidecar/ipv4-fallback.js';
import { overridesFrom } from '../load-config.js';
import type { CliCommand, CommonOptions } from '../options.js';
import { reloadSignal, stopSignal } from '../signals.js';

const LOG_FLUSH_MILLISECONDS = 2000;
/** With the default drain and the flush of the log, this ends the process within the 30 s that Kubernetes allows. */
const CLOSING_SECONDS = 3;

async function serveUntilStopped(options: CommonOptions & Overrides): Promise<void> {
  const stopped = stopSignal();
  const onReloadSignal = reloadSignal();
  const { startGateway } = await import('../../app/start-gateway.js');
  const { startSidecarTasks } = await import('../../kubernetes/sidecar/tasks.js');
  const { joinMesh } = await import('../../kubernetes/mesh/pod-identity.js');
  const pod = readPodEnvironment(process.env);
  const overrides = overridesFrom(options);
  for (const port of ['listen', 'admin'] as const) overrides[port] &&= await withIpv4Fallback(overrides[port]);
  const gateway = await startGateway(options.config, {
    overrides,
    beforeListening: (services) => joinMesh(pod, services, stopped),
  });
  const { config, log, metrics } = gateway.services;
  metrics.addProcessMetrics();
  onReloadSignal(() => {
    log.info({ signal: 'SIGHUP' }, 'reading the config');
    // The gateway logs and counts a config that it refuses.
    config.reload().catch(() => undefined);
  });
  try {
    const stopSidecarTasks = await startSidecarTasks(pod, gateway.services);
    log.info({ signal: await stopped }, 'draining');
    await stopSidecarTasks();
  } finally {
    // A store that does not respond can keep its connections open for long. All that was acknowledged is stored already.
    const seconds = gateway.services.config.current.config.limits.drain_timeout + CLOSING_SECONDS;
    if (await Promise.race([gateway.stop(), sleep(seconds * 1000, true, { ref: false })]))
      log.warn({ seconds }, 'stopping without waiting any longer for the store');
  }
  log.info('stopped');
  log.flush();
  // The process normally exits once the log is flushed. The timer ends it if the log's reader has stalled.
  setTimeout(() => process.exit(0), LOG_FLUSH_MILLISECONDS).unref();
}

export function serve(program: CliCommand): void {
  program
    .command('serve')
    .description('run the gateway; SIGHUP reloads its config, and SIGTERM or SIGINT drains it')
    .option('--listen <host:port>', "the proxy port, in place of the config's (env: CORTEXGATE_LISTEN)")
    .option('--admin <host:port>', 'the admin port (env: CORTEXGATE_ADMIN)')
    .option('--upstream <url>', "the agent's address (env: CORTEXGATE_UPSTREAM)")
    .option('--state <folder>', 'the state folder (env: CORTEXGATE_STATE)')
    .run(serveUntilStopped);
}
