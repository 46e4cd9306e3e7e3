import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sha256Hex } from '../../src/core/hash.js';
import { headerFields } from '../../src/core/headers.js';
import { parseName, requireName } from '../../src/core/names.js';
import { checkDocument } from '../../src/evidence/documents/check.js';
import { documentId } from '../../src/proof/documents.js';
import { parseKeyFile } from '../../src/proof/key-file.js';
import { decodeSignature, parsePublicKey } from '../../src/proof/keys.js';
import { prove } from '../../src/proof/prove.js';
import { SCHEME_NAMES } from '../../src/proof/registry.js';
import { operator, planner, worker } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { airlock, lane, relation, withAttester } from '../support/signed-documents.js';
import { checkProperty, damaged, JSON_PIECES, jsonObject, mostly, TIMEOUT, unlessRefused } from './support.js';

const refused = (error) =>
  unlessRefused(() => {
    throw error;
  });

const FIELD_PIECES = String.raw`" \ ( ) ; = , : ?1 @1 @999999999999999 ;a=1.5 ;a=%"%c3%a9" ;a=b ;a=:AA==: "@authority" "host" 0 - é`;

test('a damaged proof is refused, or has the same replay key', TIMEOUT, async () => {
  const bytes = Buffer.from('{}');
  const request = { method: 'POST', target: '/a?b', origin: 'http://[', body: { bytes, sha256: sha256Hex(bytes) } };
  const signer = { name: requireName(planner.name), key: parsePublicKey(planner.publicKey) };
  const lookUp = (keyId) => Promise.resolve(parseName(keyId) === signer.name ? { signer } : undefined);
  const [rules, now] = [{ gateway: requireName(worker.name), schemes: SCHEME_NAMES }, Date.now()];
  const replayKeyOf = async (proof: Record<string, string>) => {
    const headers = headerFields(Object.entries(proof).flat());
    return (await prove({ ...request, headers, hasBody: true }, rules, lookUp, now))!.replayKey;
  };
  for (const proof of [planner.jis(), planner.ainternet(bytes), planner.rfc9421('POST', '/a?b', bytes)]) {
    const original = await replayKeyOf(proof);
    const pieces = FIELD_PIECES.split(' ');
    const changes = Object.entries(proof).flatMap(([name, value]) => [
      fc.record({ [name]: damaged(fc.constant(value), pieces) }),
      fc.record({ [name]: fc.constantFrom(...pieces, ';a=@999999999999999').map((piece) => value + piece) }),
    ]);
    const signatureHeader = Object.keys(proof).find((name) => name.endsWith('signature'))!;
    const signature = proof[signatureHeader]!;
    const reencoded = fc.record({
      [signatureHeader]:
        signatureHeader === 'signature'
          ? fc.constantFrom(`${signature};a=b`, `other=:AA==:, ${signature}`)
          : fc.constantFrom(`ed25519:${signature}`, decodeSignature(signature)!.toString('hex')),
    });
    await checkProperty(['refused', 'changed and accepted'], (reached) =>
      fc.asyncProperty(mostly(fc.oneof(...changes), reencoded), async (change) => {
        const replayKey = await replayKeyOf({ ...proof, ...change }).catch(refused);
        if (!replayKey) return reached('refused');
        if (Object.entries(change).some(([name, value]) => value !== proof[name])) reached('changed and accepted');
        expect(replayKey).toEqual(original);
      }),
    );
  }
});

const withSpace = (texts: fc.Arbitrary<string>) =>
  fc.tuple(texts, fc.nat()).map(([text, place]) => {
    const at = place % text.length;
    return `${text.slice(0, at)} ${text.slice(at)}`;
  });

test(
  'a damaged key is refused, or has a canonical form; a damaged key file never gives another key',
  TIMEOUT,
  async () => {
    const { rawKey, keys, publicKey, keyFile } = planner;
    const forms = [
      publicKey,
      rawKey.toString('hex'),
      keys.publicKey.export({ type: 'spki', format: 'pem' }).toString(),
      JSON.stringify(keys.publicKey.export({ format: 'jwk' })),
    ];
    const fileText = JSON.stringify(keyFile);
    const pieces = [...JSON_PIECES, '=', '-', 'A', '\n'];
    const changed = (valid) => fc.oneof(damaged(valid, pieces), withSpace(valid));
    const anyKey = mostly<string | object>(
      changed(fc.constantFrom(...forms)),
      fc.oneof(fc.json(), fc.object({ key: fc.constantFrom('kty', 'crv', 'x') })),
    );
    await checkProperty(
      ['key refused', 'key changed and accepted', 'file refused', 'file changed and accepted'],
      (reached) =>
        fc.property(anyKey, changed(fc.constant(fileText)), (written, file) => {
          const key = unlessRefused(() => parsePublicKey(written));
          if (!key) reached('key refused');
          else if (!forms.some((form) => form === written)) reached('key changed and accepted');
          if (key) expect([key.length, parsePublicKey(key)]).toEqual([publicKey.length, key]);
          expect(decodeSignature(file)).toBeUndefined();
          const pair = unlessRefused(() => parseKeyFile(file));
          if (!pair) reached('file refused');
          else if (file !== fileText) reached('file changed and accepted');
          if (pair && file.includes(`"public_key":"${keyFile.public_key}"`)) expect(pair.key).toBe(publicKey);
        }),
    );
  },
);

/** Another value of the same type, which the schema often accepts, so that only the signature check can refuse it. */
function nearby(value) {
  if (typeof value === 'number') return value - 1;
  if (typeof value === 'string') return `${value.startsWith('a') ? 'b' : 'a'}${value.slice(1)}`;
  return Array.isArray(value) ? value.toReversed() : {};
}

test('a document with any field changed is refused, or is still the same document', TIMEOUT, async () => {
  const { config, directory } = (await Rig.start(withAttester)).gateway!.services;
  const context = { snapshot: config.current, directory };
  const values = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(undefined, planner.name, worker.name, '*', 1e11, 2 ** 53),
    jsonObject([operator.name, planner.name, worker.name, '__proto__']).map((text) => JSON.parse(text)),
  );
  for (const document of [relation(planner, [operator]), lane(planner), airlock(planner, '')]) {
    const record = await checkDocument(document, context);
    const keys = fc.constantFrom(...Object.keys(document), 'surfaces', 'a=', 'sig', 'signatures');
    const fields = fc.constantFrom<[string, any]>(...Object.entries(document));
    const changes = fc.oneof(
      { arbitrary: fc.tuple(keys, values), weight: 3 },
      fields.map(([key, value]) => [key, structuredClone(value)]),
      fields.map(([key, value]) => [key, nearby(value)]),
    );
    await checkProperty(['accepted', 'new field', 'changed field', 'changed field of the same type'], (reached) =>
      fc.asyncProperty(changes, async ([key, value]) => {
        const changed = { ...document, [key]: value };
        if (await checkDocument(changed, context).catch(refused)) {
          reached('accepted');
          expect(documentId(changed)).toBe(record.id);
          expect(value).toEqual(document[key]);
        } else if (!(key in document)) {
          reached('new field');
        } else {
          reached(typeof value === typeof document[key] ? 'changed field of the same type' : 'changed field');
        }
      }),
    );
  }
});
