import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadSnapshot } from '../../src/config/snapshot.js';
import { serve } from '../protocols/support.js';
import { planner } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { scratchFolder } from '../support/files.js';
import { startMockProxy } from '../support/mock-proxy.js';
import { expectRefused } from '../support/refusals.js';
import { IssuerKey, startWithIssuer } from './issuer.js';

test.each(['second', undefined])('a new key with the id %s counts at once, and a withdrawn one ends', async (kid) => {
  const { rig, issuer, work } = await startWithIssuer();
  const [old, next] = [issuer.token(), new IssuerKey(kid)];
  expect((await work(old)).status).toBe(200);
  issuer.keys.push(next);
  for (const token of [issuer.token({}, next), old]) expect((await work(token)).status).toBe(200);
  issuer.keys = [next];
  stepClock(301);
  expectRefused(rig, await work(old), 'bad_proof', 3);
  expect((await work()).status).toBe(200);
});

test('while the issuer is down, its last keys count for an hour, over reloads too', async () => {
  const { rig, issuer, work } = await startWithIssuer();
  expect((await work()).status).toBe(200);
  issuer.down = true;
  stepClock(3000);
  await rig.reconfigure((config) => (config.log_level = 'warn'));
  expect((await work()).status).toBe(200);
  expectRefused(rig, await work(issuer.token({}, new IssuerKey('new'))), 'unavailable', 2);
  expect(rig.logs).toContainEqual(
    expect.objectContaining({ issuer: issuer.url, msg: expect.stringContaining('keys') }),
  );
  stepClock(601);
  const refused = await work();
  expectRefused(rig, refused, 'unavailable', 2);
  expect(refused.headers['retry-after']).toBe('5');
  expect((await rig.push(planner)).status).toBe(200);
  issuer.down = false;
  stepClock(6);
  expect((await work()).status).toBe(200);
});

test('an issuer that never answers costs its callers a 503, and no one else anything', async () => {
  const silent = await serve(() => undefined);
  const { rig, work } = await startWithIssuer((config) => (config.issuers.corp.jwks = `${silent}/keys`));
  const waiting = work();
  expect((await rig.push(planner)).status).toBe(200);
  expectRefused(rig, await waiting, 'unavailable', 1);
});

test.each([
  [false, 401],
  [true, 503],
])('a flood of unknown key ids does not reach the issuer (down: %s)', async (down, status) => {
  const { issuer, work } = await startWithIssuer();
  expect((await work()).status).toBe(200);
  issuer.down = down;
  const started = Date.now();
  for (let round = 0; round < 10; round += 1) {
    const tokens = Array.from({ length: 20 }, (_, index) => issuer.token({}, undefined, { kid: `${round}-${index}` }));
    expect(new Set((await Promise.all(tokens.map(work))).map((response) => response.status))).toEqual(
      new Set([status]),
    );
    expect((await work()).status).toBe(200);
  }
  expect(issuer.fetches).toBeLessThanOrEqual(2 + (Date.now() - started) / 5000);
});

test('discovery also finds RFC 8414 metadata', async () => {
  const { issuer, work } = await startWithIssuer();
  issuer.metadataPath = '/.well-known/oauth-authorization-server';
  expect((await work()).status).toBe(200);
});

test.each([
  [{ issuer: 'https://other.example' }, 'is for the issuer'],
  [{ jwks_uri: 'file:///keys.json' }, 'no jwks_uri'],
])('metadata with %o is not believed', async (metadata, cause) => {
  const { rig, issuer, work } = await startWithIssuer();
  issuer.metadata = metadata;
  expectRefused(rig, await work(), 'unavailable');
  expect(JSON.stringify(rig.logs)).toContain(cause);
});

test('keys are fetched through the proxy', async () => {
  const proxy = await startMockProxy();
  const { rig, work } = await startWithIssuer((config) => (config.issuers.corp.jwks = 'https://login.test/keys'));
  expectRefused(rig, await work(), 'unavailable');
  expect(proxy.tunnels).toEqual(['login.test:443']);
});

test('a key set in a file is followed as the config is', async () => {
  const save = (folder, key: IssuerKey) =>
    writeFileSync(join(folder, 'jwks.json'), `\uFEFF${JSON.stringify({ keys: [key.jwk] })}\r\n`);
  const { rig, issuer, work } = await startWithIssuer((config, rig, issuer) => {
    config.issuers.corp.jwks = 'jwks.json';
    save(rig.folder, issuer.keys[0]!);
  });
  const [old, next] = [issuer.token(), new IssuerKey('second')];
  expect((await work(old)).status).toBe(200);
  save(rig.folder, next);
  await expect.poll(async () => (await work(old)).status, { timeout: 20_000 }).toBe(401);
  expect((await work(issuer.token({}, next))).status).toBe(200);
  expect(issuer.fetches).toBe(0);
});

const { jwk } = new IssuerKey('k');

test.each([
  ['one key in place of a set', jwk, 'must be a JSON Web Key Set'],
  ['a private key', { keys: [{ ...jwk, d: jwk.x }] }, 'public keys only'],
  ['a key that was cut short', { keys: [jwk, { ...jwk, x: jwk.x!.slice(4) }] }, 'key 2 is not a valid EC public key'],
  ['no key of a known type', { keys: [{ ...jwk, kty: 'ec' }] }, 'no key whose kty is'],
])('a key-set file with %s is a config error', (_name, keySet, cause) => {
  const folder = scratchFolder();
  const corp = { issuer: 'corp', audience: 'worker', name: '{sub}.corp.aint', jwks: 'jwks.json' };
  writeFileSync(join(folder, 'jwks.json'), JSON.stringify(keySet));
  writeFileSync(join(folder, 'c.json'), JSON.stringify({ name: 'worker.aint', mailbox: true, issuers: { corp } }));
  expect(() => loadSnapshot(join(folder, 'c.json'))).toThrow(cause);
});
