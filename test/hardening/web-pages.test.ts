import { expect, test } from 'vitest';
import { signAs, toolCall } from '../protocols/support.js';
import { planner, worker } from '../support/actors.js';
import { call } from '../support/http.js';
import { Rig } from '../support/rig.js';

const REBOUND = 'rebound.example:8080';
const APP = 'https://app.example';

const start = (settings = {}) =>
  Rig.start((config) => {
    config.policy.intents = { open: { required_posture: '#00000' }, closed: {} };
    config.policy.routes = [
      { path: '/**', method: 'OPTIONS', action: 'open' },
      { path: '/mcp', protocol: 'mcp', action: 'open', calls: { 'tools/call:*': 'open' } },
      { path: '/docs', action: 'open' },
      { path: '/closed', action: 'closed' },
    ];
    Object.assign(config, settings);
  });

test.each<[object, [headers: object, status: number][]]>([
  [
    {},
    [
      [{ host: REBOUND }, 403],
      [{ host: 'localhost.rebound.example' }, 403],
      [{ host: '127.0.0.1.rebound.example' }, 403],
      [{ host: 'rebound.example.' }, 403],
      [{ host: REBOUND, origin: `http://${REBOUND}`, 'x-forwarded-host': 'localhost' }, 403],
      [{ origin: APP }, 403],
      [{ origin: 'null' }, 403],
      [{ origin: 'http://203.0.113.9' }, 403],
      [{ origin: 'http://localhost.rebound.example' }, 403],
      [{}, 200],
      [{ host: 'LOCALHOST:8080', origin: 'http://localhost:5173' }, 200],
      [{ host: '[::1]:8080' }, 200],
      [{ host: 'worker:8080' }, 200],
      [{ host: '192.0.2.7:8080', origin: 'http://192.0.2.7:8080' }, 200],
    ],
  ],
  [
    { public_url: 'https://agent.example/worker', allowed_origins: ['HTTPS://App.example:443/'] },
    [
      [{ host: 'agent.example', origin: 'https://agent.example' }, 200],
      [{ origin: APP }, 200],
      [{ origin: 'http://app.example' }, 403],
      [{ host: REBOUND, origin: APP }, 403],
    ],
  ],
  [
    { trusted_proxies: ['127.0.0.1'] },
    [
      [{ host: 'any.example' }, 200],
      [{ host: 'any.example', origin: 'https://any.example', 'sec-fetch-site': 'same-origin' }, 200],
      [{ host: REBOUND, origin: `http://${REBOUND}` }, 403],
    ],
  ],
  [
    { trusted_proxies: ['127.0.0.1'], allowed_hosts: ['Agent.example'] },
    [
      [{ host: 'agent.example.:81' }, 200],
      [{ host: 'agent.example', origin: 'http://agent.example' }, 200],
      [{ host: REBOUND }, 403],
    ],
  ],
  [{ allowed_hosts: '*', allowed_origins: '*' }, [[{ host: REBOUND, origin: 'null' }, 200]]],
  [{ mode: 'shadow' }, [[{ host: REBOUND, origin: APP }, 200]]],
])('with %j, an open route checks Host and Origin', async (settings, cases) => {
  const rig = await start(settings);
  for (const [headers, status] of cases) {
    const responses = [await rig.send('GET', '/docs', headers), await rig.send('POST', '/mcp', headers, toolCall('a'))];
    expect([headers, ...responses.map((response) => response.status)]).toEqual([headers, status, status]);
    expect(rig.agent.received.splice(0)).toHaveLength(status === 200 ? 2 : 0);
  }
});

test('a gateway that listens on a network takes any Host, and still checks Origin', async () => {
  const rig = await start();
  // Only the loaded config is changed, so that the test's listener stays on loopback.
  rig.gateway!.services.config.current.config.listen.host = '0.0.0.0';
  expect((await rig.send('GET', '/docs', { host: 'worker.shop.svc.cluster.local' })).status).toBe(200);
  expect((await rig.send('POST', '/docs', { host: REBOUND, origin: `http://${REBOUND}` })).status).toBe(403);
});

test("a signed request may have any Host and Origin, and the gateway's own open routes are checked", async () => {
  const rig = await start();
  const page = { host: REBOUND, origin: APP };
  expect((await rig.send('GET', '/docs', { ...page, ...planner.rfc9421('GET', '/docs') })).status).toBe(200);
  expect((await rig.send('GET', '/closed', page)).json.code).toBe('unsigned');
  const { json } = await rig.send('GET', '/api/ains/resolve/worker', page);
  expect(json).toMatchObject({ code: 'denied', reason: expect.stringContaining('allowed_hosts') });
});

test("CORS passes through an OPTIONS route, and a listed page can read the gateway's refusal", async () => {
  const rig = await start({ allowed_origins: [APP] });
  rig.agent.respond = (_request, response) => response.writeHead(204, { 'access-control-allow-origin': APP }).end();
  const allowed = { 'access-control-allow-origin': APP };
  const preflight = await rig.send('OPTIONS', '/mcp', { origin: APP, 'access-control-request-method': 'POST' });
  expect(preflight).toMatchObject({ status: 204, headers: allowed });
  expect(await rig.send('GET', '/closed', { origin: APP })).toMatchObject({ status: 401, headers: allowed });
  const other = await rig.send('GET', '/closed', { origin: 'https://other.example' });
  expect(other.headers['access-control-allow-origin']).toBeUndefined();
});

test('the outbound listener signs only for a page on its own list, at a loopback Host', async () => {
  const rig = await start();
  const home = await Rig.start((config, own) => {
    Object.assign(config, { name: planner.name, allowed_origins: '*', allowed_hosts: '*' });
    signAs(planner, config, own, { [worker.name]: rig.url });
    config.outbound.allowed_origins = [APP];
  });
  const statuses: unknown[] = [];
  for (const headers of [
    { origin: APP, 'sec-fetch-site': 'cross-site' },
    { origin: 'http://localhost:5173' },
    { referer: `${APP}/` },
    { host: REBOUND },
    { host: REBOUND, origin: APP },
  ])
    statuses.push((await call(home.gateway!.outboundUrl, 'GET', '/peers/worker/closed', headers)).status);
  expect(statuses).toEqual([200, 403, 403, 403, 403]);
});

test.each([
  [{ allowed_origins: 'app.example' }, /must be an origin/],
  [{ allowed_origins: 'https://*.example' }, /must be an origin/],
  [{ allowed_origins: `${APP}/page` }, /must be an origin/],
  [{ allowed_hosts: 'agent.example:8080' }, /without a port/],
  [{ outbound: { key: 'k', allowed_origins: '*' } }, /must be an origin/],
])('%j is an error', (settings, cause) => expect(start(settings)).rejects.toThrow(cause));
