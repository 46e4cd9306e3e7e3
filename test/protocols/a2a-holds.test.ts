import { expect, test } from 'vitest';
import { Rig } from '../support/rig.js';
import { approve, post, waitForOneHold } from './support.js';

const rpc = (method) => JSON.stringify({ jsonrpc: '2.0', id: 'r1', method, params: {} });
const route = (path, more) => ({
  path,
  protocol: 'a2a',
  action: 'shut',
  calls: { SendStreamingMessage: 'pay' },
  ...more,
});
const start = (holdWait, ...routes) =>
  Rig.start((config) => {
    config.policy.intents = { shut: { families: ['saint'] }, pay: { class: 'financial' } };
    config.policy.routes = routes;
    config.limits.hold_wait = holdWait;
  });

test("a route's hold_wait replaces the limit, whether it is shorter or longer", async () => {
  const short = await start('1h', route('/a2a', { hold_wait: 0.05 }));
  const held = await post(short, rpc('SendStreamingMessage'), {}, undefined, '/a2a');
  expect(held.json.error.code).toBe(-31001);

  const long = await start(0.001, route('/a2a', { hold_wait: '1h' }));
  const waiting = post(long, rpc('SendStreamingMessage'), {}, undefined, '/a2a');
  await approve(long, await waitForOneHold(long));
  expect((await waiting).headers['cortex-decision']).toBe('admit');
});

// Python's 0.3 client raises "Invalid SSE response" for any other content type, and never reads the body.
test.each([
  ['message/stream', -31001, 'holds it as'],
  ['tasks/resubscribe', -31000, 'below_floor'],
])('the verdict on a 0.3 %s is one event of a stream', async (method, code, words) => {
  const rig = await start(0.05, route('/a2a', {}));
  const { status, headers, text } = await post(rig, rpc(method), { accept: 'text/event-stream' }, undefined, '/a2a');
  expect([status, headers['content-type']]).toEqual([200, 'text/event-stream']);
  const event = JSON.parse(/^data: (.*)\n\n$/.exec(text)![1]!);
  expect(event).toMatchObject({ jsonrpc: '2.0', id: 'r1', error: { code, message: expect.stringContaining(words) } });
});
