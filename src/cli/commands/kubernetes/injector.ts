import { parseAddress } from '../../../config/values.js';
import type { Defaults } from '../../../kubernetes/annotations.js';
import { withIpv4Fallback } from '../../../kubernetes/sidecar/ipv4-fallback.js';
import type { CliCommand } from '../../options.js';
import { reloadSignal, stopSignal } from '../../signals.js';
import { withResourceOptions } from './sidecar-options.js';

async function injectUntilStopped(options: Defaults & { listen: string; cert: string; key: string }): Promise<void> {
  const stopped = stopSignal();
  // The certificate is read again every second, so SIGHUP has nothing to add.
  reloadSignal();
  const { startInjector } = await import('../../../kubernetes/injector.js');
  const { createLog } = await import('../../../telemetry/log.js');
  const log = createLog('info');
  const listen = parseAddress(await withIpv4Fallback(options.listen));
  const stop = await startInjector({ listen, cert: options.cert, key: options.key, defaults: options }, log);
  log.info({ signal: await stopped }, 'draining');
  await stop();
}

export function injector(program: CliCommand): void {
  const command = program
    .command('injector')
    .description('run the Kubernetes admission webhook that puts a gateway in each pod that opts in')
    .requiredOption('--image <image>', "the gateway's image, where a pod's annotation names none")
    .requiredOption('--cert <file>', "the webhook's PEM certificate; a new one is picked up")
    .requiredOption('--key <file>', 'its private key')
    .option('--listen <host:port>', 'where the API server calls', '127.0.0.1:8443');
  withResourceOptions(command).run(injectUntilStopped);
}
