import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hasWebCrypto } from '../../src/cli/commands/owners/console.js';
import { act, decisionOn, owner, rival, startWithOwners } from '../autonomy/support.js';
import { mcpPolicy, post, waitForOneHold, toolCall } from '../protocols/support.js';
import { Actor, operator, stranger } from '../support/actors.js';
import { cliIn, expectOneLine } from './support.js';

/** The operator signs unless a command says `--as ops`. */
async function project(edit?) {
  const rig = await startWithOwners(edit);
  mkdirSync(join(rig.folder, 'keys'));
  for (const { name, keyFile } of [operator, owner])
    writeFileSync(join(rig.folder, `keys/${name}.key.json`), JSON.stringify(keyFile), { mode: 0o600 });
  const cli = cliIn(rig.folder);
  const url = `--url=${rig.adminUrl}`;
  return { rig, run: (words) => cli.run(words, url), json: (words) => cli.json(words, url) };
}

test('autonomy shows, sets and resets a score', async () => {
  const { rig, run, json } = await project();
  const { stdout } = await run('autonomy show --as ops');
  expect(stdout).toMatch(/^draft_external +ask_first +score 65\/80 +draft .*needs sync_score 80; this owner has 65/m);
  expect(stdout).not.toContain('sales.aint');
  expect((await json('autonomy show')).owners).toHaveLength(2);
  expectOneLine(await run('autonomy set-score ops 80 --as ops'), /403 denied/, 4);
  expectOneLine(await run('autonomy set-score ops 101'), /from 0 to 100/, 2);
  expect(await json('autonomy set-score ops 80')).toMatchObject({ exit: 0, sync_score: 80 });
  expect(await decisionOn(rig, 'draft')).toBe('admit');
  expect((await run('autonomy feed ops')).stdout).toMatch(/acted +planner.aint +draft .* POST \/draft/);
  expectOneLine(await run('autonomy reset ops'), /give a class/);
  expect(await json('autonomy reset ops --score')).toMatchObject({ exit: 0, sync_score: 65 });
});

test('autonomy overrides a class in a context, and says when that changes nothing', async () => {
  const { rig, run } = await project();
  const set = await run('autonomy override ops schedule_internal never --context social --as ops');
  expect(set).toMatchObject({ code: 0, stderr: '', stdout: expect.stringMatching(/in social +never +override/) });
  expect([await decisionOn(rig, 'meet'), await decisionOn(rig, 'party')]).toEqual(['admit', 'reject']);
  expect((await run('autonomy reset ops schedule_internal --context social --as ops')).code).toBe(0);
  expect(await decisionOn(rig, 'party')).toBe('admit');
  expectOneLine(await run('autonomy override ops send_external act_and_tell'), /stays ask_first.*only tighten/, 0);
  expectOneLine(await run('autonomy override ops financial act_and_tell --as ops'), /cannot be made looser/, 4);
});

test("an owner reviews its own agents' holds with its own key", async () => {
  const { rig, run, json } = await project();
  const [first, second] = [(await act(rig, 'pay', undefined, { memo: 'a\u202eb' })).json, (await act(rig, 'pay')).json];
  const foreign = (await act(rig, 'pay', rival)).json;
  expect((await json('holds list --as ops')).holds).toMatchObject([{ id: first.id }, { id: second.id }]);
  expect((await run(`holds show ${first.id} --as ops`)).stdout).toContain('a\\u{202e}b');
  expect((await run(`holds approve ${first.id} --as ops`)).code).toBe(0);
  expect(await json(`holds reject ${second.id} --as ops`)).toMatchObject({ exit: 0, status: 'rejected' });
  expectOneLine(await run(`holds approve ${foreign.id} --as ops`), /not_found/, 4);
  await expect.poll(() => rig.holdStatus(first.id)).toBe('delivered');
});

test('holds list and holds show name the tool of a held call, with control characters escaped', async () => {
  const { rig, run } = await project(mcpPolicy);
  await post(rig, toolCall(`look\u001b[2J\n${'x'.repeat(100)}`), {}, stranger);
  const id = await waitForOneHold(rig);
  await rig.push(stranger);
  const shown = (kept) => `tools/call:look\\u{1b}[2J\\u{a}${'x'.repeat(kept)}`;
  const lines = (await run('holds list')).stdout.trimEnd().split('\n');
  expect(lines.map((line) => line.split(/ +/).slice(-2))).toEqual([
    ['CALL', 'BODY'],
    [`${shown(60)}…`, '{}'],
    ['-', 'hello'],
  ]);
  expect(/^call +(.*)$/m.exec((await run(`holds show ${id}`)).stdout)?.[1]).toBe(shown(100));
});

test('console prints a link that signs the signer in, and lists and ends the sign-in', async () => {
  const { rig, run, json } = await project();
  const { stdout, stderr } = await run('console --as ops');
  const [page, token] = stdout.split('\n')[0]!.split('#token=');
  expect([page, stderr]).toEqual([`${rig.adminUrl}/console`, '']);
  const browser = new Actor('console:link');
  const session = (await rig.admin('POST', '/console/sessions', { token, public_key: browser.publicKey }, browser))
    .json;
  expect((await json('console list')).sessions).toMatchObject([{ id: session.id, name: owner.name }]);
  expect((await run(`console end ${session.id}`)).code).toBe(0);
  expect((await run('console list')).stdout).toBe('Nobody is signed in.\n');
});

test.each([
  ['http://127.0.0.1:9901', true],
  ['http://localhost:9901', true],
  ['http://[::1]:9901', true],
  ['https://gateway.example', true],
  ['http://192.0.2.1:9901', false],
  ['http://127.0.0.1.example', false],
  ['http://localhost.example', false],
])('a browser at %s has WebCrypto: %s', (address, has) => {
  expect(hasWebCrypto(new URL(address))).toBe(has);
});
