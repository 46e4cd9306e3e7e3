import { expect, test } from 'vitest';
import { planner } from '../support/actors.js';
import { PUSH, Rig } from '../support/rig.js';

// On Node.js 24, JSON.parse gives an escaped key the name of an earlier object's key that begins with the same characters.
test('an earlier message cannot hide an escaped key of a later one', async () => {
  const rig = await Rig.start();
  const send = (member) => rig.send('POST', PUSH, planner.jis(), `{"primed":1,"to_agent":"worker",${member}:"TASK"}`);
  for (let count = 0; count < 2; count++) expect((await send(String.raw`"\\u0070oll"`)).status).toBe(200);
  expect([202, 400]).toContain((await send(String.raw`"\u0070oll_type"`)).status);
  expect(rig.agent.received).toHaveLength(2);
});
