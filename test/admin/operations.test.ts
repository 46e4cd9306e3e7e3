import type { ServerResponse } from 'node:http';
import { expect, test } from 'vitest';
import { Actor, planner, stranger } from '../support/actors.js';
import { call } from '../support/http.js';
import { Rig } from '../support/rig.js';

test("metrics count each decision, and neither they nor the log contain a caller's text", async () => {
  const rig = await Rig.start();
  await rig.push(planner, { content: 'marker' });
  await rig.push(stranger, { content: 'marker' });
  await rig.send('GET', '/marker', new Actor('marker').jis());
  for (const [name, labels, value] of [
    ['decisions_total', { decision: 'admit', action: 'ipoll_push' }, 1],
    ['decisions_total', { decision: 'hold' }, 1],
    ['decisions_total', { decision: 'reject', code: 'bad_proof' }, 1],
    ['decision_duration_seconds_count', {}, 3],
    ['upstream_duration_seconds_count', {}, 1],
    ['holds_pending', {}, 1],
    ['verifier_info', { implementation: 'libsodium' }, 1],
  ] as const) {
    expect(await rig.metric(`cortexgate_${name}`, labels), name).toBe(value);
  }
  expect((await call(rig.adminUrl, 'GET', '/metrics')).text + JSON.stringify(rig.logs)).not.toContain('marker');
});

test('on SIGTERM the gateway stays healthy, turns unready, finishes requests in flight and exits 0', async () => {
  const rig = await Rig.spawn(({ limits }) => (limits.drain_timeout = 30));
  const probe = async (path) => (await call(rig.adminUrl, 'GET', path)).status;
  expect(await probe('/readyz')).toBe(200);
  const arrived = new Promise<ServerResponse>(
    (resolve) => (rig.agent.respond = (_request, response) => resolve(response)),
  );
  const inFlight = rig.push(planner);
  const response = await arrived;
  const exit = rig.stop();
  await expect.poll(() => probe('/readyz')).toBe(503);
  expect(await probe('/healthz')).toBe(200);
  await expect(rig.push(planner)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
  response.end('done');
  expect([(await inFlight).text, await exit]).toEqual(['done', 0]);
});

test('a port or a state folder in use gives a one-line error, and leaves nothing open', async () => {
  const first = await Rig.spawn();
  const second = await Rig.prepare((config) => (config.listen = new URL(first.url).host));
  await expect(second.start()).rejects.toThrow(/^cannot listen on .*already in use$/);
  second.write((config) => Object.assign(config, { listen: 0, state: `${first.folder}/state` }));
  await expect(second.start()).rejects.toThrow(/^cannot use the state folder .*has it open$/);
  second.write((config) => (config.state = undefined));
  expect((await (await second.start()).push(planner)).status).toBe(200);
});
