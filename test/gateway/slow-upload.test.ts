import { once } from 'node:events';
import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { serve } from '../protocols/support.js';
import { planner } from '../support/actors.js';
import { Rig } from '../support/rig.js';

async function upload(timeout, upstream?) {
  const rig = await Rig.start((config) => {
    config.upstream = upstream ?? config.upstream;
    config.policy.intents.store = {};
    config.policy.routes = [{ path: '/files', action: 'store', stream: true }];
    config.limits.upstream_timeout = timeout;
  });
  const outgoing = request(`${rig.url}/files`, { method: 'PUT', headers: planner.jis() });
  const status = once(outgoing, 'response').then(([response]) => response.resume().statusCode);
  return { rig, status, outgoing: outgoing.on('error', () => undefined) };
}

test('an upload may take longer than upstream_timeout', async () => {
  const { rig, outgoing, status } = await upload(1.5);
  outgoing.write('slow');
  await sleep(3500);
  outgoing.end('ly');
  expect(await status).toBe(200);
  expect(rig.agent.received[0]!.body).toBe('slowly');
});

test('an agent that takes none of an upload still times out', async () => {
  const { outgoing, status } = await upload(0.2, await serve(() => undefined));
  outgoing.write(Buffer.alloc(64 * 1024 * 1024));
  expect(await status).toBe(504);
  outgoing.destroy();
});
