import { renameSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseSnapshot } from '../../src/config/snapshot.js';
import { InputError } from '../../src/core/input-error.js';
import { planner } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';

const parse = (rest: string) => parseSnapshot('gate.yaml', `name: worker\nupstream: http://127.0.0.1:8000\n${rest}\n`);
const KEY = `{ public_key: "${planner.publicKey}" }`;
const INTENT = 'policy:\n  intents:\n    pay:';

test.each([
  [`${INTENT}\n      required_posture: #24358`, 6, 'in quotes'],
  [`${INTENT} { required_posture: #24358 }`, 5, 'in quotes'],
  [`${INTENT} { required_posture: "#24353" }`, 5, 'M3 is an exception'],
  [`${INTENT} { require_snaf: true }`, 5, 'unknown key'],
  ['policy:\n  default: allow', 4, 'deny'],
  ['policy:\n  routes:\n    - { path: /a, action: pay }', 5, 'not under policy.intents'],
  ['policy:\n  routes:\n    - { path: /a/*, action: ipoll_push }', 5, 'one whole segment'],
  ['policy:\n  intents:\n    ains_admin: { require_bound: false }', 5, 'cannot be set'],
  ['name: other', 3, 'given twice'],
  ['listen: localhost', 3, 'host:port'],
  ['limits:\n  body: lots', 4, 'not a size'],
  ['state: ${CORTEXGATE_NOT_SET}', 3, 'CORTEXGATE_NOT_SET is not set'],
  ['tls: { cert: none.crt, key: none.key }', 3, 'no such file'],
  [`operators:\n  root: ${KEY}`, 4, '.saint or .maint'],
  [`actors:\n  a: ${KEY}\n  b: ${KEY}`, 5, 'one key has one name'],
  [`actors:\n  a: ${KEY}\n  A.aint: ${KEY}`, 5, 'second entry'],
  [`actors:\n  a: { public_key: "${'00'.repeat(32)}" }`, 4, 'small order'],
])('%j is refused at line %i: %s', (rest, line, cause) => {
  expect(() => parse(rest)).toThrow(InputError);
  expect(() => parse(rest)).toThrow(new RegExp(`^gate.yaml:${line}: .*${cause}`));
});

test('an omitted key has its safe default, and an intent is merged key by key', () => {
  const { config, intents } = parse('policy: { intents: { task_send: { on_shortfall: reject }, pay: {} } }');
  expect(config).toMatchObject({
    listen: { host: '127.0.0.1', port: 8080 },
    admin: { host: '127.0.0.1', port: 9901 },
    policy: { waive_timing: false },
    limits: { body: 2 ** 20, hold_ttl: 72 * 3600, stranger_holds: 200 },
  });
  expect(intents.get('ipoll_push_task')).toMatchObject({ requireSnaft: true, onShortfall: 'reject' });
  expect(intents.get('pay')?.floor).toBe('#24358');
});

test('an environment variable can set a value, but cannot add keys', () => {
  vi.stubEnv('FOLDER', 'a\naudit: durable');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(parse('state: ${FOLDER}').config).toMatchObject({ state: 'a\naudit: durable', audit: 'sign-ahead' });
});

test('a bad file leaves the last good one in force, and a good one is loaded without a reload command', async () => {
  const rig = await Rig.start();
  writeFileSync(rig.configFile, 'name: [');
  await expect.poll(() => rig.metric('cortexgate_config_valid')).toBe(0);
  expectRefused(rig, await rig.admin('POST', '/reload'), 'bad_request');
  expect((await rig.push(planner)).status).toBe(200);

  writeFileSync(`${rig.configFile}.new`, JSON.stringify({ ...rig.config, actors: {} }));
  renameSync(`${rig.configFile}.new`, rig.configFile);
  await expect.poll(() => rig.metric('cortexgate_config_valid')).toBe(1);
  expectRefused(rig, await rig.push(planner), 'bad_proof', 1);
});

test('a reload lists the keys that need a restart', async () => {
  const rig = await Rig.start();
  rig.write((config) => (config.state = 'elsewhere'));
  expect((await rig.admin('POST', '/reload')).json.awaiting_restart).toEqual(['state']);
});
