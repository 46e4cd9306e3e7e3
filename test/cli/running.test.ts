import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { scratchFolder } from '../support/files.js';
import { cliIn, expectOneLine, servedProject, start } from './support.js';

vi.setConfig({ testTimeout: 180_000 });

test('a held message is shown with control characters escaped, then approved and delivered', async () => {
  const { run, json, agent } = await servedProject();
  const content = 'red\u001b[31m csi\u009b2J flip\u202e tag\u{e0041}';
  const held = await json('send worker', content);
  expect(held).toMatchObject({ exit: 3, status: 'held', needs: ['relation'] });
  expect(agent.received).toEqual([]);

  const [shown, asJson] = await Promise.all([run(`holds show ${held.id}`), run(`holds show ${held.id} --json`)]);
  expect(shown.stdout).toContain('csi\\u{9b}2J flip\\u{202e}');
  expect(shown.stdout + asJson.stdout).toMatch(/^[ -~\n]+$/);
  expect(JSON.parse(JSON.parse(asJson.stdout).request.body).content).toBe(content);
  expect((await run('holds list')).stdout).toMatch(`${held.id}  held    planner.aint`);

  expect((await run(`holds approve ${held.id} --note`, 'ok\u001b[2J')).code).toBe(0);
  const waited = await run(`holds wait ${held.id}`);
  expect(waited.stdout).toContain('ok\\u{1b}[2J');
  expect(waited.code).toBe(0);
  expect(agent.received.map(({ body }) => JSON.parse(body).content)).toEqual([content]);
});

test('the commands that a hold suggests work as printed, and revocation can be undone', async () => {
  const { run, json, agent } = await servedProject();
  expect((await run('relations grant planner.aint --intents ipoll_push')).code).toBe(0);
  const widened = await json('relations grant planner.aint --intents ipoll_push_task --add');
  expect(widened.intents).toEqual(['ipoll_push', 'ipoll_push_task']);
  const task = await json('send worker work --type task');
  expect(task).toMatchObject({ exit: 3, needs: ['snaft'] });
  const { proposal_id } = await json('snaft propose --to worker.aint --scope execute:task');
  expect(await json(`snaft accept ${proposal_id} --party --as worker`)).toMatchObject({ status: 'open' });
  expect(await json(`holds wait ${task.id}`)).toMatchObject({ exit: 0, status: 'delivered' });

  expect((await run('revoke planner --reason leaked')).code).toBe(0);
  expectOneLine(await run('send worker hello'), /401 bad_proof/, 4);
  expect((await json('revoke list')).revocations).toMatchObject([{ agent: 'planner.aint', reason: 'leaked' }]);
  expect((await run('revoke undo planner')).code).toBe(0);
  agent.respond = (_request, response) => response.writeHead(500).end();
  expect(await json('send worker hello')).toMatchObject({ exit: 5, decision: 'admit', status: 500 });
});

test('a caller without a config gets the response, and no redirect is followed', async () => {
  const { folder, url, agent } = await servedProject();
  const { run } = cliIn(scratchFolder());
  const pull = `request ${url}/api/ipoll/pull/planner?limit=1 --key ${join(folder, 'keys/planner.aint.key.json')}`;
  expect(await run(`${pull} --gateway worker`)).toMatchObject({ code: 0, stdout: '{"status":"taken"}' });
  expectOneLine(await run(`${pull} --gateway other`), /bad_proof/, 4);
  agent.respond = (_request, response) => response.writeHead(307, { location: `${agent.url}/elsewhere` }).end();
  expect((await run(`${pull} --gateway worker`)).code).toBe(5);
  expect(agent.received.map((request) => request.url)).toEqual(Array(2).fill('/api/ipoll/pull/planner?limit=1'));
});

test('serve locks its state folder, drains on SIGTERM, and leaves receipts that show tampering', async () => {
  const { run, json, folder, server, agent, adminUrl } = await servedProject();
  expectOneLine(await run('serve --listen 0 --admin 0'), /state folder .* another cortexgate process/);
  expectOneLine(await run('receipts verify --state elsewhere'), /no receipts/, 6);
  expect(await (await fetch(`${adminUrl}/metrics`)).text()).toContain('process_cpu_seconds_total');
  await run('send worker hello');

  let finish;
  agent.respond = (_request, response) => (finish = () => response.end('late'));
  const inFlight = run('request /api/ipoll/pull/planner');
  await expect.poll(() => finish).toBeDefined();
  server.child.kill('SIGTERM');
  await expect.poll(() => server.output.stdout).toContain('draining');
  finish();
  expect(await inFlight).toMatchObject({ code: 0, stdout: 'late' });
  expect(await server.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('"msg":"stopped"') });
  expectOneLine(await run('holds list'), /nothing is listening/);

  const { exit, chains } = await json('receipts verify');
  expect(exit).toBe(0);
  expect((await json('receipts list --decision admit')).receipts).toMatchObject([{ action: 'ipoll_pull' }]);
  const file = join(folder, 'state/receipts', readdirSync(join(folder, 'state/receipts'))[0]!);
  const text = readFileSync(file, 'utf8');
  writeFileSync(file, text.replace('planner.aint', 'planted.aint'));
  const line = text.split('\n').findIndex((receipt) => receipt.includes('planner.aint')) + 1;
  expectOneLine(await run('receipts verify'), new RegExp(`receipt \\w+-${line} \\(.*jsonl:${line}\\)`), 6);
  writeFileSync(file, text.replace(/[^\n]+\n$/, ''));
  expectOneLine(await run(`receipts verify --head ${chains[0].head}`), /shortened/, 6);
  writeFileSync(file, text);
  rmSync(join(folder, 'state/gateway.key.json'));
  await run('keygen worker --out state/gateway.key.json');
  expectOneLine(await run('receipts verify'), /not by the expected key/, 6);
  expect((await run(`receipts verify --head ${chains[0].head} --public-key ${chains[0].key}`)).code).toBe(0);
});

test('the demo runs its scenarios, and the commands that it prints work', async () => {
  const folder = scratchFolder();
  const demo = start(folder, ['demo', '--keep']);
  await expect.poll(() => demo.output.stdout, { timeout: 60_000 }).toContain('Ctrl-C');
  const commands = [...demo.output.stdout.matchAll(/^ {2}node .*main\.js'? (.*)$/gm)].map((match) => match[1]!);
  expect(commands.length).toBeGreaterThan(4);
  expect(demo.output.stdout).toMatch(/admitted +posture #24358 .*the demo's own attester/);
  expect(demo.output.stdout).toContain('worker.aint has used 470 of 500');
  const advice = await fetch(/curl '(.*\/api\/cortex\/check.*)'/.exec(demo.output.stdout)![1]!);
  expect(await advice.json()).toMatchObject({ allowed: true, route_posture: '#24358' });
  for (const words of commands)
    expect(await cliIn(folder).run(words.replaceAll("'", '')), words).toMatchObject({ code: 0, stderr: '' });
  demo.child.kill('SIGINT');
  expect(await demo.ended).toMatchObject({ code: 0, stderr: '' });
});

test('request exits as held on a 428, and with --wait repeats the request once it is approved', async () => {
  const { run, json, agent, config } = await servedProject();
  const settings = parse(readFileSync(config, 'utf8'));
  settings.policy.intents = { refund: { class: 'financial' } };
  settings.policy.routes = [{ path: '/refunds', action: 'refund', on_hold: 'wait', hold_wait: 0.05 }];
  writeFileSync(config, JSON.stringify(settings));
  expect((await run('reload')).code).toBe(0);
  const held = await json('request /refunds -d {}');
  expect(held).toMatchObject({ exit: 3, status: 'held', pass: true });

  const waiting = run('request /refunds -d {} --wait 10m');
  await expect.poll(async () => (await run('receipts list --json')).stdout, { timeout: 60_000 }).toContain('repeated');
  expect((await run(`holds approve ${held.id}`)).code).toBe(0);
  expect(await waiting).toMatchObject({ code: 0, stdout: '{"status":"taken"}' });
  expect(agent.received).toHaveLength(1);
});
