import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { verifyReceipts } from '../support/replicas.js';
import { Rig } from '../support/rig.js';

/** Leaves the receipts file as a crash would between the commit of a change and the append of its batch. */
function cutBatchOf(rig: Rig, seq: number) {
  const file = rig.receiptFiles().at(-1)!;
  const lines = readFileSync(file, 'utf8').split(/(?<=\n)/);
  const endsEarlierBatch = (receipt) => receipt.sig !== undefined && receipt.seq < seq;
  const kept = lines.slice(0, lines.findLastIndex((line) => endsEarlierBatch(JSON.parse(line))) + 1);
  writeFileSync(file, kept.join(''));
}

const CHANGES = [
  {
    name: 'a revocation',
    change: (rig: Rig) => rig.admin('POST', '/revoke', { agent: planner.name }),
    isItsReceipt: ({ step }) => step === 'revoked',
    isInEffect: async (rig: Rig) => (await rig.push(planner)).status === 401,
  },
  {
    name: 'a new relation',
    change: (rig: Rig) => rig.admin('PUT', `/relations/${stranger.name}`, {}),
    isItsReceipt: ({ step }) => step === 'relation_granted',
    isInEffect: async (rig: Rig) => (await rig.push(stranger)).status === 200,
  },
  {
    name: 'a new hold',
    change: (rig: Rig) => rig.push(stranger),
    isItsReceipt: ({ decision }) => decision === 'hold',
    isInEffect: async (rig: Rig) => (await rig.admin('GET', '/holds?status=held')).json.holds.length === 1,
  },
  {
    name: 'the rejection of a hold',
    change: async (rig: Rig) => rig.admin('POST', `/holds/${(await rig.push(stranger)).json.id}/reject`),
    isItsReceipt: ({ step }) => step === 'rejected',
    isInEffect: async (rig: Rig) => (await rig.admin('GET', '/holds?status=rejected')).json.holds.length === 1,
  },
];

test.each(CHANGES)(
  'a restart appends the receipt of $name when a crash kept it out of the file',
  async ({ change, isItsReceipt, isInEffect }) => {
    const rig = await Rig.spawn();
    await rig.push(planner);
    expect((await change(rig)).status).toBeLessThan(300);
    await rig.stop('SIGKILL');
    const { seq, event, step, actor, by, hold } = rig.receipts().find(isItsReceipt);
    cutBatchOf(rig, seq);
    expect(rig.receipts().filter(isItsReceipt)).toEqual([]);

    // The second start must not append it again.
    for (const signal of ['SIGKILL', 'SIGTERM'] as const) {
      await rig.spawn();
      expect(await isInEffect(rig)).toBe(true);
      await rig.stop(signal);
      const restored = rig.receipts().filter(isItsReceipt);
      expect(restored).toMatchObject([JSON.parse(JSON.stringify({ event, step, actor, by, hold }))]);
    }
    expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, verified: true, chains: [{ firstSeq: 1 }] });
  },
);
