import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadSnapshot } from '../../../src/config/snapshot.js';
import { readCaseFile } from '../../../src/tools/policy/case-file.js';
import { replay } from '../../../src/tools/policy/replay.js';
import { runCases } from '../../../src/tools/policy/run-cases.js';
import { chainsInFolder } from '../../../src/receipts/segments.js';
import { decisionOn, listed, startGuarded, tool } from '../../protocols/server-support.js';
import { planner, stranger } from '../../support/actors.js';
import { Rig } from '../../support/rig.js';

const rpc = (method, params) => ({ jsonrpc: '2.0', id: 1, method, params });

function withProtocols(config) {
  config.limits.hold_wait = '10ms';
  config.policy.intents = { idle: {}, work: {}, pay: { class: 'financial' } };
  config.policy.routes = [
    { path: '/mcp', protocol: 'mcp', action: 'idle', calls: { 'tools/call:*': 'work' } },
    {
      path: '/a2a',
      protocol: 'a2a',
      action: 'idle',
      calls: { SendMessage: 'work', CreateTaskPushNotificationConfig: 'pay' },
    },
  ];
}

test('an MCP call is replayed by its tool, and can be held', async () => {
  const rig = await Rig.start(withProtocols);
  for (const actor of [planner, stranger])
    await rig.bound(actor, 'POST', '/mcp', rpc('tools/call', { name: 'refund' }));
  await rig.stop();
  const replayed = () =>
    replay(chainsInFolder(join(rig.folder, 'state/receipts')), { candidate: loadSnapshot(rig.configFile) });
  expect(await replayed()).toMatchObject({ decided: 2, changes: [], undecided: [] });
  rig.write((config) => (config.policy.routes[0].calls['tools/call:refund'] = 'pay'));
  expect((await replayed()).changes).toMatchObject([{ actor: planner.name, action: 'pay', was: 'admit', now: 'hold' }]);
});

test('a budget that covers two actions of a call counts the call once, also if it was held first', async () => {
  const rig = await Rig.start((config) => {
    withProtocols(config);
    config.policy.intents.work = { budget: { limit: 3, per: '1d' } };
    config.policy.routes[1].action = 'work';
    config.policy.routes[1].calls = { SendMessage: 'allow', CreateTaskPushNotificationConfig: 'allow' };
  });
  const configuration = { taskPushNotificationConfig: { url: 'http://127.0.0.1/hook' } };
  const send = () =>
    rig.bound(planner, 'POST', '/a2a', rpc('SendMessage', { message: { messageId: 'm' }, configuration }));
  for (let sent = 0; sent < 3; sent++) await send();
  await rig.admin('POST', `/holds/${(await send()).json.error.data.id}/approve`);
  await send();
  await rig.reconfigure((config) => (config.policy.intents.work.budget.limit = 5));
  await send();
  expect(rig.agent.received).toHaveLength(5);
  expect(rig.receipts().filter(({ operation }) => operation?.startsWith('Create'))).toHaveLength(5);
  await rig.stop();
  const changesUnder = async (limit: number) => {
    rig.write((config) => (config.policy.intents.work.budget.limit = limit));
    const chains = chainsInFolder(join(rig.folder, 'state/receipts'));
    const { changes } = await replay(chains, { candidate: loadSnapshot(rig.configFile) });
    return changes.map(({ count, was, now }) => `${count} ${was}>${now}`);
  };
  expect(await changesUnder(5)).toEqual(['1 hold>admit']);
  expect(await changesUnder(3)).toEqual(['1 admit>hold']);
  rig.write((config) => (config.policy.routes[1].calls.CreateTaskPushNotificationConfig = 'deny'));
  expect(await changesUnder(5)).toEqual(['5 admit>reject', '1 hold>admit']);
});

test('a call of a withheld tool is counted apart, and not as newly admitted', async () => {
  const { rig, server } = await startGuarded({ pin_tools: true });
  server.result = () => ({ tools: [tool('read')] });
  await listed(rig);
  expect(await decisionOn(rig, 'unlisted')).toBe('reject');
  await rig.stop();
  const chains = chainsInFolder(join(rig.folder, 'state/receipts'));
  expect(await replay(chains, { candidate: loadSnapshot(rig.configFile) })).toMatchObject({
    changes: [],
    undecided: [{ count: 1, why: expect.stringContaining('a withheld tool') }],
  });
});

test('a case is refused when an additional action of its call is refused', async () => {
  const rig = await Rig.prepare(withProtocols);
  const cases = [{}, { taskPushNotificationConfig: { url: 'http://127.0.0.1/hook' } }].map((configuration) => ({
    name: 'send',
    actor: planner.name,
    proof: 'bound',
    request: { path: '/a2a', body: rpc('SendMessage', { message: { messageId: 'm' }, configuration }) },
    expect: 'admit',
  }));
  const file = join(rig.folder, 'cases.yaml');
  writeFileSync(file, JSON.stringify({ cases }));
  const results = await runCases(loadSnapshot(rig.configFile), readCaseFile(file));
  expect(results.map(({ ruling }) => ruling)).toMatchObject([
    { decision: 'admit', action: 'work' },
    { decision: 'reject', action: 'pay' },
  ]);
});
