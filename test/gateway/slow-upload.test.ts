import { once } from 'node:events';
import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { serve } from '../protocols/support.js';
import { planner } from '../support/actors.js';
import { retryIfSlowerThan } from '../support/clock.js';
import { Rig } from '../support/rig.js';

const start = (timeout, upstream?) =>
  Rig.start((config) => {
    config.upstream = upstream ?? config.upstream;
    config.policy.intents.store = {};
    config.policy.routes = [{ path: '/files', action: 'store', stream: true }];
    config.limits.upstream_timeout = timeout;
  });

function upload(rig: Rig) {
  const outgoing = request(`${rig.url}/files`, { method: 'PUT', headers: planner.jis() });
  const status = once(outgoing, 'response').then(([response]) => response.resume().statusCode);
  return { status, outgoing: outgoing.on('error', () => undefined) };
}

test('an upload may take longer than upstream_timeout', async () => {
  const rig = await start(1.5);
  const finalStatus = await retryIfSlowerThan(3.5 + 1, async () => {
    const { outgoing, status } = upload(rig);
    outgoing.write('slow');
    await sleep(3500);
    outgoing.end('ly');
    return status;
  });
  expect(finalStatus).toBe(200);
  expect(rig.agent.received.at(-1)!.body).toBe('slowly');
});

test('an agent that reads none of an upload still times out', async () => {
  const { outgoing, status } = upload(await start(0.2, await serve(() => undefined)));
  outgoing.write(Buffer.alloc(64 * 1024 * 1024));
  expect(await status).toBe(504);
  outgoing.destroy();
});
