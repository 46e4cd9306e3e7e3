import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliIn, expectOneLine } from '../cli/support.js';
import { Actor, planner, stranger } from '../support/actors.js';
import { verifyReceipts } from '../support/replicas.js';
import { Rig } from '../support/rig.js';
import { acceptLoss, replaceParts, sendWith } from './support.js';

test('a back-up taken under load disturbs no caller, verifies, and restores once it is accepted', async () => {
  const [sender, revoked] = [new Actor('sender.aint'), new Actor('gone.aint')];
  const rig = await Rig.spawn((config) => {
    for (const { name, publicKey } of [sender, revoked]) config.actors[name] = { public_key: publicKey };
  });
  await rig.admin('POST', '/revoke', { agent: revoked.name });
  const { id } = (await rig.push(sender, { content: 'held before the back-up' })).json;
  const receiptsBefore = rig.receipts().length;

  let isCopying = true;
  const statuses = new Set<number>();
  async function keepCalling(send) {
    while (isCopying) statuses.add((await send()).status);
  }
  const callers = [
    keepCalling(() => rig.push(planner)),
    keepCalling(() => rig.push(planner)),
    keepCalling(async () => rig.admin('POST', `/holds/${(await rig.push(stranger)).json.id}/reject`)),
  ];
  const { exit, folder, taken_at } = await cliIn(rig.folder).json('backup backups/monday');
  isCopying = false;
  await Promise.all(callers);
  expect([exit, [...statuses], statSync(folder).mode & 0o077]).toEqual([0, [200], 0]);
  const copied = await verifyReceipts(rig, '--state', folder);
  expect(copied).toMatchObject({ exit: 0, verified: true });
  expect(copied.chains[0].lastSeq).toBeGreaterThan(receiptsBefore);

  const usedLater = planner.jis();
  expect((await sendWith(rig, usedLater)).status).toBe(200);
  await rig.admin('POST', `/holds/${id}/reject`);
  await rig.stop();
  replaceParts(rig, /./, folder);
  await expect(rig.start()).rejects.toThrow(`is a back-up of ${taken_at}`);
  expect(await acceptLoss(rig)).toMatchObject({ exit: 0, losses: [{ part: 'backup' }] });

  await rig.start();
  expect([(await rig.push(revoked)).status, (await sendWith(rig, usedLater)).status]).toEqual([401, 401]);
  expect(await rig.holdStatus(id)).toBe('held');
  await rig.admin('POST', `/holds/${id}/approve`);
  await expect.poll(() => rig.agent.received.at(-1)!.body).toContain('held before the back-up');
  const ids = rig.agent.received.map(({ headers }) => headers['cortex-receipt']);
  expect(new Set(ids).size).toBe(ids.length);
  await rig.stop();
  expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, verified: true });
});

test('a back-up that cannot be made says why, and leaves nothing behind', async () => {
  const rig = await Rig.prepare();
  const { run } = cliIn(rig.folder);
  expectOneLine(await run('backup backups/first'), /no gateway has kept its store there/);
  await rig.start();
  expectOneLine(await run('backup backups'), /already exists/);
  expectOneLine(await run('backup state/copy'), /inside the state folder/);
  expect(readdirSync(join(rig.folder, 'backups'))).toEqual([]);
});
