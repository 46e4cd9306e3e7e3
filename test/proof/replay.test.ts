import { expect, test } from 'vitest';
import { requireName } from '../../src/core/names.js';
import { replayKeyOf } from '../../src/proof/prove.js';
import { planner, stranger } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';

const BODY = messageFrom(planner);
const push = (rig: Rig, proof) => rig.send('POST', PUSH, proof, BODY);

test('a proof with a re-encoded signature or name is still a replay', async () => {
  const rig = await Rig.start();
  const proof = planner.jis();
  const signature = Buffer.from(proof['x-signature'], 'base64');
  await push(rig, proof);
  for (const respelled of [
    { 'x-signature': signature.toString('hex') },
    { 'x-signature': `ed25519:${signature.toString('base64url')}` },
    { 'x-agent-id': 'PLANNER' },
  ]) {
    const response = await push(rig, { ...proof, ...respelled });
    expectRefused(rig, response, 'replayed_proof', 1);
    expect(response.json.route_posture).toBe('#00000');
  }
});

test.each([
  ['jis', () => planner.jis()],
  ['ainternet', () => planner.ainternet(BODY)],
  ['rfc9421', () => planner.rfc9421('POST', PUSH, BODY)],
])('of twenty copies of one %s proof, one is admitted', async (_scheme, sign) => {
  const [rig, proof] = [await Rig.start(), sign()];
  const responses = await Promise.all(Array.from({ length: 20 }, () => push(rig, proof)));
  expect(responses.filter(({ json }) => json.code === 'replayed_proof')).toHaveLength(19);
  expect(rig.agent.received).toHaveLength(1);
});

test('a refused request spends its proof, and a forgery spends nothing', async () => {
  const [rig, proof] = [await Rig.start(), planner.jis()];
  expectRefused(
    rig,
    await push(rig, { ...stranger.jis(proof['x-challenge']), 'x-agent-id': planner.name }),
    'bad_proof',
  );
  expectRefused(rig, await rig.send('GET', '/nowhere', proof), 'no_route');
  expectRefused(rig, await push(rig, proof), 'replayed_proof');
});

test.each(['SIGTERM', 'SIGKILL'] as const)('a proof stays spent across %s', async (signal) => {
  const [rig, proof] = [await Rig.spawn(), planner.jis()];
  await push(rig, proof);
  await rig.stop(signal);
  expectRefused(rig, await push(await rig.spawn(), proof), 'replayed_proof', 1);
});

test('a clock that jumps ahead and comes back makes no spent proof valid again, and locks nobody out', async () => {
  const [rig, proof] = [await Rig.start(), planner.jis()];
  await push(rig, proof);
  stepClock(3600);
  await rig.gateway!.services.store.cleanUp(Date.now(), 10);
  expectRefused(rig, await push(rig, proof), 'stale_proof', 1);
  stepClock(-3600);
  expectRefused(rig, await push(rig, proof), 'replayed_proof', 1);
  expect((await rig.push(planner)).status).toBe(200);
});

test('one actor cannot fill the replay memory for the others, and nothing is evicted', async () => {
  const [rig, first] = [await Rig.start((config) => (config.limits.proofs = 16)), stranger.jis()];
  await rig.send('GET', '/health', first);
  for (let count = 0; count < 16; count += 1) await rig.send('GET', '/health', stranger.jis());
  const before = rig.agent.received.length;
  expectRefused(rig, await rig.send('GET', '/health', stranger.jis()), 'unavailable', before);
  expectRefused(rig, await rig.send('GET', '/health', first), 'replayed_proof', before);
  expect((await rig.push(planner)).status).toBe(200);
});

test('a replay key is derived as it is in stored state: 16 bytes of the SHA-256 of the key and the signed bytes', () => {
  const { id } = replayKeyOf('ed25519:key', Buffer.from('nonce:1'), 1, requireName('planner'));
  expect(id.toString('hex')).toBe('8746d028fa0caee4c805dcf0224167c8');
});
