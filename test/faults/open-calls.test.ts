import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { mcpPolicy, post, toolCall, waitForOneHold } from '../protocols/support.js';
import { planner } from '../support/actors.js';
import { DatabaseLink } from '../support/database-link.js';
import { Postgres } from '../support/postgres.js';
import { isReady, verifyReceipts } from '../support/replicas.js';
import type { Rig } from '../support/rig.js';
import { spawnLimited } from './memory-limit.js';
import { outcomeOf, report } from './support.js';

/** Kubernetes' default `terminationGracePeriodSeconds`. */
const GRACE_SECONDS = 30;

async function startOnPostgres() {
  const postgres = await Postgres.create();
  onTestFinished(() => postgres.destroy());
  const link = await DatabaseLink.to(await postgres.newDatabase());
  const rig = await spawnLimited((config) => {
    mcpPolicy(config);
    Object.assign(config, { store: link.url, limits: {} });
    config.policy.routes.push(
      { path: '/events', action: 'use_tools' },
      { path: '/piped', action: 'use_tools', stream: true },
    );
  });
  await expect.poll(() => isReady(rig)).toBe(true);
  return { rig, postgres, link };
}

/** Returns a function that sends one more event, and tells whether it reached the caller. */
async function openStream(rig: Rig, path: string) {
  let sending: ServerResponse;
  rig.agent.respond = (_request, response) =>
    (sending = response).setHeader('content-type', 'text/event-stream').flushHeaders();
  const response = await fetch(rig.url + path, { headers: planner.jis() });
  expect(response.status).toBe(200);
  const reader = response.body!.getReader();
  return () => {
    sending.write('data: 1\n\n');
    return reader.read().then(
      ({ done }) => !done,
      () => false,
    );
  };
}

test('streams outlive a short loss of PostgreSQL, and are checked again after it', async () => {
  const { rig, postgres, link } = await startOnPostgres();
  const streams = [await openStream(rig, '/events'), await openStream(rig, '/piped')];
  const losses = [
    [() => postgres.stop('immediate'), () => postgres.start()],
    [() => (link.silent = true), () => (link.silent = false)],
  ] as const;
  for (const [lose, restore] of losses) {
    await lose();
    await expect.poll(() => isReady(rig)).toBe(false);
    await sleep(3000);
    await restore();
    await expect.poll(() => isReady(rig), { timeout: 30_000 }).toBe(true);
    for (const flows of streams) expect(await flows()).toBe(true);
  }
  await rig.admin('POST', '/revoke', { agent: planner.name });
  for (const flows of streams) await expect.poll(flows, { timeout: 30_000 }).toBe(false);
});

test('without PostgreSQL, a new config ends the streams at once', async () => {
  const { rig, postgres } = await startOnPostgres();
  const flows = await openStream(rig, '/events');
  await postgres.stop('immediate');
  await expect.poll(() => isReady(rig)).toBe(false);
  rig.write(({ actors }) => delete actors[planner.name].relation);
  await expect.poll(flows, { timeout: 15_000 }).toBe(false);
});

test.each(['stopped', 'silent'])('a stream ends once PostgreSQL has been %s for 30 s', async (state) => {
  const { rig, postgres, link } = await startOnPostgres();
  const flows = await openStream(rig, '/events');
  const lostAt = performance.now();
  if (state === 'stopped') await postgres.stop('immediate');
  else link.silent = true;
  await expect.poll(flows, { timeout: 60_000, interval: 250 }).toBe(false);
  expect(performance.now() - lostAt).toBeGreaterThan(30_000);
});

test.each(['responds', 'is silent'])(
  'a drain fits the grace period while calls wait and PostgreSQL %s',
  async (state) => {
    const { rig, link } = await startOnPostgres();
    await openStream(rig, '/events');
    rig.agent.respond = () => undefined;
    const held = post(rig, toolCall('refund'));
    await waitForOneHold(rig);
    const slow = rig.push(planner);
    const { id } = (await rig.push(planner, { poll_type: 'TASK' })).json;
    await rig.admin('POST', `/holds/${id}/approve`);
    await expect.poll(() => rig.agent.received).toHaveLength(3);
    link.silent = state === 'is silent';

    const started = performance.now();
    expect(await rig.stop()).toBe(0);
    const seconds = (performance.now() - started) / 1000;
    report(`a drain while PostgreSQL ${state}`, { seconds: seconds.toFixed(1) });
    expect(seconds).toBeLessThan(GRACE_SECONDS);
    expect(outcomeOf(await slow)).toBe('504 upstream_timeout');
    expect((await held).status).toBe(link.silent ? 503 : 200);
    link.silent = false;
    expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, verified: true });
  },
);
