import { createHash, randomUUID } from 'node:crypto';
import { createSigner, httpbis } from 'http-message-signatures';
import { expect, test } from 'vitest';
import { Actor, planner } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';

const BODY = messageFrom(planner);
const TARGET = `${PUSH}?trace=1`;
const impostor = new Actor(planner.name);
const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;
const signed = (parameters = {}) => planner.rfc9421('POST', TARGET, BODY, parameters);
const jisWith = (headers) => ({ ...planner.jis(), ...headers });

function withSecondSignature(ours, tag) {
  const other = signed({ tag });
  const both = (name) => `${other[name].replace('test=', 'other=')}, ${ours[name]}`;
  return { ...ours, signature: both('signature'), 'signature-input': both('signature-input') };
}

test.each([
  ['jis', () => planner.jis(), '#14058'],
  ['jis, 100 s early', () => planner.jis(`n:${inSeconds(100)}`), '#14058'],
  [
    'jis with a challenge that was not issued',
    () => planner.jis(`jis-challenge:v1:planner.aint:n:${inSeconds(0)}`),
    '#14058',
  ],
  ['ainternet', () => planner.ainternet(BODY), '#14058'],
  ['rfc9421', () => signed({ alg: 'ed25519', expires: inSeconds(60) }), '#14059'],
  ['rfc9421 without a tag', () => signed({ tag: undefined }), '#14058'],
  ['rfc9421 beside a signature for someone else', () => withSecondSignature(signed(), 'other.aint'), '#14059'],
])('admits %s', async (_name, proof, posture) => {
  const rig = await Rig.start();
  expect((await rig.send('POST', TARGET, proof(), BODY)).headers['cortex-posture']).toBe(posture);
  expect(rig.agent.received).toMatchObject([{ url: TARGET, body: BODY, headers: { 'cortex-actor': planner.name } }]);
});

const REFUSED: Record<string, Record<string, () => object>> = {
  unsigned: { nothing: () => ({}), 'a digest alone': () => ({ 'content-digest': signed()['content-digest'] }) },
  malformed_proof: {
    'part of a scheme': () => ({ 'x-agent-id': planner.name }),
    'two schemes': () => jisWith(signed()),
    'a repeated header': () => jisWith({ 'x-agent-id': [planner.name, planner.name] }),
    'a challenge without a date': () => planner.jis('nonce'),
    'a long challenge': () => planner.jis(`${'n'.repeat(250)}:${inSeconds(0)}`),
    'a short signature': () => jisWith({ 'x-signature': 'AAAA' }),
    'a fractional timestamp': () => planner.ainternet(BODY, inSeconds(0.5)),
    'a broken Signature-Input': () => ({ ...signed(), 'signature-input': 'test=((' }),
    'labels that differ': () => ({ ...signed(), signature: signed().signature.replace('test', 'x') }),
    'two signatures with our tag': () => withSecondSignature(signed(), 'worker.aint'),
    'another algorithm': () => signed({ alg: 'hmac-sha256' }),
    ...Object.fromEntries(
      ['keyid', 'created', 'nonce'].map((name) => [`no ${name}`, () => signed({ [name]: undefined })]),
    ),
    ...Object.fromEntries(
      ['@method', '@path', '@query', 'content-digest'].map((name, index, all) => [
        `an uncovered ${name}`,
        () => signed({ cover: all.toSpliced(index, 1) }),
      ]),
    ),
  },
  stale_proof: {
    'an old jis proof': () => planner.jis(`n:${inSeconds(-122)}`),
    'an ainternet proof from the future': () => planner.ainternet(BODY, inSeconds(180)),
    'an expired signature': () => signed({ expires: inSeconds(-2) }),
  },
  bad_proof: {
    'the wrong key, jis': () => impostor.jis(),
    'the wrong key, ainternet': () => impostor.ainternet(BODY),
    'the wrong key, rfc9421': () => impostor.rfc9421('POST', TARGET, BODY),
    'another body, ainternet': () => planner.ainternet('{}'),
    'another body, rfc9421': () => planner.rfc9421('POST', TARGET, '{}'),
    'another query': () => planner.rfc9421('POST', `${PUSH}?trace=2`, BODY),
    'another method': () => planner.rfc9421('PUT', TARGET, BODY),
    "another gateway's tag": () => signed({ tag: 'other.aint' }),
  },
};

test.each(
  Object.entries(REFUSED).flatMap(([code, cases]) =>
    Object.entries(cases).map(([name, proof]) => ({ code, name, proof })),
  ),
)('refuses $name as $code', async ({ code, proof }) => {
  const rig = await Rig.start();
  const response = await rig.send('POST', TARGET, proof(), BODY);
  expectRefused(rig, response, code);
  expect(response.json).not.toHaveProperty('action');
  expect(rig.receipts()).toEqual([]);
});

test('an unknown name, a revoked one and a wrong key get the same response, on an open route too', async () => {
  const rig = await Rig.start();
  const wrong = await rig.send('GET', '/health', impostor.jis());
  await rig.admin('POST', '/revoke', { agent: planner.name });
  for (const actor of [planner, new Actor('nobody.aint')])
    expect((await rig.send('GET', '/health', actor.jis())).text).toBe(wrong.text);
  expectRefused(rig, wrong, 'bad_proof');
});

test('the config narrows the schemes', async () => {
  const rig = await Rig.start((config) => (config.proofs = ['rfc9421']));
  expectRefused(rig, await rig.push(planner), 'malformed_proof');
  expect((await rig.send('POST', TARGET, signed(), BODY)).status).toBe(200);
});

test.each([
  { fields: ['@path', '@query', '@authority', 'content-type'], digest: 'sha-256' },
  { fields: ['@target-uri'], digest: 'sha-512' },
  { fields: ['@target-uri', '@scheme'], digest: 'sha-256', publicUrl: 'https://agent.example' },
  { fields: ['@target-uri'], digest: 'sha-256', publicUrl: 'https://agent.example/worker' },
])('http-message-signatures signs $fields with $digest at $publicUrl', async ({ fields, digest, publicUrl }) => {
  const rig = await Rig.start((config) => (config.public_url = publicUrl));
  const hash = createHash(digest.replace('-', '')).update(BODY).digest('base64');
  const { headers } = await httpbis.signMessage(
    {
      key: createSigner(planner.keys.privateKey, 'ed25519', planner.name),
      fields: ['@method', ...fields, 'content-digest'],
      params: ['created', 'expires', 'keyid', 'alg', 'nonce', 'tag'],
      paramValues: { nonce: randomUUID(), tag: 'worker.aint' },
    },
    {
      method: 'POST',
      url: (publicUrl ?? rig.url) + TARGET,
      headers: { 'content-type': 'application/json', 'content-digest': `${digest}=:${hash}:` },
    },
  );
  expectRefused(rig, await rig.send('POST', TARGET, headers, `${BODY} `), 'bad_proof');
  const response = await rig.send('POST', TARGET, headers, BODY);
  expect(response).toMatchObject({ status: 200, headers: { 'cortex-posture': '#14059' } });
});
