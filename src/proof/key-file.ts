import { readFileSync, writeFileSync } from 'node:fs';
import { causeOf, InputError } from '../core/input-error.js';
import { type Name, requireName } from '../core/names.js';
import { newSeed, publicKeyOfSeed } from './ed25519.js';
import { decodeBytes, KEY_BYTES, keyBytes, parsePublicKey, publicKeyOfBytes, type Signer } from './keys.js';

/** A name and its private key. */
export interface KeyPair extends Signer {
  seed: Buffer;
}

export function keyPairOf(name: Name, seed: Buffer = newSeed()): KeyPair {
  return { name, seed, key: publicKeyOfBytes(publicKeyOfSeed(seed)) };
}

/** Reads the format of the `ainternet` Python package. No error repeats any of the text. */
export function parseKeyFile(text: string): KeyPair {
  let fields: Record<string, unknown>;
  try {
    fields = { ...(JSON.parse(text) as object) };
  } catch {
    throw new InputError('not a key file: it must be JSON with domain, private_key and public_key');
  }
  const { domain, private_key, public_key } = fields;
  const seed = typeof private_key === 'string' ? decodeBytes(private_key.trim(), KEY_BYTES) : undefined;
  if (typeof domain !== 'string') throw new InputError('the key file has no domain');
  if (!seed) throw new InputError('private_key must be 32 bytes in base64');
  const pair = keyPairOf(requireName(domain), seed);
  if (typeof public_key === 'string' && parsePublicKey(public_key) !== pair.key) {
    throw new InputError('public_key does not belong to private_key');
  }
  return pair;
}

export function readKeyFile(path: string): KeyPair {
  try {
    return parseKeyFile(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    throw new InputError(`cannot read the key ${path}: ${causeOf(error)}`);
  }
}

/** Never replaces a file: a lost private key cannot be made again. */
export function writeKeyFile(path: string, { name, seed, key }: KeyPair): void {
  const fields = { domain: name, private_key: seed.toString('base64'), public_key: keyBytes(key).toString('base64') };
  try {
    writeFileSync(path, `${JSON.stringify(fields, null, 2)}\n`, { mode: 0o600, flag: 'wx', flush: true });
  } catch (error) {
    throw new InputError(`cannot write the key ${path}: ${causeOf(error)}`);
  }
}
