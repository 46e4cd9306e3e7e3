import { baseUrl, parseAddress } from '../../../config/values.js';
import { InputError } from '../../../core/input-error.js';
import type { Defaults } from '../../../kubernetes/annotations.js';
import type { InjectorSettings } from '../../../kubernetes/injector.js';
import { withIpv4Fallback } from '../../../kubernetes/sidecar/ipv4-fallback.js';
import { asSeconds, type CliCommand } from '../../options.js';
import { reloadSignal, stopSignal } from '../../signals.js';
import { withSidecarOptions } from './sidecar-options.js';

const MIN_LIFETIME_SECONDS = 10;

type Identity = NonNullable<InjectorSettings['identity']>;
type Options = Defaults & { listen: string; cert: string; key: string } & Pick<Identity, 'lifetime' | 'account'> &
  Partial<Identity>;

function identityIn({ attesterKey, nextKey, url, ca, revocations, lifetime, account }: Options): Identity | undefined {
  if ([attesterKey, nextKey, url, ca, revocations].every((flag) => flag === undefined)) return undefined;
  if (!attesterKey || !url || !ca || !revocations)
    throw new InputError('to attest identities, give all of --attester-key, --url, --ca and --revocations');
  const base = baseUrl.safeParse(url).data;
  if (!base?.startsWith('https:')) throw new InputError('--url must start with https://');
  if (lifetime < MIN_LIFETIME_SECONDS) throw new InputError(`--lifetime must be at least ${MIN_LIFETIME_SECONDS}s`);
  return { attesterKey, nextKey, url: base, ca, revocations, lifetime, account };
}

async function injectUntilStopped(options: Options): Promise<void> {
  const stopped = stopSignal();
  // The certificate is read again every second, so SIGHUP has nothing to add.
  reloadSignal();
  const { startInjector } = await import('../../../kubernetes/injector.js');
  const { createLog } = await import('../../../telemetry/log.js');
  const log = createLog('info');
  const listen = parseAddress(await withIpv4Fallback(options.listen));
  const stop = await startInjector(
    { listen, cert: options.cert, key: options.key, defaults: options, identity: identityIn(options) },
    log,
  );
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
    .option('--listen <host:port>', 'where the API server calls', '127.0.0.1:8443')
    .optionsGroup("Attesting pods' service accounts:")
    .option('--attester-key <file>', 'the key file that signs identity documents')
    .option('--next-key <file>', 'the key file that will sign them after a rotation')
    .option('--url <url>', 'where sidecars reach this injector')
    .option('--ca <file>', 'the PEM authority of --cert, for sidecars to trust')
    .option('--revocations <name>', "the ConfigMap of revoked names, in the injector's namespace")
    .option('--lifetime <duration>', 'how long a document lasts', asSeconds, 3600)
    .option('--account <folder>', "the injector's own service account", '/var/run/secrets/kubernetes.io/serviceaccount')
    .optionsGroup('Options:');
  withSidecarOptions(command).run(injectUntilStopped);
}
