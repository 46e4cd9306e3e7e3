import { expect, test } from 'vitest';
import { Rig } from '../support/rig.js';

test("an operator's change is receipted, and its reads are not", async () => {
  const rig = await Rig.start();
  for (const path of ['/holds', '/relations', '/me']) expect((await rig.admin('GET', path)).status).toBe(200);
  expect(rig.receipts()).toEqual([]);
  await rig.admin('PUT', '/relations/stranger.aint', {});
  expect(rig.receipts()).toMatchObject([{ action: 'ains_admin', posture: '#24059' }, { step: 'relation_granted' }]);
});
