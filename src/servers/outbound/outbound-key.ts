import { dirname, resolve } from 'node:path';
import type { Snapshot } from '../../config/snapshot.js';
import { InputError } from '../../core/input-error.js';
import type { Name } from '../../core/names.js';
import { fastestEd25519 } from '../../proof/ed25519.js';
import { readKeyFile } from '../../proof/key-file.js';

export interface OutboundKey {
  name: Name;
  sign: (message: Buffer) => Buffer;
}

/** Read by the running gateway alone, so that a config can be checked where its key is not. Throws an `InputError`. */
export function loadOutboundKey({ file, config, keys }: Snapshot): OutboundKey | undefined {
  if (!config.outbound) return undefined;
  const { name, key, seed } = readKeyFile(resolve(dirname(file), config.outbound.key));
  const holder = keys.byKey.get(key) ?? name;
  if (config.operators.has(holder) || config.owners.has(holder))
    throw new InputError(`outbound.key is the key of ${holder}, who approves calls: give the agent a key of its own`);
  return { name, sign: fastestEd25519().signer(seed) };
}
