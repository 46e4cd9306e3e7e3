import { expect, test } from 'vitest';
import { mailboxContract } from '../mailbox/contract.js';
import { pull, respond, withMailbox } from '../mailbox/support.js';
import { planner, worker } from '../support/actors.js';
import { postgresForFile, threeReplicas } from '../support/replicas.js';
import { Rig } from '../support/rig.js';

const postgres = postgresForFile();

mailboxContract(() => postgres().newDatabase());

test('replicas share one mailbox, and no two of them hand out the same message', async () => {
  const rigs = await threeReplicas(await postgres().newDatabase(), withMailbox);
  const onEach = <T>(times: number, call: (rig: (typeof rigs)[number]) => Promise<T>) =>
    Promise.all(rigs.flatMap((rig) => Array.from({ length: times }, () => call(rig))));
  const ids = (await onEach(20, (rig) => rig.push(planner))).map(({ json }) => json.id);
  const pulled = (await onEach(5, (rig) => pull(rig, worker, 'mark_read=true&limit=4'))).flat();
  expect(pulled.map(({ id }) => id).sort()).toEqual([...ids].sort());
  await respond(rigs[1], worker, ids[0]);
  expect(await pull(rigs[2], planner)).toMatchObject([{ reply_to: ids[0] }]);
});

test('a gateway does not move to PostgreSQL and leave unread messages behind', async () => {
  const [rig, store] = [await Rig.start(withMailbox), await postgres().newDatabase()];
  await rig.push(planner);
  await rig.stop();
  rig.write((config) => (config.store = store));
  await expect(rig.start()).rejects.toThrow('unread message: 1');

  rig.write((config) => delete config.store);
  await pull(await rig.start());
  await rig.stop();
  rig.write((config) => (config.store = store));
  expect((await (await rig.start()).push(planner)).status).toBe(200);
});
