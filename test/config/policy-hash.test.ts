import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { loadConfig } from '../../src/config/load-config.js';
import { loadSnapshot, parseSnapshot } from '../../src/config/snapshot.js';
import { planner, stranger } from '../support/actors.js';
import { makeCertificate, writeCertificate } from '../support/certificates.js';
import { scratchFolder } from '../support/files.js';
import { Rig } from '../support/rig.js';

afterEach(() => void vi.unstubAllEnvs());

const KEY = `public_key: "${planner.publicKey}"`;
const configWith = (rest) => `name: worker\n${rest.startsWith('upstream:') ? '' : 'upstream: http://agent\n'}${rest}\n`;
const textHash = (text) => createHash('sha256').update(text).digest('hex').slice(0, 16);

function hashWith(text, value, file = 'gate.yaml') {
  vi.stubEnv('VALUE', value);
  return parseSnapshot(file, text).hash;
}

test.each([
  ['mode: ${VALUE}', 'enforce', 'shadow'],
  ['also_serves: ["${VALUE}"]', 'helper', '*'],
  ['public_url: https://${VALUE}', 'a.example', 'b.example'],
  ['ains: { hub: "https://${VALUE}" }', 'a.example', 'b.example'],
  ['limits: { body: "${VALUE}" }', '1MiB', '2MiB'],
  ['actors: { a: { public_key: "${VALUE}" } }', planner.publicKey, stranger.publicKey],
  ['owners: { notify: { public_key: "${VALUE}" } }', planner.publicKey, stranger.publicKey],
  ['policy: { intents: { store: { required_posture: "${VALUE}" } } }', '#00000', '#24358'],
  ['policy: { routes: [{ path: "/${VALUE}", action: ipoll_push }] }', 'a', 'b'],
  ['state: &shared ${VALUE}\nalso_serves: [*shared]', 'a', 'b'],
  [`state: &shared \${VALUE}\nactors: { *shared : { ${KEY} } }`, 'a', 'b'],
  ['<<: { mode: "${VALUE}" }', 'enforce', 'shadow'],
])('a variable in %j changes the hash', (rest, one, other) => {
  const text = configWith(rest);
  expect(hashWith(text, one)).not.toBe(hashWith(text, other));
  expect(hashWith(text, one)).toBe(hashWith(text, one));
});

test.each([
  'listen: 127.0.0.1:${VALUE}',
  'admin: 127.0.0.1:${VALUE}',
  'upstream: http://127.0.0.1:${VALUE}',
  'trusted_proxies: 10.0.0.${VALUE}',
  'state: state-${VALUE}',
  'store: postgres://user:${VALUE}@db.example/worker',
  '<<: { store: "postgres://user:${VALUE}@db.example/worker" }',
  'outbound: { listen: "${VALUE}", key: "${VALUE}.json", peers: { a: "https://a.example/${VALUE}" } }',
  'limits: { connections: "${VALUE}", decision_cache: "${VALUE}" }',
  `operators: { root.saint: { ${KEY}, notify: "https://hooks.example/\${VALUE}" } }`,
  `owners: { ops: { ${KEY}, notify: { url: "https://hooks.example/\${VALUE}", format: slack } } }`,
  'mode: shadow # ${VALUE}',
  'ains: { hub: "https://hub.example/$${VALUE}" }',
  'policy: { routes: [{ path: /, protocol: mcp, action: ipoll_push, calls: { "tools/call:${VALUE}": ipoll_push } }] }',
])('a config with %j has the hash of its text', (rest) => {
  const text = configWith(rest);
  expect([hashWith(text, '81'), hashWith(text, '82')]).toEqual([textHash(text), textHash(text)]);
});

test('a variable in the path of a certificate does not change the hash', async () => {
  const folder = scratchFolder();
  writeCertificate(folder, 'own', await makeCertificate());
  const files = '{ cert: "${VALUE}.crt", key: "${VALUE}.key" }';
  const text = configWith(`tls: ${files}\nadmin_tls: ${files}\nupstream_tls: ${files}`);
  expect(hashWith(text, 'own', join(folder, 'gate.yaml'))).toBe(textHash(text));
});

test('a secret stays out of the hash when another variable is part of it', () => {
  const text = configWith('mode: ${MODE}\nstore: postgres://user:${VALUE}@db.example/worker');
  vi.stubEnv('MODE', 'shadow');
  expect(hashWith(text, 'one')).toBe(hashWith(text, 'other'));
});

test('the worker thread and the reuse of an unchanged file give the same hash as the main thread', async () => {
  const file = join(scratchFolder(), 'gate.yaml');
  writeFileSync(file, `\ufeff${configWith('mode: ${VALUE}')}# ${'é'.repeat(20_000)}\n`);
  vi.stubEnv('VALUE', 'enforce');
  const previous = await loadConfig(file);
  expect(previous.hash).toBe(loadSnapshot(file).hash);

  const reused = await loadConfig(file, { previous });
  expect(reused.config).toBe(previous.config);
  expect(reused.hash).toBe(previous.hash);

  vi.stubEnv('VALUE', 'shadow');
  const changed = await loadConfig(file, { previous });
  expect(changed).toMatchObject({ hash: loadSnapshot(file).hash, config: { mode: 'shadow' } });
  expect(changed.hash).not.toBe(previous.hash);
});

test('receipts tell apart two policies that come from the same text', async () => {
  const rig = await Rig.prepare((config) => (config.policy.intents.ipoll_push = { required_posture: '${VALUE}' }));
  for (const floor of ['#10000', '#24358']) {
    vi.stubEnv('VALUE', floor);
    await rig.start();
    await rig.push(planner);
    await rig.stop();
  }
  const pushes = rig.receipts().filter(({ action }) => action === 'ipoll_push');
  expect(new Set(pushes.map(({ policy }) => policy)).size).toBe(2);
});
