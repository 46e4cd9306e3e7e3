import { type Name, requireName } from '../core/names.js';
import type { IdentityDocument } from '../proof/identity-document.js';
import * as keyFile from '../proof/key-file.js';
import * as keys from '../proof/keys.js';

// These wrappers exist because the package's declarations must compile without @types/node, and so without `Buffer`.

/** A validated public key in canonical form, `ed25519:<base64>`. */
export type PublicKey = string & { readonly brand: 'PublicKey' };

/** A name and its private key. */
export interface KeyPair {
  name: Name;
  key: PublicKey;
  seed: Uint8Array;
  /** Sent with every request that the key signs. It is read each time, so set it again to renew it. */
  identity?: IdentityDocument;
}

export function generateKeyPair(name: string): KeyPair {
  return keyFile.keyPairOf(requireName(name));
}

/** Reads the format of the `ainternet` Python package. */
export function parseKeyFile(text: string): KeyPair {
  return keyFile.parseKeyFile(text);
}

/** Also reads the key's identity document, if `NAME.identity.json` lies beside `NAME.key.json`. */
export function readKeyFile(path: string): KeyPair {
  return keyFile.readKeyFile(path);
}

/** Writes with mode 0600, and never replaces a file. */
export function writeKeyFile(path: string, pair: KeyPair): void {
  keyFile.writeKeyFile(path, { ...pair, seed: Buffer.from(pair.seed) });
}

/** From base64, hex, PEM or JWK. */
export function parsePublicKey(input: string | object): PublicKey {
  return keys.parsePublicKey(input);
}
