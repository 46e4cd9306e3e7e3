import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { guarding, LIMITS } from '../rules/support.js';
import { scratchFolder } from '../support/files.js';
import { cliIn, servedProject, start } from './support.js';

function edit(configFile: string, change) {
  const config = parse(readFileSync(configFile, 'utf8'));
  config.policy.intents = {};
  change(config);
  writeFileSync(configFile, JSON.stringify(config));
}

const guardRefunds = (configFile: string, intent: object) => edit(configFile, guarding(intent));

test("the command line names the rule that decided, and shows a budget's use and when it frees up", async () => {
  const { run, json, config } = await servedProject();
  guardRefunds(config, { ...LIMITS, budget: { sum: 'args.amount', limit: 500, per: '1d' } });
  for (const command of ['reload', 'relations grant planner --intents refund', 'request /refunds -d {"amount":20}'])
    expect(await run(command), command).toMatchObject({ code: 0 });

  expect((await run('budgets')).stdout).toMatch(/planner\.aint +20 +500 +1d +20 at \d/);
  expect((await run('request /refunds -d {"amount":9000}')).stderr).toContain('Large refunds go through finance');
  const { id } = await json('request /refunds -d {"amount":120}');
  for (const command of [`holds show ${id}`, 'check refund --agent planner --args {"amount":120}'])
    expect((await run(command)).stdout, command).toContain('args.amount > 50');
});

test('an approval that a budget overrules names the budget', async () => {
  const { run, json, config } = await servedProject();
  guardRefunds(config, { ...LIMITS, budget: { sum: 'args.amount', limit: 100, per: '1d', then: 'deny' } });
  for (const command of ['reload', 'relations grant planner --intents refund']) await run(command);
  const { id } = await json('request /refunds -d {"amount":90}');
  await run('request /refunds -d {"amount":20}');
  expect((await run(`holds approve ${id}`)).stdout).toMatch(/is rejected. This does not fit.*\n +rule: refund: budget/);
});

test('request reports a held MCP or A2A call as a hold', async () => {
  const { run, json, config } = await servedProject();
  edit(config, ({ policy }) => {
    policy.intents.use = { effect: 'ask' };
    policy.routes = [
      { path: '/mcp', protocol: 'mcp', action: 'use', hold_wait: '1ms', calls: { 'tools/call:*': 'use' } },
      { path: '/a2a', protocol: 'a2a', action: 'use', hold_wait: '1ms', calls: { SendMessage: 'use' } },
    ];
  });
  await run('reload');
  for (const command of [
    'request /mcp -d {"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}',
    'request /a2a/message:send -d {"message":{"messageId":"m"}}',
  ]) {
    expect(await run(command)).toMatchObject({ code: 3, stdout: expect.stringMatching(/rule +use: ask/) });
    expect(await json(command)).toMatchObject({ exit: 3, decision: 'hold', status: 'held', rule: 'use: ask' });
  }
});

test('in shadow mode, request and send say that the agent got what would have been stopped', async () => {
  const { run, config, agent } = await servedProject();
  edit(config, (given) => {
    guarding(LIMITS)(given);
    given.policy.intents.ipoll_push = { effect: 'ask' };
    given.mode = 'shadow';
  });
  await run('reload');
  for (const [command, wouldBe] of [
    ['request /refunds -d {"amount":120}', 'held'],
    ['request /refunds -d {"amount":9000}', 'rejected'],
    ['send worker hello', 'held'],
  ])
    expect(await run(command), command).toMatchObject({ code: 0, stderr: expect.stringContaining(`been ${wouldBe}.`) });
  expect(agent.received).toHaveLength(3);
});

test('the libraries for expressions are loaded only for a config that has rules', async () => {
  const { folder, config, run } = cliIn(scratchFolder());
  await run('init');
  async function librariesLoaded() {
    const { code, stderr } = await start(folder, ['policy', 'validate'], { NODE_DEBUG: 'module' }).ended;
    expect(code).toBe(0);
    return ['cel-js', 're2js'].filter((name) => stderr.includes(name));
  }
  expect(await librariesLoaded()).toEqual([]);
  guardRefunds(config, { rules: [{ when: 'args.order.matches("^A")', then: 'ask' }] });
  expect(await librariesLoaded()).toEqual(['cel-js', 're2js']);
});
