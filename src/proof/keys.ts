import { createPublicKey, type JsonWebKey } from 'node:crypto';
import { InputError } from '../core/input-error.js';
import type { Name } from '../core/names.js';
import { fastestEd25519, isUsablePublicKey, SIGNATURE_BYTES } from './ed25519.js';

/** A validated public key in canonical form, `ed25519:<base64>`, so that equal keys are equal strings. */
export type PublicKey = string & { readonly brand: 'PublicKey' };

/** Who vouches for a name that has no key in the directory: an attester, by its name, or an issuer, by its `iss`. */
export type Voucher = `attester:${string}` | `issuer:${string}`;

/**
 * A name and what proved it. What a signer authorised lasts only while the directory still pairs the two.
 * A voucher takes the place of the key, so what such a name does outlives each of its keys and tokens.
 */
export interface Signer {
  name: Name;
  key: PublicKey | Voucher;
}

export interface KeyHolder extends Signer {
  key: PublicKey;
}

export const KEY_BYTES = 32;
const PREFIX = 'ed25519:';
/** Matches a PEM key after its white space is removed. */
const PEM = /^-----BEGINPUBLICKEY-----([\w+/=]+)-----ENDPUBLICKEY-----$/;

/** Exactly `length` bytes, from hex, base64 or base64url, with or without `ed25519:`. */
export function decodeBytes(text: string, length: number): Buffer | undefined {
  const encoded = text.replace(/^(?:jis:)?ed25519:/i, '');
  if (encoded.length === length * 2 && /^[0-9a-f]+$/i.test(encoded)) return Buffer.from(encoded, 'hex');
  if (!/^[\w+/-]+={0,2}$/.test(encoded)) return undefined;
  const bytes = Buffer.from(encoded, 'base64');
  return bytes.length === length ? bytes : undefined;
}

export function decodeSignature(text: string): Buffer | undefined {
  return decodeBytes(text, SIGNATURE_BYTES);
}

function decodeStructured(key: string | object): Buffer | undefined {
  try {
    const der = typeof key === 'string' ? PEM.exec(key)?.[1] : undefined;
    const jwk = der
      ? createPublicKey({ key: Buffer.from(der, 'base64'), format: 'der', type: 'spki' }).export({ format: 'jwk' })
      : ((typeof key === 'string' ? JSON.parse(key) : key) as JsonWebKey);
    const isPublicEd25519 = jwk.kty === 'OKP' && jwk.crv === 'Ed25519' && jwk.d === undefined;
    return isPublicEd25519 && jwk.x ? decodeBytes(jwk.x, KEY_BYTES) : undefined;
  } catch {
    return undefined;
  }
}

/** Validates a public key in any accepted form. The error never repeats the input, which may be a private key by mistake. */
export function parsePublicKey(input: string | object): PublicKey {
  // YAML, mail and terminals wrap and indent keys, and no form of a key needs its white space.
  const key = typeof input === 'string' ? input.replace(/\s/g, '') : input;
  const bytes = (typeof key === 'string' ? decodeBytes(key, KEY_BYTES) : undefined) ?? decodeStructured(key);
  if (!bytes) {
    throw new InputError('not an Ed25519 public key: give its 32 bytes in base64 or hex, or a public PEM or JWK');
  }
  return publicKeyOfBytes(bytes);
}

const validatedKeys = new Set<string>();

/** For a thread that loads a large config again. Validating its keys a second time would take a third of the load. */
export function rememberValidatedKeys(keys: readonly PublicKey[]): void {
  for (const key of keys) validatedKeys.add(key);
}

export function publicKeyOfBytes(bytes: Buffer): PublicKey {
  const key = `${PREFIX}${bytes.toString('base64')}`;
  if (!validatedKeys.has(key) && !isUsablePublicKey(bytes)) {
    throw new InputError(
      'not a usable Ed25519 public key: it is off the curve, or of small order so that anyone could sign',
    );
  }
  return key as PublicKey;
}

export const publicKeyOfSeed = (seed: Buffer): PublicKey => publicKeyOfBytes(fastestEd25519().publicKeyOf(seed));

export function isVoucher(key: Signer['key']): key is Voucher {
  return !key.startsWith(PREFIX);
}

export function isFromIssuer({ key }: Signer): boolean {
  return key.startsWith('issuer:');
}

export function keyBytes(key: PublicKey): Buffer {
  return Buffer.from(key.slice(PREFIX.length), 'base64');
}

export function verifySignature(signature: Buffer, message: Buffer, key: PublicKey): boolean {
  return fastestEd25519().verify(signature, message, keyBytes(key));
}
