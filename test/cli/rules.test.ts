import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { guarding, LIMITS } from '../rules/support.js';
import { scratchFolder } from '../support/files.js';
import { cliIn, servedProject, start } from './support.js';

function guardRefunds(configFile: string, intent: object) {
  const config = parse(readFileSync(configFile, 'utf8'));
  config.policy.intents = {};
  guarding(intent)(config);
  writeFileSync(configFile, JSON.stringify(config));
}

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
