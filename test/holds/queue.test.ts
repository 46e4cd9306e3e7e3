import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { operator, planner, stranger } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';

const KEY = { 'idempotency-key': 'order-1' };
const TASK = { poll_type: 'TASK' };

test("a repeated Idempotency-Key returns its sender's hold, even once the request would be admitted", async () => {
  const rig = await Rig.start();
  const [{ json }, duplicate] = await Promise.all([rig.push(stranger, {}, KEY), rig.push(stranger, {}, KEY)]);
  expect(duplicate.json.id).toBe(json.id);
  expect((await rig.push(operator, {}, KEY)).json.id).not.toBe(json.id);
  expectRefused(rig, await rig.push(stranger, { content: 'other' }, KEY), 'conflict');
  await rig.admin('PUT', '/relations/stranger', {});
  await expect
    .poll(async () => (await rig.push(stranger, {}, KEY)).json)
    .toMatchObject({ id: json.id, status: 'delivered' });
  expect(rig.agent.received).toMatchObject([{ headers: { 'idempotency-key': json.id } }]);
});

test.each([{ holds_per_actor: 2 }, { stranger_holds: 2 }, { hold_bytes: 6000 }])(
  'under %j a stranger gets two holds, and an actor with a relation still gets one',
  async (limits) => {
    const rig = await Rig.start((config) => Object.assign(config.limits, limits));
    const push = () => rig.push(stranger, { content: 'x'.repeat(1000) });
    const responses = await Promise.all(Array.from({ length: 6 }, push));
    const taken = responses.filter(({ status }) => status === 202);
    expect(taken).toHaveLength(2);
    const refused = await push();
    expectRefused(rig, refused, 'too_many_holds');
    expect(Number(refused.headers['retry-after'])).toBeGreaterThan(0);
    expect((await rig.push(planner, TASK)).status).toBe(202);
    await rig.admin('POST', `/holds/${taken[0]!.json.id}/reject`);
    expect((await push()).status).toBe(202);
  },
);

test('operators page through holds, and see the body of one but never its headers', async () => {
  const rig = await Rig.start();
  const ids: string[] = [];
  while (ids.length < 4) ids.push((await rig.push(stranger, {}, { authorization: 'Bearer s3cret' })).json.id);
  await rig.admin('POST', `/holds/${ids.shift()}/reject`);
  const first = (await rig.admin('GET', '/holds?status=held&limit=2')).json;
  const second = (await rig.admin('GET', `/holds?status=held&limit=2&after=${first.next}`)).json;
  expect([...first.holds, ...second.holds].map(({ id }) => id)).toEqual(ids);
  expect(second).not.toHaveProperty('next');
  const { text } = await rig.admin('GET', `/holds/${ids[0]}`);
  expect(text).toContain('hello');
  expect(text).not.toContain('s3cret');
});

test("only the gateway's user can read the files that store held requests", async () => {
  const rig = await Rig.start();
  await rig.push(stranger);
  for (const file of ['cortexgate.db', 'cortexgate.db-wal'])
    expect(statSync(join(rig.folder, 'state', file)).mode & 0o777, file).toBe(0o600);
});
