import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';

const messagesOf = (rig: Rig) => rig.logs.map(({ msg }) => msg).join('\n');

test('SIGHUP applies a changed config, and the process serves on', async () => {
  const rig = await Rig.spawn();
  rig.write((config) => (config.actors[stranger.name].relation = { intents: ['*'] }));
  rig.child!.kill('SIGHUP');
  await expect.poll(() => messagesOf(rig)).toMatch(/reading the config\n.*config reloaded/s);
  expect((await rig.push(stranger)).status).toBe(200);
  expect(await rig.stop()).toBe(0);
});

test('SIGHUP reads a file that the watcher has given up on, and a bad one leaves the last good config', async () => {
  const rig = await Rig.spawn();
  const refusals = () => rig.metric('cortexgate_config_reloads_total', { result: 'refused' });
  writeFileSync(join(rig.folder, 'cortexgate.yaml'), 'name: [');
  await expect.poll(refusals).toBe(1);
  rig.child!.kill('SIGHUP');
  await expect.poll(refusals).toBe(2);
  expect((await rig.push(planner)).status).toBe(200);
});
