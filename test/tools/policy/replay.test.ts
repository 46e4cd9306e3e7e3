import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadSnapshot, parseSnapshot } from '../../../src/config/snapshot.js';
import { replay } from '../../../src/tools/policy/replay.js';
import { chainsInFolder } from '../../../src/receipts/segments.js';
import { cliIn } from '../../cli/support.js';
import { planner, stranger } from '../../support/actors.js';
import { Rig } from '../../support/rig.js';

async function recordedTraffic() {
  const rig = await Rig.start();
  await rig.push(planner);
  await rig.push(stranger);
  await rig.push(planner, { poll_type: 'TASK' });
  await rig.openChannel(planner);
  await rig.push(planner, { poll_type: 'TASK' });
  await rig.push(planner, { to_agent: 'other' });
  await rig.push(planner, { from_agent: 'other' });
  await rig.bound(planner, 'POST', '/calendar', {});
  await rig.admin('PUT', '/relations/stranger.aint', { intents: ['wayback_seal'] });
  await rig.bound(stranger, 'POST', '/api/wayback/seal', {});
  await rig.stop();
  const textOf = (edit) => {
    const config = structuredClone(rig.config);
    edit(config);
    return JSON.stringify(config);
  };
  const under = (edit) =>
    replay(chainsInFolder(join(rig.folder, 'state/receipts')), {
      candidate: parseSnapshot(rig.configFile, textOf(edit)),
      current: loadSnapshot(rig.configFile),
    });
  const changes = async (edit) =>
    (await under(edit)).changes.map(({ actor, action, was, now }) => `${actor} ${action} ${was}>${now}`).sort();
  return { rig, textOf, under, changes };
}

test('replay under the config that made the receipts changes no decision', async () => {
  const { rig, under } = await recordedTraffic();
  const decided = rig.receipts().filter(({ event }) => event === 'decision').length;
  expect(await under(() => undefined)).toMatchObject({ decided, unchanged: decided, changes: [], undecided: [] });
});

test('replay under a candidate config shows who is newly admitted, held and rejected', async () => {
  const { changes } = await recordedTraffic();
  expect(await changes((config) => (config.policy.intents.task_send = { require_snaft: false }))).toEqual([
    'planner.aint ipoll_push_task hold>admit',
  ]);
  // Editing the entry also ends what the operator had granted.
  expect(await changes((config) => (config.actors[stranger.name].relation = {}))).toEqual([
    'stranger.aint ipoll_push hold>admit',
    'stranger.aint wayback_seal admit>hold',
  ]);
  expect(await changes((config) => delete config.actors['stranger.aint'])).toEqual([
    'stranger.aint ipoll_push hold>reject',
    'stranger.aint wayback_seal admit>reject',
  ]);
});

test("evidence expires by the receipt's time, and not by today's", async () => {
  const { changes } = await recordedTraffic();
  const expires = new Date().toISOString();
  expect(await changes((config) => (config.actors[planner.name].relation.expires = expires))).toEqual([]);
});

test('a request whose evidence was not recorded is reported as undecided', async () => {
  const { under } = await recordedTraffic();
  const { changes, undecided } = await under((config) => {
    config.policy.intents.book = {};
    config.policy.routes.push({ path: '/calendar', action: 'book' });
  });
  expect(changes).toEqual([]);
  expect(undecided).toMatchObject([{ count: 1, why: expect.stringContaining('before its evidence was read') }]);
});

test('the command lists the changes, and with --strict fails on them', async () => {
  const { rig, textOf } = await recordedTraffic();
  writeFileSync(
    join(rig.folder, 'next.yaml'),
    textOf((config) => (config.policy.intents.ipoll_push = { on_shortfall: 'reject' })),
  );
  const { code, stdout } = await cliIn(rig.folder).run('policy replay next.yaml --strict');
  expect(stdout).toMatch(/Newly rejected:\n.*\nstranger.aint +ipoll_push +hold +1 /);
  expect(code).toBe(7);
});
