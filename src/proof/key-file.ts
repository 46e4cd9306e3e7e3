import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { causeOf, InputError } from '../core/input-error.js';
import { type Name, parseName } from '../core/names.js';
import { parseJson } from '../core/text.js';
import { DOCUMENT_KINDS } from './documents.js';
import { newSeed } from './ed25519.js';
import type { IdentityDocument } from './identity-document.js';
import { decodeBytes, KEY_BYTES, keyBytes, type KeyHolder, parsePublicKey, publicKeyOfSeed } from './keys.js';

/** A name and its private key. */
export interface KeyPair extends KeyHolder {
  seed: Buffer;
  /** Sent with every request that the key signs. */
  identity?: IdentityDocument;
}

export function keyPairOf(name: Name, seed: Buffer = newSeed()): KeyPair {
  return { name, seed, key: publicKeyOfSeed(seed) };
}

/** Reads the format of the `ainternet` Python package. Errors never quote the text, which holds a private key. */
export function parseKeyFile(text: string): KeyPair {
  if (text.includes('\0')) throw new InputError('not a key file: save it as UTF-8');
  const fields = parseJson(text.trim());
  if (fields === undefined) {
    throw new InputError(
      'not a key file: it must be JSON with domain, private_key and public_key, and no comment or trailing comma',
    );
  }
  const { domain, private_key, public_key } = (fields ?? {}) as Record<string, unknown>;
  const seed = typeof private_key === 'string' ? decodeBytes(private_key.replace(/\s/g, ''), KEY_BYTES) : undefined;
  if (typeof domain !== 'string') throw new InputError('the key file has no domain');
  const name = parseName(domain.trim());
  if (!name) throw new InputError('domain must be a name, as in planner.aint');
  if (!seed) throw new InputError('private_key must be 32 bytes in base64');
  const pair = keyPairOf(name, seed);
  if (typeof public_key === 'string' && parsePublicKey(public_key) !== pair.key) {
    throw new InputError('public_key does not belong to private_key');
  }
  return pair;
}

/** Where a key's identity document is kept: `scout.key.json` has `scout.identity.json` beside it. */
export function identityFileBeside(keyFile: string): string {
  return `${keyFile.replace(/(?:\.key)?(?:\.json)?$/, '')}.identity.json`;
}

/** Only what a person can mix up is checked here. The gateway checks the rest. */
function parseIdentityFile(text: string, { name, key }: KeyHolder): IdentityDocument {
  if (text.includes('\0')) throw new InputError('save it as UTF-8');
  const document = (parseJson(text.trim()) ?? {}) as Record<string, unknown>;
  const { kind, subject, public_key } = document;
  if (kind !== DOCUMENT_KINDS.identity || typeof subject !== 'string' || typeof public_key !== 'string')
    throw new InputError('it must be the JSON that "cortexgate attest identity" writes, unedited');
  if (parseName(subject) !== name) throw new InputError(`it is for another name than ${name}`);
  if (parsePublicKey(public_key) !== key) throw new InputError('it is for another key than the one beside it');
  return document as unknown as IdentityDocument;
}

/** Returns nothing if the key file has no identity document beside it. */
export function readIdentityBeside(keyFile: string, holder: KeyHolder): IdentityDocument | undefined {
  const file = identityFileBeside(keyFile);
  if (!existsSync(file)) return undefined;
  try {
    return parseIdentityFile(readFileSync(file, 'utf8'), holder);
  } catch (error) {
    throw new InputError(`cannot use the identity document ${file}: ${causeOf(error)}`);
  }
}

/** Reads a key file, and the identity document beside it if there is one. */
export function readKeyFile(path: string): KeyPair {
  const pair = readKeyAlone(path);
  const identity = readIdentityBeside(path, pair);
  return identity ? { ...pair, identity } : pair;
}

export function readKeyAlone(path: string): KeyPair {
  try {
    return parseKeyFile(readFileSync(path, 'utf8'));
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
