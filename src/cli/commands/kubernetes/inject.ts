import { isUtf8 } from 'node:buffer';
import { InputError } from '../../../core/input-error.js';
import type { Defaults } from '../../../kubernetes/annotations.js';
import { injectManifest } from '../../../kubernetes/manifest.js';
import { readInput } from '../../files.js';
import type { CliCommand } from '../../options.js';
import { warn } from '../../output.js';
import { withResourceOptions } from './sidecar-options.js';

async function printInjected(options: Defaults & { file: string }): Promise<void> {
  const bytes = await readInput(options.file);
  if (!isUtf8(bytes)) throw new InputError(`cannot read ${options.file}: save it as UTF-8`);
  const manifest = bytes.toString();
  const injected = injectManifest(manifest, options);
  if (injected === manifest) warn('Nothing changed: no pod with the label cortexgate/inject: "true" lacks a gateway.');
  // Written unescaped, because this is the user's own manifest and kubectl must get it unchanged.
  process.stdout.write(injected);
}

export function inject(program: CliCommand): void {
  const command = program
    .command('inject')
    .description('print a Kubernetes manifest with a gateway in each pod that opts in')
    .requiredOption('-f, --file <file>', 'the manifest, in YAML or JSON; - is standard input')
    .option('--image <image>', "the gateway's image, where a pod's annotation names none");
  withResourceOptions(command).run(printInjected);
}
