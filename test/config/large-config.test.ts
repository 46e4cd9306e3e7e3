import { expect, onTestFinished, test } from 'vitest';
import { Actor, planner } from '../support/actors.js';
import { Rig } from '../support/rig.js';

const owner = new Actor('ops.aint');
const manyActors = Array.from({ length: 1200 }, (_, index) => new Actor(`agent-${index}.aint`));
const [first, last] = [manyActors[0]!, manyActors.at(-1)!];

function withManyActors(config) {
  config.owners = { [owner.name]: { public_key: owner.publicKey } };
  for (const actor of manyActors)
    config.actors[actor.name] = { public_key: actor.publicKey, owner: owner.name, relation: {} };
}

test('a config that is parsed in a thread gives every actor its key, relation and owner', async () => {
  const rig = await Rig.start(withManyActors);
  for (const actor of [first, last, planner]) expect((await rig.push(actor)).status).toBe(200);
  expect((await rig.admin('GET', `/owners/${owner.name}`)).json.agents).toEqual(manyActors.map(({ name }) => name));

  await rig.reconfigure((config) => delete config.actors[last.name].relation);
  expect((await rig.push(last)).json.needs).toEqual(['relation']);
  expect((await rig.push(first)).status).toBe(200);
});

test('a problem in a large config is reported with its line, and the last good one stays', async () => {
  const rig = await Rig.start(withManyActors);
  rig.write((config) => (config.actors[last.name].public_key = first.publicKey));
  const { json } = await rig.admin('POST', '/reload');
  expect(json.reason).toMatch(/cortexgate\.yaml:\d{4}: actors\.agent-1199\.aint: has the key of agent-0\.aint/);
  expect((await rig.push(last)).status).toBe(200);
});

test("a config that is read into Node's buffer pool can be parsed in a thread", async () => {
  const { poolSize } = Buffer;
  onTestFinished(() => void (Buffer.poolSize = poolSize));
  Buffer.poolSize = 2 ** 20;
  const rig = await Rig.start(withManyActors);
  expect((await rig.push(last)).status).toBe(200);
});
