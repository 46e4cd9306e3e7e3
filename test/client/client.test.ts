import { expect, test } from 'vitest';
import {
  airlockAttestation,
  Client,
  Connection,
  ConnectionError,
  Cortex,
  cosignRelation,
  generateKeyPair,
  laneAttestation,
  PermissionDenied,
  signedRelation,
} from '../../src/client/index.js';
import { Actor, planner, stranger, worker } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { clientOf, pairOf } from './support.js';

test('a held task is delivered once the recipient consents', async () => {
  const rig = await Rig.start();
  const [sender, recipient] = [clientOf(rig, planner), clientOf(rig, worker)];
  const sent: any = await sender.ipoll.send('worker', 'build', { type: 'TASK' });
  expect(sent).toMatchObject({ decision: 'hold', hold: { needs: ['snaft'] } });
  expect((await sender.holds.wait(sent.hold.id, { timeout: 0 })).status).toBe('held');
  const { proposal_id } = await sender.snaft.propose('worker');
  expect(await recipient.snaft.incoming()).toMatchObject([{ proposal_id }]);
  await recipient.snaft.accept(proposal_id);
  expect(await sender.holds.wait(sent.hold.id)).toMatchObject({ status: 'delivered', response: { status: 200 } });
  await expect(sender.ipoll.send('other', 'x')).rejects.toMatchObject({ code: 'wrong_recipient' });
});

test('cortex.require returns for an allowed action, and throws otherwise', async () => {
  const rig = await Rig.start();
  const { cortex } = clientOf(rig, worker);
  expect((await cortex.require('planner', 'ipoll_send')).route_posture).toBe('#14058');
  const error = await cortex.require('stranger', 'ipoll_send').catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(PermissionDenied);
  expect(error).toMatchObject({ reason: expect.stringContaining('no relation'), answer: { needs: ['relation'] } });
  await expect(cortex.require('planner', 'ipoll_send', { requiredPosture: '#15000' })).rejects.toThrow(
    /C4 is below C5/,
  );
  expect((await cortex.permissions('planner')).actions).toMatchObject({ ipoll_push: true, ipoll_push_task: false });
  await expect(new Cortex(new Connection({ url: rig.url })).require('planner', 'ipoll_send')).rejects.toThrow(
    PermissionDenied,
  );
  await expect(clientOf(rig.agent, worker).cortex.require('planner', 'ipoll_send')).rejects.toThrow(ConnectionError);
});

test('each request under the challenge option earns C2', async () => {
  const rig = await Rig.start();
  const { ipoll } = clientOf(rig, stranger, { challenge: true });
  for (const text of ['one', 'two']) expect((await ipoll.send('worker', text)).posture).toBe('#12051');
});

test('a message that shadow mode forwards is not reported as a hold', async () => {
  const rig = await Rig.start((config) => (config.mode = 'shadow'));
  expect(await clientOf(rig, stranger).ipoll.send('worker', 'x')).toMatchObject({
    decision: 'shadow',
    wouldBe: 'hold',
    status: 200,
  });
});

test('documents signed with the library raise C and T, and each Airlock attestation admits one request', async () => {
  const lab = new Actor('lab.saint');
  const rig = await Rig.start(
    (config) => (config.attesters = { [lab.name]: { public_key: lab.publicKey, attests: ['lane', 'airlock'] } }),
  );
  const { evidence, ipoll } = clientOf(rig, stranger);
  const half = signedRelation({ from: 'stranger', to: 'worker' }, pairOf(stranger));
  await expect(evidence.post(half)).rejects.toMatchObject({ code: 'denied' });
  await evidence.post(cosignRelation(JSON.parse(JSON.stringify(half)), pairOf(worker)));
  await evidence.post(laneAttestation({ subject: 'stranger', lane: 3 }, pairOf(lab)));
  expect(await ipoll.send('worker', 'x')).toMatchObject({ decision: 'admit', posture: '#15359' });

  const run = async () =>
    (await clientOf(rig, planner).transport.exchange('POST', '/api/airlock/run', { a: 1 })).decision;
  const attest = () =>
    evidence.post(airlockAttestation({ subject: 'planner', audience: 'worker', body: '{"a":1}' }, pairOf(lab)));
  for (let round = 0; round < 2; round++) {
    await attest();
    expect(await run()).toBe('admit');
  }
  expect(await run()).toBe('hold');
});

test('a claimed name resolves to its key', async () => {
  const rig = await Rig.start((config) => (config.claims = 'open'));
  const key = generateKeyPair('scout');
  const { claims, ains } = new Client({ url: rig.url, gateway: 'worker', key });
  expect((await claims.start({ description: 'looks around' })).status).toBe('pending');
  expect((await claims.complete()).status).toBe('active');
  expect(await ains.resolve('scout')).toMatchObject({
    public_key: key.key,
    route_posture_ok: false,
    record: { source: 'claim' },
  });
});
