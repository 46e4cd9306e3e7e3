import { hash } from 'node:crypto';
import { createRequire } from 'node:module';
import * as noble from '@noble/ed25519';
import type * as SodiumNative from 'sodium-native';

noble.hashes.sha512 = (message): Uint8Array<ArrayBuffer> => new Uint8Array(hash('sha512', message, 'buffer'));

export const SIGNATURE_BYTES = 64;

const NEUTRAL_POINT = Buffer.from(noble.Point.ZERO.toBytes());
/** The curve has eight points of small order, which are the multiples of this one. Anyone can sign for them. */
const POINT_OF_ORDER_8 = noble.Point.fromHex('c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a');
const SMALL_ORDER_POINTS = new Set<string>();
for (let point = POINT_OF_ORDER_8; SMALL_ORDER_POINTS.size < 8; point = point.add(POINT_OF_ORDER_8))
  SMALL_ORDER_POINTS.add(point.toHex());

/** An implementation of Ed25519. Both refuse small-order keys and non-canonical signatures. */
export interface Ed25519 {
  readonly name: 'libsodium' | 'noble';
  verify(signature: Buffer, message: Buffer, publicKey: Buffer): boolean;
  signer(seed: Buffer): (message: Buffer) => Buffer;
  publicKeyOf(seed: Buffer): Buffer;
  /** Whether the bytes are a point of the curve, in its one canonical encoding. */
  isPoint(bytes: Buffer): boolean;
}

export const portableEd25519: Ed25519 = {
  name: 'noble',
  verify: (signature, message, publicKey) =>
    signature.length === SIGNATURE_BYTES && noble.verify(signature, message, publicKey, { zip215: false }),
  signer: (seed) => (message) => Buffer.from(noble.sign(message, seed)),
  publicKeyOf: (seed) => Buffer.from(noble.getPublicKey(seed)),
  isPoint: (bytes) => noble.Point.fromBytes(bytes, false).toHex() === bytes.toString('hex'),
};

function nativeEd25519(sodium: typeof SodiumNative): Ed25519 {
  const keysOf = (seed: Buffer): { publicKey: Buffer; secretKey: Buffer } => {
    const publicKey = Buffer.alloc(sodium.crypto_sign_PUBLICKEYBYTES);
    const secretKey = Buffer.alloc(sodium.crypto_sign_SECRETKEYBYTES);
    sodium.crypto_sign_seed_keypair(publicKey, secretKey, seed);
    return { publicKey, secretKey };
  };
  return {
    name: 'libsodium',
    verify: (signature, message, publicKey) =>
      signature.length === SIGNATURE_BYTES && sodium.crypto_sign_verify_detached(signature, message, publicKey),
    // libsodium adds only points of the curve, and writes the sum canonically. Its own test of a point is a stricter
    // one than a key needs, and takes three times as long.
    isPoint(bytes) {
      const sum = Buffer.allocUnsafe(bytes.length);
      sodium.crypto_core_ed25519_add(sum, bytes, NEUTRAL_POINT);
      return sum.equals(bytes);
    },
    publicKeyOf: (seed) => keysOf(seed).publicKey,
    signer(seed) {
      const { secretKey } = keysOf(seed);
      return (message) => {
        const signature = Buffer.alloc(SIGNATURE_BYTES);
        sodium.crypto_sign_detached(signature, message, secretKey);
        return signature;
      };
    },
  };
}

let selected: Ed25519 | undefined;

/** libsodium, or the much slower portable code on a platform for which sodium-native ships no build. */
export function fastestEd25519(): Ed25519 {
  try {
    return (selected ??= nativeEd25519(createRequire(import.meta.url)('sodium-native') as typeof SodiumNative));
  } catch {
    return (selected = portableEd25519);
  }
}

export function newSeed(): Buffer {
  return Buffer.from(noble.utils.randomSecretKey());
}

/** False for bytes that are no point on the curve, and for a small-order point, for which anyone can sign. */
export function isUsablePublicKey(bytes: Buffer): boolean {
  try {
    return fastestEd25519().isPoint(bytes) && !SMALL_ORDER_POINTS.has(bytes.toString('hex'));
  } catch {
    return false;
  }
}
