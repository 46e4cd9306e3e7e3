import { expect, test } from 'vitest';
import { operator, planner } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';

const PROXY = { actor: planner, origin: 'url', posture: '#14059' } as const;
const ADMIN = { actor: operator, origin: 'adminUrl', posture: '#24059' } as const;

test.each([
  { ...PROXY, status: 400, code: 'bad_request', path: '/api/snaft/propose', action: 'snaft_propose' },
  { ...PROXY, status: 404, code: 'not_found', path: '/api/snaft/accept/unknown', action: 'snaft_accept' },
  { ...ADMIN, status: 400, code: 'bad_request', path: '/admin/revoke', action: 'ains_admin' },
  { ...ADMIN, status: 404, code: 'not_found', path: '/admin/holds/unknown/approve', action: 'ains_admin' },
])('a $status from $path has one receipt, the admit', async (expected) => {
  const { actor, origin, posture, status, code, path, action } = expected;
  const rig = await Rig.start();
  const response = await rig.bound(actor, 'POST', path, {}, rig[origin]);
  expectRefused(rig, response, code);
  expect(response.status).toBe(status);
  expect(response.json).toEqual({
    decision: 'reject',
    error: { code, message: response.json.reason },
    code,
    reason: expect.any(String),
    route_posture: posture,
    action,
    required_posture: expect.stringMatching(/^#\d{5}$/),
    needs: [],
  });

  await rig.stop();
  const receipts = rig.receipts();
  expect(receipts.map(({ decision }) => decision)).toEqual(['admit']);
  expect(receipts).toMatchObject([{ actor: actor.name, action, path }]);
});

test('a change that an endpoint denies is on record, and not as a second decision', async () => {
  const rig = await Rig.start();
  const { id } = (await rig.push(operator)).json;
  expectRefused(rig, await rig.admin('POST', `/holds/${id}/approve`), 'denied');
  const [, admitted, denied, ...others] = rig.receipts();
  expect([admitted.decision, denied.decision, others]).toEqual(['admit', undefined, []]);
  expect(denied).toMatchObject({ event: 'endpoint', step: 'denied', actor: operator.name, code: 'denied' });
  expect(denied.detail.receipt).toMatch(new RegExp(`-${admitted.seq}$`));
});
