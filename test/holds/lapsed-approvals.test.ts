import { expect, test } from 'vitest';
import { Actor, planner } from '../support/actors.js';
import { Rig } from '../support/rig.js';

const second = new Actor('second.saint');
const owner = new Actor('ops.aint');

test.each([
  ['an operator', second],
  ['an owner', owner],
])('the approval of %s who is revoked is not restored when the revocation is lifted', async (_role, approver) => {
  const rig = await Rig.start((config) => {
    config.operators[second.name] = { public_key: second.publicKey };
    config.owners = { [owner.name]: { public_key: owner.publicKey } };
    config.attesters = { 'lab.saint': { public_key: new Actor('lab.saint').publicKey, attests: ['airlock'] } };
    config.actors[planner.name].owner = owner.name;
    config.policy.intents.pay = { class: 'financial', require_airlock: true };
    config.policy.routes = [{ path: '/pay', action: 'pay' }];
  });
  const { id } = (await rig.bound(planner, 'POST', '/pay', {})).json;
  expect((await rig.admin('POST', `/holds/${id}/approve`, {}, approver)).json.needs).toEqual(['airlock']);
  await rig.admin('POST', '/revoke', { agent: approver.name });
  expect((await rig.admin('DELETE', `/revocations/${approver.name}`)).status).toBe(200);

  await rig.reconfigure((config) => (config.policy.intents.pay.require_airlock = false));
  await expect
    .poll(async () => (await rig.admin('GET', `/holds/${id}`)).json)
    .toMatchObject({ status: 'held', needs: ['approval'], approvals: [] });
  expect(rig.receipts()).toContainEqual(expect.objectContaining({ step: 'approval_lapsed', hold: id }));
  expect(rig.agent.received).toEqual([]);
  await rig.admin('POST', `/holds/${id}/approve`, {}, approver);
  await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
});
