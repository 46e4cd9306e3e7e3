import { generateKeyPairSync } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { Point } from '@noble/ed25519';
import { describe, expect, test } from 'vitest';
import { InputError } from '../../src/core/input-error.js';
import { fastestEd25519, portableEd25519 } from '../../src/proof/ed25519.js';
import { parseKeyFile, readKeyFile, writeKeyFile } from '../../src/proof/key-file.js';
import { parsePublicKey } from '../../src/proof/keys.js';
import { planner, stranger } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';

const { rawKey, keys } = planner;
const littleEndian = (number: bigint) => Buffer.from(number.toString(16).padStart(64, '0'), 'hex').reverse();
const PRIME = 2n ** 255n - 19n;
const GROUP_ORDER = 2n ** 252n + 27742317777372353535851937790883648493n;
const SMALL_ORDER = { 'order 1': 1n, 'order 2': PRIME - 1n, 'order 4': 0n, 'order 1, not reduced': PRIME + 1n };

test.each(
  Object.entries({
    base64: rawKey.toString('base64'),
    base64url: rawKey.toString('base64url'),
    hex: `ed25519:${rawKey.toString('hex').toUpperCase()}`,
    jis: `jis:${planner.publicKey}\n`,
    PEM: keys.publicKey.export({ type: 'spki', format: 'pem' }),
    JWK: keys.publicKey.export({ format: 'jwk' }),
    'JWK text': JSON.stringify(keys.publicKey.export({ format: 'jwk' })),
  }),
)('a public key in %s is parsed to the canonical form', (_form, key) =>
  expect(parsePublicKey(key)).toBe(planner.publicKey),
);

test.each([
  ['too short', rawKey.subarray(1).toString('base64')],
  ['off the curve', littleEndian(2n).toString('hex')],
  ['a private PEM', keys.privateKey.export({ type: 'pkcs8', format: 'pem' })],
  ['a private JWK', keys.privateKey.export({ format: 'jwk' })],
  ['for X25519', generateKeyPairSync('x25519').publicKey.export({ type: 'spki', format: 'pem' })],
  ...Object.entries(SMALL_ORDER).map(([name, y]) => [`of ${name}`, littleEndian(y).toString('hex')]),
])('a key that is %s is refused', (_name, key) => expect(() => parsePublicKey(key)).toThrow(InputError));

test('a key file is private, is never replaced, and is refused if its two keys do not match', () => {
  const file = join(scratchFolder(), 'key.json');
  const pair = parseKeyFile(JSON.stringify({ ...planner.keyFile, domain: 'planner', algorithm: 'Ed25519' }));
  writeKeyFile(file, pair);
  expect(readKeyFile(file)).toMatchObject({ name: planner.name, key: planner.publicKey });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(() => writeKeyFile(file, pair)).toThrow('already exists');
  expect(() => parseKeyFile(JSON.stringify({ ...planner.keyFile, public_key: stranger.publicKey }))).toThrow(
    InputError,
  );
});

describe.each([fastestEd25519(), portableEd25519])('$name', (ed25519) => {
  const message = Buffer.from('message');
  const signature = planner.sign(message);

  test('agrees with node:crypto', () => {
    expect(ed25519.signer(Buffer.from(planner.keyFile.private_key, 'base64'))(message)).toEqual(signature);
    expect(ed25519.verify(signature, message, rawKey)).toBe(true);
    expect(ed25519.verify(signature, message, stranger.rawKey)).toBe(false);
    expect(ed25519.verify(signature.subarray(1), message, rawKey)).toBe(false);
  });

  test('refuses a signature whose scalar is not reduced', () => {
    const scalar = BigInt(`0x${Buffer.from(signature.subarray(32)).reverse().toString('hex')}`);
    const unreduced = Buffer.concat([signature.subarray(0, 32), littleEndian(scalar + GROUP_ORDER)]);
    expect(ed25519.verify(unreduced, message, rawKey)).toBe(false);
  });

  test.each(Object.entries(SMALL_ORDER))('refuses the signature that anyone can make for a key of %s', (_name, y) => {
    const forged = Buffer.concat([littleEndian(1n), Buffer.alloc(32)]);
    for (let byte = 0; byte < 16; byte += 1)
      expect(ed25519.verify(forged, Buffer.of(byte), littleEndian(y))).toBe(false);
  });
});

test('each of the eight points of small order is refused, and both implementations know a point alike', () => {
  const points = new Set<string>();
  const usable: string[] = [];
  for (let y = 0n; y < 200n; y++) {
    for (const bytes of [y, y + 2n ** 255n, PRIME - 100n + (y % 119n)].map(littleEndian)) {
      const [native, portable] = [fastestEd25519(), portableEd25519].map((ed25519) => {
        try {
          return ed25519.isPoint(bytes);
        } catch {
          return false;
        }
      });
      expect(native, bytes.toString('hex')).toBe(portable);
      if (!native) continue;
      const point = Point.fromBytes(bytes);
      if (!point.isSmallOrder() && parsePublicKey(bytes.toString('hex'))) usable.push(point.toHex());
      // Multiplying by the group's order leaves only a point's part of small order.
      points.add(
        point
          .multiply(GROUP_ORDER - 1n)
          .add(point)
          .toHex(),
      );
    }
  }
  expect([points.size, usable.length > 100]).toEqual([8, true]);
  for (const point of points) expect(() => parsePublicKey(point)).toThrow('small order');
});
