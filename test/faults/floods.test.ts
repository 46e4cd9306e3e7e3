import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Actor, planner, stranger } from '../support/actors.js';
import {
  Caller,
  expectRecovered,
  repeatConcurrently,
  outcomeOf,
  sized,
  spawnCapped,
  Tally,
  monitorHealth,
} from './support.js';

const SECONDS = sized(30, 3);

test('a flood of bad signatures writes nothing, and honest callers are served', async () => {
  const rig = await spawnCapped();
  const [caller, outcomes, impostor] = [new Caller(rig.url, 128), new Tally(), new Actor(planner.name)];
  const finish = monitorHealth(rig, 'bad signatures');
  const stops = [
    () => caller.push(impostor),
    () => caller.push(planner, {}, { ...impostor.jis(), 'x-agent-id': randomUUID() }),
    () => caller.bound(impostor, 'POST', '/api/ipoll/push', { content: 'x'.repeat(50_000) }),
  ].map((send) => repeatConcurrently(40, async () => outcomes.add(outcomeOf(await send()))));
  await sleep(SECONDS * 1000);
  await Promise.all(stops.map((stop) => stop()));
  await finish({ outcomes: outcomes.counts });
  expect(outcomes.outcomes).toEqual(['401 bad_proof']);
  await expectRecovered(rig);
  expect(rig.receipts()).toHaveLength(rig.agent.received.length);
  expect(rig.agent.received.filter(({ body }) => body.length > 1000)).toEqual([]);
});

test("a flood of strangers' holds fills their own pool, and no more", async () => {
  const strangers = Array.from({ length: 64 }, (_, index) => new Actor(`stranger-${index}.aint`));
  const rig = await spawnCapped(({ actors }) => {
    for (const { name, publicKey } of strangers) actors[name] = { public_key: publicKey };
  });
  const [caller, outcomes] = [new Caller(rig.url, 64), new Tally()];
  const finish = monitorHealth(rig, "strangers' holds");
  const content = 'x'.repeat(50_000);
  const stops = strangers.map((actor) =>
    repeatConcurrently(1, async () => outcomes.add(outcomeOf(await caller.push(actor, { content })))),
  );
  await sleep(SECONDS * 1000);
  await expect.poll(() => outcomes.counts['429 too_many_holds'], { timeout: 60_000 }).toBeGreaterThan(100);
  const task = await rig.push(planner, { poll_type: 'TASK' });
  await Promise.all(stops.map((stop) => stop()));
  await finish({ outcomes: outcomes.counts });
  expect(task.status).toBe(202);
  expect(outcomes.counts).toEqual({ 202: 200, '429 too_many_holds': expect.any(Number) });
  expect(await rig.metric('cortexgate_holds_pending')).toBe(201);
  await expectRecovered(rig);
});

test('a reload every second under load drops nothing, and each takes effect', async () => {
  const rig = await spawnCapped();
  const [caller, outcomes] = [new Caller(rig.url), new Tally()];
  const finish = monitorHealth(rig, 'reloads');
  const stop = repeatConcurrently(16, async () => outcomes.add(outcomeOf(await caller.push(planner))));
  const reloads = sized(60, 5);
  for (let count = 1; count <= reloads; count++) {
    const second = sleep(1000);
    const isRelated = count % 2 === 1;
    if (count % 4 === 0) {
      writeFileSync(rig.configFile, 'name: [');
      expect((await rig.admin('POST', '/reload')).status).toBe(400);
    }
    await rig.reconfigure((config) => {
      config.actors[stranger.name].relation = isRelated ? { intents: ['*'] } : undefined;
      // A new upstream address means a new pool of connections, while the old one has calls in progress.
      config.upstream = `${rig.agent.url}/v${count}`;
    });
    expect((await rig.push(stranger)).status).toBe(isRelated ? 200 : 202);
    await second;
  }
  await stop();
  await finish({ reloads, outcomes: outcomes.counts });
  expect(outcomes.outcomes).toEqual(['200']);
  expect(await rig.metric('cortexgate_config_reloads_total', { result: 'applied' })).toBe(reloads);
  await expectRecovered(rig);
});
