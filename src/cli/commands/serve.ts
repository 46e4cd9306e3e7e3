import type { Command } from 'commander';
import type { Overrides } from '../../config/snapshot.js';
import { readPodEnvironment } from '../../kubernetes/sidecar/environment.js';
import { bindable } from '../../kubernetes/sidecar/wildcard.js';
import { overridesFrom } from '../load-config.js';
import { type CommonOptions, run } from '../options.js';
import { stopSignal } from '../signals.js';

const LOG_FLUSH_MILLISECONDS = 2000;

async function serveUntilStopped(options: CommonOptions & Overrides): Promise<void> {
  const stopped = stopSignal();
  const { startGateway } = await import('../../app/start-gateway.js');
  const { startSidecarDuties } = await import('../../kubernetes/sidecar/duties.js');
  const pod = readPodEnvironment(process.env);
  const overrides = overridesFrom(options);
  for (const port of ['listen', 'admin'] as const) overrides[port] &&= await bindable(overrides[port]);
  const gateway = await startGateway(options.config, { overrides });
  const { log, metrics } = gateway.services;
  metrics.addProcessMetrics();
  try {
    const endDuties = await startSidecarDuties(pod, gateway.services);
    log.info({ signal: await stopped }, 'draining');
    await endDuties();
  } finally {
    await gateway.stop();
  }
  log.info('stopped');
  log.flush();
  // The process ends by itself once the log is written. This is for a reader of the log that has stalled.
  setTimeout(() => process.exit(0), LOG_FLUSH_MILLISECONDS).unref();
}

export function serve(program: Command): void {
  const command = program
    .command('serve')
    .description('run the gateway; SIGTERM or SIGINT drains it')
    .option('--listen <host:port>', "the proxy port, in place of the config's (env: CORTEXGATE_LISTEN)")
    .option('--admin <host:port>', 'the admin port (env: CORTEXGATE_ADMIN)')
    .option('--upstream <url>', "the agent's address (env: CORTEXGATE_UPSTREAM)")
    .option('--state <folder>', 'the state folder (env: CORTEXGATE_STATE)');
  run(command, serveUntilStopped);
}
