import { expect, test } from 'vitest';
import { Rig } from '../support/rig.js';
import { holdsOf, mcpPolicy, post, toolCall, withLongHoldWait } from './support.js';

const IDS = [
  '41',
  '9007199254740993',
  '-9223372036854775809',
  '1e30',
  '9'.repeat(400),
  '"9007199254740993"',
  '"a\\"1"',
];
const withId = (body, id) => body.replace('"id":1', `"id" : ${id}`);
const idIn = ({ text }) => /"id":(.*?),"(?:result|error)"/.exec(text)?.[1];

test('an id comes back as it was written, from a hold, a refusal and a failure, and reaches the server so', async () => {
  const rig = await Rig.start((config) => {
    mcpPolicy(config);
    config.policy.routes.push({ path: '/a2a', protocol: 'a2a', action: 'mcp_use', calls: { SendMessage: 'pay' } });
  });
  const send = '{"jsonrpc":"2.0","params":{"id":7},"id":1,"method":"SendMessage"}';
  for (const id of IDS) {
    const responses = [
      await post(rig, withId(toolCall('refund', { id: 5 }), id)),
      await post(rig, `\ufeff${withId(toolCall('wipe'), id)}`),
      await post(rig, withId(toolCall('Refund'), id)),
      await rig.send('POST', '/mcp', {}, withId(toolCall('look'), id)),
      await post(rig, withId(send, id), {}, undefined, '/a2a'),
    ];
    expect(responses.map(idIn)).toEqual(responses.map(() => id));
    expect(responses.map(({ headers }) => headers['cortex-decision']).join()).toBe('hold,reject,reject,reject,hold');
    await post(rig, withId(toolCall('look'), id));
    expect(rig.agent.received.pop()?.body).toBe(withId(toolCall('look'), id));
  }
  expect(await holdsOf(rig)).toHaveLength(2);
  rig.agent.close();
  expect(idIn(await post(rig, withId(toolCall('look'), IDS[1])))).toBe(IDS[1]);
});

test('a cancellation tells apart two ids that round to one number', async () => {
  const rig = await Rig.start((config) => (mcpPolicy(config), withLongHoldWait(config)));
  const [kept, cancelled] = ['9007199254740992', '9007199254740993'].map((id) =>
    post(rig, withId(toolCall('refund', { id }), id)),
  );
  await expect.poll(() => holdsOf(rig)).toHaveLength(2);
  await post(rig, '{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":9007199254740993}}');
  expect((await cancelled!).headers['cortex-decision']).toBe('hold');
  for (const { id } of await holdsOf(rig)) await rig.admin('POST', `/holds/${id}/approve`);
  expect((await kept!).headers['cortex-decision']).toBe('admit');
});
