import { expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { postgresForFile } from '../support/replicas.js';
import { Rig } from '../support/rig.js';

const postgres = postgresForFile();

/** `ahead` knows the stranger, who has a hold and a relation. `behind` does not know it yet. */
async function midRollout() {
  const store = await postgres().newDatabase();
  const ahead = await Rig.start((config) => (config.store = store));
  const behind = await Rig.start((config) => {
    Object.assign(config, { store, upstream: ahead.agent.url });
    delete config.actors['stranger.aint'];
  });
  const { id } = (await ahead.push(stranger, { poll_type: 'TASK' })).json;
  expect((await ahead.admin('PUT', '/relations/stranger', {})).status).toBe(200);
  const { services } = behind.gateway!;
  await services.afterKeyChange();
  await services.holdReview.task.idle();
  const evidence = () => services.store.subjectsSince(0);
  return { ahead, behind, id, evidence };
}

test("a replica with an old config keeps a new actor's holds and relations, until all replicas have that config", async () => {
  const { ahead, behind, id, evidence } = await midRollout();
  expect([await ahead.holdStatus(id), await evidence()]).toEqual(['held', [stranger.name]]);
  await ahead.stop();
  await expect.poll(() => behind.holdStatus(id)).toBe('rejected');
  await expect.poll(evidence).toEqual([]);
});

test("during a rollout a revoked actor's hold is rejected, and no revocation can be lifted", async () => {
  const { ahead, id } = await midRollout();
  await ahead.admin('POST', '/revoke', { agent: 'stranger' });
  await expect.poll(() => ahead.holdStatus(id)).toBe('rejected');
  expect((await ahead.admin('DELETE', '/revocations/stranger')).json.code).toBe('conflict');
  expect((await ahead.push(planner)).status).toBe(200);
});
