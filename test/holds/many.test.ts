import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { act, owner, rival, startWithOwners } from '../autonomy/support.js';
import { cliIn } from '../cli/support.js';
import { Actor, operator, planner, stranger, worker } from '../support/actors.js';
import { post } from '../support/owners-and-agents.js';
import type { Rig } from '../support/rig.js';

const idOf = async (sent) => (await sent).json.id;
const listed = async (rig: Rig, query, by = operator) =>
  (await rig.admin('GET', `/holds?${new URLSearchParams(query)}`, undefined, by)).json.holds.map(({ id }) => id);

function commandLine(rig: Rig) {
  const key = join(rig.folder, 'operator.key');
  writeFileSync(key, JSON.stringify(operator.keyFile), { mode: 0o600 });
  return (words: string) => cliIn(rig.folder).run(words, '--url', rig.adminUrl, '--key', key, '--gateway', worker.name);
}

test('a search finds words in a body however it escapes them, but not hidden values or the holds of others', async () => {
  const rig = await startWithOwners();
  const json = await idOf(post(rig, planner, '/pay?api_key=hush', String.raw`{"to":"M\u00fcller GmbH"}`));
  const form = await idOf(post(rig, planner, '/send', 'to=M%C3%BCller'));
  const foreign = await idOf(act(rig, 'pay', rival, { to: 'Müller' }));
  expect(await listed(rig, { search: 'MÜLLER' })).toEqual([json, form, foreign]);
  expect(await listed(rig, { search: 'müller' }, owner)).toEqual([json, form]);
  expect(await listed(rig, { search: ' gmbh  planner ' })).toEqual([json]);
  expect(await listed(rig, { search: 'müller', action: 'pay', limit: '1', after: json })).toEqual([foreign]);
  expect(await listed(rig, { search: 'hush' })).toEqual([]);
  await act(rig, 'govern', planner, { password: 'hush', note: 'n'.repeat(200) });
  const [{ preview }] = (await rig.admin('GET', '/holds?action=govern&preview=true')).json.holds;
  expect(preview).toMatch(/^\{"password":"\[hidden\]","note":"n+…$/);
  await rig.admin('POST', `/holds/${json}/reject`);
  expect(await listed(rig, { search: 'gmbh' })).toEqual([json]);
});

test('a decision on many covers only the listed holds, at their versions, and delivers them in order', async () => {
  const rig = await startWithOwners();
  const ids: string[] = [];
  for (let index = 0; index < 5; index++) ids.push(await idOf(act(rig, 'pay', planner, { index })));
  const foreign = await idOf(act(rig, 'pay', rival));
  const groupsOf = async (by) => (await rig.admin('GET', '/holds/groups', undefined, by)).json.groups;
  expect(await groupsOf(owner)).toMatchObject([{ actor: planner.name, action: 'pay', count: 5 }]);
  expect(await groupsOf(operator)).toMatchObject([{ count: 5 }, { count: 1 }]);

  const holds = [
    { id: foreign },
    { id: ids[3], version: 7 },
    ...ids
      .slice(0, 3)
      .reverse()
      .map((id) => ({ id, version: 1 })),
  ];
  const { results } = (await rig.admin('POST', '/holds/approve', { holds }, owner)).json;
  expect(results.map(({ code }) => code)).toEqual([undefined, undefined, undefined, 'conflict', 'not_found']);
  await expect.poll(() => rig.agent.received.map(({ body }) => JSON.parse(body).index)).toEqual([0, 1, 2]);
  expect(await listed(rig, { status: 'held' })).toEqual([ids[3], ids[4], foreign]);
});

test('the command line shows what a filter matches, and then decides exactly that', async () => {
  const rig = await startWithOwners();
  const run = commandLine(rig);
  await Promise.all(Array.from({ length: 120 }, () => rig.push(stranger)));
  const other = await idOf(act(rig, 'pay'));
  expect((await run('holds list --group')).stdout).toMatch(/^120 +stranger\.aint +ipoll_push/m);
  const [, code] = /--confirm (\S+)/.exec((await run('holds reject --actor stranger')).stdout)!;
  const late = await idOf(rig.push(stranger));
  expect((await run(`holds reject --actor stranger --confirm ${code}`)).stdout).toBe('Rejected 120 holds.\n');
  expect((await run(`holds reject --actor stranger --confirm ${code}`)).stderr).toContain('nothing was decided');
  expect(await listed(rig, { status: 'held' })).toEqual([other, late]);
});

test('approving for a while says what else it releases, or that it grants nothing', async () => {
  const rig = await startWithOwners();
  const run = commandLine(rig);
  const [first] = [await idOf(rig.push(stranger)), await rig.push(stranger), await rig.push(stranger)];
  expect((await run(`holds approve ${first} --for 1h`)).stdout).toContain('also releases 2 more');
  const { stdout, stderr } = await run(`holds approve ${await idOf(act(rig, 'pay'))} --for 1h`);
  expect([stdout, stderr]).toEqual([
    expect.not.stringContaining('For 1h'),
    expect.stringContaining('Nothing was granted'),
  ]);
});

test('where two must approve, each sees who has agreed and who still can', async () => {
  const [second, gone] = [new Actor('second.saint'), new Actor('gone.saint')];
  const rig = await startWithOwners((config) => {
    for (const { name, publicKey } of [second, gone]) config.operators[name] = { public_key: publicKey };
    config.policy.intents.pay.approvals = 2;
  });
  await rig.admin('POST', '/revoke', { agent: gone.name });
  const id = await idOf(act(rig, 'pay'));
  expect((await commandLine(rig)(`holds approve ${id}`)).stdout).toContain(
    `1 of 2 have agreed: ${operator.name}. Who still can: ${owner.name}, ${second.name}.`,
  );
  expect((await rig.admin('GET', `/holds/${id}`, undefined, owner)).json).toMatchObject({
    agreed_by: [operator.name],
    can_approve: [owner.name, second.name],
  });
});
