import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { signAs } from '../protocols/support.js';
import { operator, planner, stranger, worker } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { makeCertificate, writeCertificate } from '../support/certificates.js';
import { call } from '../support/http.js';
import { Rig } from '../support/rig.js';

/** The worker's gateway, whose one peer is a bare server that records what it gets. */
async function start(edit?) {
  const peer = await Agent.start();
  const rig = await Rig.start((config, rig) => {
    signAs(worker, config, rig, { planner: `${peer.url}/base` });
    edit?.(config, rig);
  });
  const url = rig.gateway!.outboundUrl!;
  return { rig, peer, url, get: (target, headers = {}) => call(url, 'GET', target, headers) };
}

test("signs for the peer's name, and drops the agent's own proof and Cortex headers", async () => {
  const { peer, url } = await start();
  const headers = {
    ...stranger.jis(),
    'cortex-actor': 'x',
    cortex_posture: 'x',
    signature: 'x',
    authorization: 'kept',
  };
  expect((await fetch(`${url}/peers/Planner/a%20b?c=d`, { method: 'POST', headers, body: 'hi' })).status).toBe(200);
  const [got] = peer.received;
  expect(got).toMatchObject({ url: '/base/a%20b?c=d', body: 'hi', headers: { authorization: 'kept' } });
  expect(got!.headers['signature-input']).toMatch(/keyid="worker.aint".*tag="planner.aint"/);
  expect(Object.keys(got!.headers).filter((name) => /^(cortex|x-|sec-)/.test(name))).toEqual([]);
});

test('refuses what a web page could send', async () => {
  const { peer, get } = await start();
  for (const headers of [
    { origin: 'null' },
    { referer: 'http://page.test/' },
    { 'sec-fetch-site': 'none' },
    { 'sec-fetch-mode': 'no-cors' },
    { host: 'page.test' },
    { host: '127.0.0.1.page.test' },
  ])
    expect([headers, (await get('/peers/planner/x', headers)).json.code]).toEqual([headers, 'denied']);
  expect(peer.received).toEqual([]);
});

test('reaches listed peers only, and no admin port', async () => {
  const { rig, peer, url, get } = await start();
  await rig.reconfigure((config) => Object.assign(config.outbound.peers, { slip: rig.adminUrl, loop: url }));
  for (const [target, code] of [
    ['/peers/stranger/x', 'no_route'],
    ['/peers/planner/../x', 'bad_request'],
    ['/peers/planner//x', 'bad_request'],
    [`${peer.url}/x`, 'bad_request'],
    ['/peers/planner/%41dmin/holds', 'denied'],
    ['/peers/slip/metrics', 'denied'],
    ['/peers/loop/peers/planner/x', 'denied'],
    ['/admin/holds', 'no_route'],
  ])
    expect([target, (await get(target)).json.code]).toEqual([target, code]);
  const push = await call(url, 'POST', '/api/ipoll/push', {}, '{"to_agent":"stranger"}');
  expect(push.json.code).toBe('wrong_recipient');
  expect([...peer.received, ...rig.agent.received]).toEqual([]);
});

test('follows no redirect, and lets the agent follow one only within the peer', async () => {
  const { rig, peer, url, get } = await start();
  for (const [location, shown] of [
    ['/base/y', `${url}/peers/planner.aint/y`],
    ['/basement', undefined],
    [`${url}/api/snaft/accept/1`, undefined],
    [rig.agent.url, undefined],
  ]) {
    peer.respond = (_request, response) => response.writeHead(307, { location }).end();
    const { status, headers } = await get('/peers/planner/x');
    expect([status, headers.location]).toEqual([307, shown]);
  }
  expect([peer.received.length, rig.agent.received.length]).toEqual([4, 0]);
});

test('responds with upstream_unreachable when a peer is down', async () => {
  const { peer, get } = await start();
  peer.close();
  expect((await get('/peers/planner/x')).json.code).toBe('upstream_unreachable');
});

test('reaches its own gateway over TLS, whatever name is in the certificate', async () => {
  const certificate = await makeCertificate('worker', ['worker.test']);
  const { rig, get } = await start((config, { folder }) => (config.tls = writeCertificate(folder, 'tls', certificate)));
  expect((await get('/api/ipoll/history?agent=worker')).status).toBe(200);
  expect(rig.agent.received[0]!.headers['cortex-actor']).toBe(worker.name);
});

test('reloads its key file, and signs nothing without one', async () => {
  const { rig, peer, get } = await start();
  const file = join(rig.folder, 'outbound.json');
  const text = readFileSync(file, 'utf8');
  rmSync(file);
  await expect.poll(async () => (await get('/peers/planner/x')).status).toBe(503);
  writeFileSync(file, JSON.stringify(planner.keyFile));
  await expect.poll(async () => (await get('/peers/planner/x')).status).toBe(200);
  expect(peer.received.at(-1)!.headers['signature-input']).toContain('keyid="planner.aint"');
  expect(JSON.stringify(rig.logs)).not.toContain(JSON.parse(text).private_key);
});

test("does not start off loopback, or with an operator's key", async () => {
  await expect(start((config) => (config.outbound.listen = '0.0.0.0:0'))).rejects.toThrow(/loopback/);
  await expect(start((config, rig) => signAs(operator, config, rig))).rejects.toThrow(/key of root.saint/);
});
