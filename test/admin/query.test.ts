import { expect, test } from 'vitest';
import { planner } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';

const LISTS = [
  'holds',
  'snaft',
  'relations',
  'documents',
  'claims',
  'revocations',
  'owners',
  'actors',
  'activity',
  'receipts',
];

test('every list takes its own keys, and names one that it does not know', async () => {
  const rig = await Rig.start();
  for (const list of LISTS) {
    expect((await rig.admin('GET', `/${list}?limit=5`)).status, list).toBe(200);
    const response = await rig.admin('GET', `/${list}?limit=5&staus=held`);
    expectRefused(rig, response, 'bad_request');
    expect(response.json.reason).toMatch(/unknown key "staus"\. The keys are .*limit/);
  }
});

test.each(['/me?verbose', '/holds/x?status=held', '/console/sessions?limit=1', '/holds?=held', '/holds?__proto__=1'])(
  'GET %s is refused',
  async (path) => {
    const rig = await Rig.start();
    expectRefused(rig, await rig.admin('GET', path), 'bad_request');
  },
);

test('a change with an unknown key is not made', async () => {
  const rig = await Rig.start();
  const response = await rig.admin('POST', '/revoke?dry_run=true', { agent: planner.name });
  expect([response.status, response.json.reason]).toEqual([400, expect.stringContaining('takes none')]);
  expect((await rig.admin('GET', '/revocations')).json.revocations).toEqual([]);
});
