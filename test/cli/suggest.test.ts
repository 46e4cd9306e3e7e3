import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../support/http.js';
import { expectOneLine, servedProject } from './support.js';

const JSON_TYPE = { 'content-type': 'application/json', 'user-agent': 'python-requests/2' };
const toolCall = (name, args) =>
  JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } });

test('from shadow mode to an enforced policy', async () => {
  const { run, json, config, url, agent } = await servedProject();
  expectOneLine(await run('policy suggest'), /seen no traffic in shadow mode/);
  writeFileSync(config, readFileSync(config, 'utf8').replace('mode: enforce', 'mode: shadow'));
  await run('reload');
  for (const id of ['1001', '1002', '1003']) await call(url, 'GET', `/orders/${id}?expand=items`, JSON_TYPE);
  await call(url, 'POST', '/orders/1001/refunds', JSON_TYPE, '{"amount":20}');
  await call(url, 'POST', '/mcp', JSON_TYPE, toolCall('read_file', { path: '/secret' }));
  await call(url, 'POST', '/mcp', JSON_TYPE, toolCall('write_file', { path: '/secret', content: 'secret' }));
  await run('request /orders/1004');

  const before = readFileSync(config, 'utf8');
  const { stdout } = await run('policy suggest');
  expect(readFileSync(config, 'utf8')).toBe(before);
  expect(stdout).toMatch(
    /^\+ +- \{ method: GET, path: "\/orders\/\{order_id\}", action: http_read \} # 4 seen, with expand$/m,
  );
  expect(stdout).toMatch(
    /^\+ +- \{ method: POST, .*refunds", action: http_write, on_hold: wait \} # 1 seen, with amount$/m,
  );
  expect(stdout).toMatch(/^\+ +tools\/call:read_file: allow # 1 seen, with path$/m);
  expect(stdout).toMatch(/^\+ +tools\/call:write_file: ask # 1 seen, with path, content$/m);
  expect(stdout).toMatch(/127\.0\.0\.1 +python-requests +6 +It speaks MCP/);
  expect(stdout).not.toMatch(/secret|1001|^-/m);

  const { grants } = await json('policy suggest --write');
  expect((await run('policy validate --strict')).code).toBe(0);
  expect((await run('policy suggest')).stdout).toMatch(
    /has a route for all[^]*^tools\/call:write_file +1 +ask +path,content$/m,
  );
  writeFileSync(
    config,
    `${readFileSync(config, 'utf8').replace('mode: shadow', 'mode: enforce')}limits: { hold_wait: 0.1 }\n`,
  );
  await run('reload');
  for (const grant of grants) expect((await run(grant.replace('cortexgate ', ''))).code).toBe(0);
  agent.received.length = 0;
  expect((await run('request /orders/7')).code).toBe(0);
  const held = await run('request /orders/7/refunds -d {"amount":1}');
  expect([held.code, held.stdout]).toEqual([3, expect.stringContaining('makes the same call again')]);
  expect((await run(/holds approve \w+/.exec(held.stdout)![0])).stdout).toContain('must make the same call again');
  expect((await call(url, 'GET', '/orders/7')).status).toBe(401);
  expect(agent.received).toHaveLength(1);
});
