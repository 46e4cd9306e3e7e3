import { InputError } from '../../../core/input-error.js';
import type { Defaults } from '../../../kubernetes/annotations.js';
import { readInput } from '../../files.js';
import type { CliCommand } from '../../options.js';
import { warn } from '../../output.js';
import { withSidecarOptions } from './sidecar-options.js';

/** Like kubectl, takes UTF-8, or UTF-16 with a byte order mark, which is what PowerShell's `>` writes. */
function decode(bytes: Buffer, file: string): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new InputError(`cannot read ${file}: save it as UTF-8`);
  }
}

async function printInjected(options: Defaults & { file: string }): Promise<void> {
  const { injectManifest } = await import('../../../kubernetes/manifest.js');
  const manifest = decode(await readInput(options.file), options.file);
  const { text, notes } = injectManifest(manifest, options);
  if (text === manifest) warn('Nothing changed: no pod with the label cortexgate/inject: "true" lacks a gateway.');
  warn(notes);
  // Written unescaped, because this is the user's own manifest and kubectl must get it unchanged.
  process.stdout.write(text);
}

export function inject(program: CliCommand): void {
  const command = program
    .command('inject')
    .description('print a Kubernetes manifest with a gateway in each pod that opts in')
    .requiredOption('-f, --file <file>', 'the manifest, in YAML or JSON; - is standard input')
    .option('--image <image>', "the gateway's image, where a pod's annotation names none");
  withSidecarOptions(command).run(printInjected);
}
