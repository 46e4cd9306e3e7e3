import { keyFileBeside } from '../../client/key-location.js';
import { requireName } from '../../core/names.js';
import { keyPairOf } from '../../proof/key-file.js';
import { saveKey } from '../files.js';
import type { CliCommand, CommonOptions } from '../options.js';
import { fieldList, show } from '../output.js';

function makeKey(options: CommonOptions & { out?: string }, given: string): void {
  const pair = keyPairOf(requireName(given));
  const file = options.out ?? keyFileBeside(options.config, pair.name);
  saveKey(file, pair);
  show(options, { name: pair.name, public_key: pair.key, key_file: file }, () =>
    fieldList({ name: pair.name, 'public key': pair.key, 'key file': file }),
  );
}

export function keygen(program: CliCommand): void {
  program
    .dataCommand('keygen <name>', 'make a key file, and print its public key')
    .option('-o, --out <file>', 'where to write it (default: keys/NAME.key.json beside the config)')
    .run(makeKey);
}
