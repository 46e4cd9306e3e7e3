import { createHash, randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { raw } from '../support/http.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';
import { startWithRawAgent, expectBytesRefused, head, openExceptSecret } from './support.js';

const OK = 'HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n';
const FORGED = `Cortex-Actor CORTEX_ACTOR Cortex.Actor cortex~posture X-Forwarded-Prefix X.Original.URL X-Real-IP
  X-Client-IP True-Client-IP X_Cluster_Client_IP CF-Connecting-IP X-Original-Host Proxy`.split(/\s+/);

test.each(['/docs', '/live'])("no spelling of the gateway's headers reaches the agent on %s", async (target) => {
  const { rig, connections } = await startWithRawAgent(
    (socket, bytes) => /\r\n(0\r\n\r\n|\r\nab)$/.test(bytes) && socket.end(OK),
  );
  const fields = [...FORGED.map((name) => `${name}: forged`), 'Transfer-Encoding: chunked', 'Trailer: Cortex-Actor'];
  const body = '2;cortex-actor=forged\r\nab\r\n0\r\nCortex-Actor: forged\r\n\r\n';
  expect(await raw(rig.url, head(`POST ${target}`, ...fields, 'Connection: close') + body)).toContain('200 OK');
  expect(connections).toHaveLength(1);
  expect(connections[0]!.bytes).not.toMatch(/forged|cortex-actor/i);
});

test.each(['/docs', '/live'])("Connection removes none of the gateway's headers on %s", async (target) => {
  const rig = await Rig.start(openExceptSecret);
  const names = ['cortex-actor', 'cortex-action', 'cortex-posture', 'x-forwarded-for', 'content-length', 'host'];
  await rig.send('POST', target, { ...planner.jis(), connection: names }, 'work');
  expect(Object.keys(rig.agent.received[0]!.headers)).toEqual(expect.arrayContaining(names));
  expect(rig.agent.received[0]!.body).toBe('work');
});

test('a header line that parsers split differently is refused', async () => {
  const rig = await Rig.start(openExceptSecret);
  for (const line of [
    'Cortex-Actor : root.saint',
    'A: b\r\n Cortex-Actor: root.saint',
    'A: b\nCortex-Actor: root.saint',
    'A: b\rCortex-Actor: root.saint',
    'A: b\0',
    'Cortex\xadActor: root.saint',
    ': root.saint',
  ])
    await expectBytesRefused(rig, head('GET /docs', line, 'Connection: close'));
});

test("a held request is delivered with only its hold's Idempotency-Key", async () => {
  const rig = await Rig.start();
  const { json } = await rig.push(stranger, {}, { 'idempotency-key': 'forged', idempotency_key: 'forged' });
  await rig.admin('POST', `/holds/${json.id}/approve`);
  await expect.poll(() => rig.agent.received).toMatchObject([{ headers: { 'idempotency-key': json.id } }]);
  expect(JSON.stringify(rig.agent.received)).not.toContain('forged');
});

const BODY = messageFrom(planner);

test('a signature covers its request, with nothing added and nothing taken away', async () => {
  const rig = await Rig.start(openExceptSecret);
  const md5 = `md5=:${createHash('md5').update(BODY).digest('base64')}:`;
  const sign = (target = '/secret', body = BODY, parameters = {}) => planner.rfc9421('POST', target, body, parameters);
  for (const [code, target, proof, body] of [
    ['malformed_proof', '/secret', sign('/secret', BODY, { cover: [] }), BODY],
    ['malformed_proof', '/secret', sign('/secret', ''), BODY],
    ['malformed_proof', '/secret?a', sign('/secret', '', { cover: ['@method', '@path'] }), ''],
    ['malformed_proof', '/secret', { ...sign(), 'content-digest': md5 }, BODY],
    ['bad_proof', '/secret', sign(), ''],
    ['bad_proof', '/secret', sign('/secret?dry_run'), BODY],
    ['bad_proof', '/SECRET', sign(), BODY],
    ['bad_proof', '/secret', sign('/secret', BODY, { tag: 'worker.saint' }), BODY],
    ['bad_proof', '/secret', sign('/secret', BODY, { tag: '' }), BODY],
    ['stale_proof', '/secret', sign('/secret', BODY, { created: Math.floor(Date.now() / 1000) + 600 }), BODY],
  ] as const)
    expectRefused(rig, await rig.send('POST', target, proof, body), code);
});

test('Connection cannot take a signed header away from the agent', async () => {
  const rig = await Rig.start(openExceptSecret);
  function signed() {
    const created = Math.floor(Date.now() / 1000);
    const input = `("@method" "@path" "dry-run");keyid="planner";created=${created};nonce="${randomUUID()}";tag="worker"`;
    const base = `"@method": POST\n"@path": /secret\n"dry-run": yes\n"@signature-params": ${input}`;
    const signature = `a=:${planner.sign(base).toString('base64')}:`;
    return { 'dry-run': 'yes', 'signature-input': `a=${input}`, signature };
  }
  expectRefused(
    rig,
    await rig.send('POST', '/secret', { ...signed(), connection: 'close, Dry-Run' }),
    'malformed_proof',
  );
  await rig.send('POST', '/secret', signed());
  expect(rig.agent.received).toMatchObject([{ headers: { 'dry-run': 'yes' } }]);
});

test('a proof whose fields are split at another place is still a replay', async () => {
  const [rig, proof] = [await Rig.start(), planner.ainternet(BODY)];
  await rig.send('POST', PUSH, proof, BODY);
  const resplit = { 'x-ainternet-domain': 'planner', 'x-ainternet-nonce': `.aint${proof['x-ainternet-nonce']}` };
  expectRefused(rig, await rig.send('POST', PUSH, { ...proof, ...resplit }, BODY), 'replayed_proof', 1);
});
