import { expect, test } from 'vitest';
import { planner, stranger } from './support/actors.js';
import { Rig } from './support/rig.js';

test.each(['start', 'spawn'])('a related actor is admitted and a stranger is held (%s)', async (how) => {
  const rig = await Rig[how]();
  expect((await rig.push(planner)).headers).toMatchObject({ 'cortex-decision': 'admit', 'cortex-posture': '#14058' });
  expect((await rig.push(stranger)).json).toMatchObject({ decision: 'hold', needs: ['relation'] });
  expect(rig.agent.received).toHaveLength(1);
  expect(rig.receipts().map(({ decision }) => decision)).toEqual(['admit', 'hold']);
});
