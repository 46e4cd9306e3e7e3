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
import { SCHEME_NAMES } from '../../src/proof/scheme.js';
import { operator, planner, worker } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { airlock, lane, relation, withAttester } from '../support/signed-documents.js';
import { damaged, JSON_PIECES, jsonObject, TIME, unlessRefused } from './support.js';

const refused = (error) =>
  unlessRefused(() => {
    throw error;
  });

const FIELD_PIECES = String.raw`" \ ( ) ; = , : ?1 @1 @999999999999999 ;a=1.5 ;a=%"%c3%a9" ;a=b ;a=:AA==: "@authority" "host" 0 - é`;

test('a damaged proof is refused, or is still the same proof', TIME, async () => {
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
    const mark = await replayKeyOf(proof);
    const pieces = FIELD_PIECES.split(' ');
    const changes = Object.entries(proof).flatMap(([name, value]) => [
      fc.record({ [name]: damaged(fc.constant(value), pieces) }),
      fc.record({ [name]: fc.constantFrom(...pieces, ';a=@999999999999999').map((piece) => value + piece) }),
    ]);
    await fc.assert(
      fc.asyncProperty(fc.oneof(...changes), async (change) => {
        expect((await replayKeyOf({ ...proof, ...change }).catch(refused)) ?? mark).toEqual(mark);
      }),
    );
  }
});

test('a damaged key is refused, or has one spelling; a damaged key file never gives another key', TIME, () => {
  const { rawKey, keys, publicKey, keyFile } = planner;
  const forms = fc.constantFrom(
    publicKey,
    rawKey.toString('hex'),
    keys.publicKey.export({ type: 'spki', format: 'pem' }).toString(),
    JSON.stringify(keys.publicKey.export({ format: 'jwk' })),
  );
  const pieces = [...JSON_PIECES, '=', '-', 'A', '\n'];
  const anyKey = fc.oneof(damaged(forms, pieces), fc.json(), fc.object({ key: fc.constantFrom('kty', 'crv', 'x') }));
  fc.assert(
    fc.property(anyKey, damaged(fc.constant(JSON.stringify(keyFile)), pieces), (written, file) => {
      const key = unlessRefused(() => parsePublicKey(written));
      if (key) expect([key.length, parsePublicKey(key)]).toEqual([publicKey.length, key]);
      expect(decodeSignature(file)).toBeUndefined();
      const pair = unlessRefused(() => parseKeyFile(file));
      if (pair && file.includes(`"public_key":"${keyFile.public_key}"`)) expect(pair.key).toBe(publicKey);
    }),
  );
});

test('a document with any field changed is refused, or is still the same document', TIME, async () => {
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
    await fc.assert(
      fc.asyncProperty(keys, values, async (key, value) => {
        const changed = { ...document, [key]: value };
        if (await checkDocument(changed, context).catch(refused)) {
          expect(documentId(changed)).toBe(record.id);
          expect(value).toEqual(document[key]);
        }
      }),
    );
  }
});
