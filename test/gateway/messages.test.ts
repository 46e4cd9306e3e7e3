import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { planner } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { PUSH, Rig } from '../support/rig.js';

const toWorker = (rest = '') => `{"to_agent":"worker"${rest && ','}${rest}}`;

test.each([
  { body: '', code: 'bad_request' },
  { body: '[]', code: 'bad_request' },
  { body: '{}', code: 'bad_request' },
  { body: `${toWorker()}{}`, code: 'bad_request' },
  ...[
    '"poll_type":"SHOUT"',
    '"poll_type":["TASK"]',
    '"poll_type":"TASK","poll_type":"PUSH"',
    '"poll\\u005ftype":"TASK","poll_type":"PUSH"',
    '"Poll_Type":"TASK"',
    '"type":"TASK","poll_type":"PUSH"',
    '"from":"worker","from_agent":"planner"',
    '"to":"other"',
    `"a":${'['.repeat(64)}${']'.repeat(64)}`,
  ].map((rest) => ({ body: toWorker(rest), code: 'bad_request' })),
  { body: toWorker(), target: `${PUSH}?poll_type=TASK`, code: 'bad_request' },
  { body: '{"type":"TASK"}', target: '/api/ipoll/respond', code: 'bad_request' },
  { body: '{"from":"worker","to":"other"}', code: 'sender_mismatch' },
  { body: '{"to":"other"}', code: 'wrong_recipient' },
  { body: Buffer.from(toWorker(), 'utf16le'), code: 'unsupported_body' },
  { body: Buffer.from(toWorker('"a":"é"'), 'latin1'), code: 'unsupported_body' },
  { body: gzipSync(toWorker()), headers: { 'content-encoding': 'gzip' }, code: 'unsupported_body' },
] as any[])('message %# is $code: $body', async ({ body, target = PUSH, headers, code }) => {
  const rig = await Rig.start();
  expectRefused(rig, await rig.send('POST', target, { ...planner.jis(), ...headers }, body), code);
});

test.each([`\ufeff${toWorker()}`, '{ "to" : "HELPER", "type": " pull " }', toWorker('"a":{"type":"TASK"},"a":1.0')])(
  'the agent gets the exact bytes of %j, as JSON',
  async (body) => {
    const rig = await Rig.start((config) => (config.also_serves = ['helper']));
    await rig.send('POST', PUSH, { ...planner.jis(), 'content-type': 'text/plain; charset=utf-7' }, body);
    expect(rig.agent.received).toMatchObject([{ body, headers: { 'content-type': 'application/json' } }]);
  },
);

test.each([{ poll_type: ' task ' }, { type: 'Task' }])('%j is a TASK', async (fields) => {
  const rig = await Rig.start();
  expect((await rig.push(planner, fields)).json).toMatchObject({ action: 'ipoll_push_task', needs: ['snaft'] });
  expect(rig.agent.received).toEqual([]);
});

test("the agent gets the gateway's headers, and no caller's header that could be mistaken for one", async () => {
  const rig = await Rig.start();
  const dropped = `cortex-actor cortex_actor cortex-mode x-http-method-override x_http_method_override x-original-url
    x-forwarded-for x_forwarded_for x-forwarded-proto forwarded x_agent_id proxy-authorization te x-this-hop`;
  const forged = Object.fromEntries(dropped.split(/\s+/).map((name) => [name, 'forged']));
  const response = await rig.push(
    planner,
    {},
    { ...forged, connection: 'x-this-hop, cortex-actor', authorization: 'Bearer a' },
  );
  expect(rig.agent.received[0]!.headers).toEqual({
    host: new URL(rig.agent.url).host,
    connection: 'keep-alive',
    authorization: 'Bearer a',
    'content-length': expect.any(String),
    'content-type': 'application/json',
    'cortex-action': 'ipoll_push',
    'cortex-actor': planner.name,
    'cortex-posture': '#14058',
    'cortex-receipt': response.headers['cortex-receipt'],
    'x-forwarded-for': '127.0.0.1',
    'x-forwarded-host': new URL(rig.url).host,
    'x-forwarded-proto': 'http',
  });
});

test.each([
  [{ trusted_proxies: ['127.0.0.0/8'] }, { 'x-forwarded-for': '192.0.2.7, 127.0.0.1', 'x-forwarded-proto': 'https' }],
  [{ trusted_proxies: ['10.0.0.0/8', '::1'] }, { 'x-forwarded-for': '127.0.0.1', 'x-forwarded-proto': 'http' }],
  [{ forward_proof: true }, { 'x-agent-id': planner.name, 'x-signature': expect.any(String) }],
])('with %j the agent sees %j', async (settings, seen) => {
  const rig = await Rig.start((config) => Object.assign(config, settings));
  await rig.push(planner, {}, { 'x-forwarded-for': '192.0.2.7', 'x-forwarded-proto': 'https' });
  expect(rig.agent.received[0]!.headers).toMatchObject(seen);
});
