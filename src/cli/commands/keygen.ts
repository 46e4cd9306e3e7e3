import type { Command } from 'commander';
import { keyFileBeside } from '../../client/key-location.js';
import { requireName } from '../../core/names.js';
import { keyPairOf, writeKeyFile } from '../../proof/key-file.js';
import { makeFolderFor } from '../files.js';
import { type CommonOptions, dataCommand, setAction } from '../options.js';
import { printFields, show } from '../output.js';

function makeKey(options: CommonOptions & { out?: string }, given: string): void {
  const pair = keyPairOf(requireName(given));
  const file = options.out ?? keyFileBeside(options.config, pair.name);
  makeFolderFor(file, 0o700);
  writeKeyFile(file, pair);
  show(options, { name: pair.name, public_key: pair.key, key_file: file }, () => {
    printFields({ name: pair.name, 'public key': pair.key, 'key file': file });
  });
}

export function keygen(program: Command): void {
  const command = dataCommand(program, 'keygen <name>', 'make a key file, and print its public key').option(
    '-o, --out <file>',
    'where to write it (default: keys/NAME.key.json beside the config)',
  );
  setAction(command, makeKey);
}
