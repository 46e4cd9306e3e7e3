import { createSigner, createVerifier, httpbis } from 'http-message-signatures';
import { expect, test } from 'vitest';
import { Actor, planner } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';

const crawler = new Actor('crawler.example');
const start = () =>
  Rig.start(({ policy }) => {
    policy.intents = { open: { required_posture: '#00000' }, closed: {} };
    policy.routes = [
      { path: '/hooks', action: 'open', other_signatures: 'forward' },
      { path: '/closed', action: 'closed', other_signatures: 'forward' },
      { path: '/strict', action: 'open' },
    ];
  });

async function crawlerSigns(path, headers = {}) {
  const options = {
    key: createSigner(crawler.keys.privateKey, 'ed25519', 'thumbprint'),
    fields: ['@method', '@path'],
    params: ['created', 'keyid', 'tag'],
    paramValues: { tag: 'web-bot-auth' },
  };
  return (await httpbis.signMessage(options, { method: 'GET', url: `http://a${path}`, headers })).headers;
}

const verifiesAtAgent = ({ method, url, headers }: any) =>
  httpbis.verifyMessage(
    { all: true, keyLookup: () => Promise.resolve({ verify: createVerifier(crawler.keys.publicKey, 'ed25519') }) },
    { method, url: `http://a${url}`, headers },
  );

test("someone else's signature reaches the agent and verifies there, only where the route says so", async () => {
  const rig = await start();
  expectRefused(rig, await rig.send('GET', '/strict', await crawlerSigns('/strict')), 'malformed_proof');
  expectRefused(rig, await rig.send('GET', '/closed', await crawlerSigns('/closed')), 'unsigned');
  const { status, headers } = await rig.send('GET', '/hooks', await crawlerSigns('/hooks'));
  expect([status, headers['cortex-posture']]).toEqual([200, '#00000']);
  expect(await verifiesAtAgent(rig.agent.received[0])).toBe(true);
});

test('other kinds of signature pass unchanged, and prove nothing', async () => {
  const rig = await start();
  for (const headers of [
    { signature: 'keyId="https://social.example/a#key",algorithm="rsa-sha256",signature="YQ=="' },
    { signature: 'x', 'signature-input': '((' },
    { 'x-signature': 'sha256=00ff' },
    { 'x-agent-id': planner.name },
    planner.rfc9421('GET', '/hooks', '', { tag: undefined }),
  ]) {
    expect((await rig.send('GET', '/hooks', headers)).status).toBe(200);
    const received = rig.agent.received.pop()!.headers;
    expect(received).toMatchObject(headers);
    expect(received['cortex-actor']).toBeUndefined();
  }
});

test('a proof for this gateway must still verify, and the agent gets only the other signature', async () => {
  const rig = await start();
  expectRefused(rig, await rig.send('GET', '/hooks', planner.rfc9421('GET', '/elsewhere')), 'bad_proof');
  expectRefused(rig, await rig.send('GET', '/hooks', { ...crawler.jis(), 'x-agent-id': planner.name }), 'bad_proof');
  for (const proof of [planner.rfc9421('GET', '/closed'), planner.jis()]) {
    expect((await rig.send('GET', '/closed', await crawlerSigns('/closed', proof))).status).toBe(200);
    const received = rig.agent.received.pop()!;
    expect(received.headers['cortex-actor']).toBe(planner.name);
    expect(received.headers['signature-input']).not.toContain(planner.name);
    expect(received.headers['x-signature']).toBeUndefined();
    expect(await verifiesAtAgent(received)).toBe(true);
  }
});
