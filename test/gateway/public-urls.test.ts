import { hostname } from 'node:os';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { post } from '../protocols/support.js';
import { planner } from '../support/actors.js';
import { Rig } from '../support/rig.js';

const CARD = '/.well-known/agent-card.json';

function start(edit?) {
  return Rig.start((config, rig) => {
    config.policy.intents.use = {};
    config.policy.routes = [
      { path: '/orders/**', action: 'use' },
      { path: '/files/**', action: 'use', stream: true },
      { path: '/a2a', protocol: 'a2a', action: 'use' },
    ];
    edit?.(config, rig);
  });
}

async function headersFor(rig: Rig, sent: object, path = '/orders', headers = {}) {
  rig.agent.respond = (_request, response) => response.writeHead(307, { ...sent }).end();
  return (await rig.send('GET', path, { ...planner.jis(), ...headers })).headers;
}

const locationFor = async (rig: Rig, location, path?, headers?) =>
  (await headersFor(rig, { location }, path, headers)).location;

test.each(['/orders', '/files'])(
  "on %s, a header that names the agent's address leads to the gateway",
  async (path) => {
    const rig = await start();
    const { port, url } = rig.agent;
    for (const origin of [
      url,
      `//127.0.0.1:${port}`,
      `https://127.0.0.1:${port}`,
      ...['LOCALHOST', '0.0.0.0', '[::1]', '[::]', hostname()].map((host) => `http://${host}:${port}`),
    ])
      expect(await locationFor(rig, `${origin}/a%2Fb/?c=d#e`, path), origin).toBe(`${rig.url}/a%2Fb/?c=d#e`);
    for (const other of [
      '/a',
      '../a',
      'http://127.0.0.1:1/a',
      `http://other.test:${port}/`,
      `${url}@other.test/`,
      'http://[',
    ])
      expect(await locationFor(rig, other, path)).toBe(other);

    const kin = (origin) => ({
      'content-location': `${origin}/a`,
      link: `<${origin}/a?page=2>; rel="next", <https://other.test/>; rel="help"`,
      refresh: `5; URL=${origin}/a`,
      'www-authenticate': `Bearer resource_metadata="${origin}/meta", scope="a"`,
    });
    expect(await headersFor(rig, kin(url), path)).toMatchObject(kin(rig.url));
  },
);

test("the gateway's address is public_url, or what a trusted proxy says, or the request's Host", async () => {
  const rig = await start();
  const forwarded = { 'x-forwarded-proto': 'https', 'x-forwarded-host': 'front.test' };
  const location = () => locationFor(rig, `${rig.agent.url}/a`, '/orders', forwarded);
  expect(await location()).toBe(`${rig.url}/a`);
  await rig.reconfigure((config) => (config.trusted_proxies = ['127.0.0.1']));
  expect(await location()).toBe('https://front.test/a');
  await rig.reconfigure((config) => (config.public_url = 'https://public.test/agent'));
  expect(await location()).toBe('https://public.test/agent/a');
});

test("the upstream's own path is taken off", async () => {
  const rig = await start((config) => (config.upstream += '/base'));
  for (const [written, shown] of [
    [`${rig.agent.url}/base/a`, `${rig.url}/a`],
    ['/base/a', `${rig.url}/a`],
    ['/base//other.test', `${rig.url}//other.test`],
    ['/basement', '/basement'],
  ])
    expect(await locationFor(rig, written)).toBe(shown);
});

const cardAt = (origin) => ({
  name: 'Réservations',
  url: origin,
  iconUrl: `${origin}/icon.png`,
  documentationUrl: `${origin}/docs`,
  provider: { url: 'https://maker.test/' },
  supportedInterfaces: [{ url: `${origin}/a2a` }, { url: `${origin.replace('http', 'ws')}/a2a` }],
  additionalInterfaces: [{ url: `${origin}/a2a/` }],
  securitySchemes: { oauth: { flows: { clientCredentials: { tokenUrl: `${origin}/token` } } } },
});

function serve(rig: Rig, body: string | Buffer, headers = {}) {
  rig.agent.respond = (_request, response) =>
    response.writeHead(200, { 'content-type': 'application/json', etag: '"a"', ...headers }).end(body);
}

test('every URL of a public or an extended card leads to the gateway', async () => {
  const rig = await start();
  const card = JSON.stringify(cardAt(`http://localhost:${rig.agent.port}`)).replaceAll('/', '\\/');
  serve(rig, card);
  for (const path of [CARD, '/a2a/.well-known/agent.json', '/a2a/extendedAgentCard', '/a2a/v1/card', `/files${CARD}`]) {
    const { json, headers } = await rig.bound(planner, 'GET', path);
    expect([path, json, headers.etag]).toEqual([path, cardAt(rig.url), undefined]);
  }

  serve(rig, gzipSync(`{"jsonrpc":"2.0","id":9007199254740993,"result":${card}}`), { 'content-encoding': 'gzip' });
  for (const method of ['GetExtendedAgentCard', 'agent/getAuthenticatedExtendedCard']) {
    const call = JSON.stringify({ jsonrpc: '2.0', id: 1, method });
    const { json, text } = await post(rig, call, { 'accept-encoding': 'zstd' }, planner, '/a2a');
    expect(json.result).toEqual(cardAt(rig.url));
    expect(text).toContain('"id":9007199254740993');
    expect(rig.agent.received.at(-1)!.headers['accept-encoding']).toBe('identity');
  }
});

test('a card that needs no change, or that is signed, passes byte for byte', async () => {
  const rig = await start();
  const signed = { ...cardAt(rig.agent.url), signatures: [{ protected: 'a', signature: 'b' }] };
  for (const body of ['not JSON', JSON.stringify(cardAt('https://public.test'), null, 3), JSON.stringify(signed)]) {
    serve(rig, body, { 'content-type': 'text/plain' });
    expect(await rig.send('GET', CARD)).toMatchObject({ text: body, headers: { etag: '"a"' } });
  }
  expect(rig.logs.filter(({ msg }) => msg.includes('card is signed'))).toHaveLength(1);
});

test('a card that the gateway cannot read is a 502 that says so', async () => {
  const rig = await start();
  const large = JSON.stringify({ name: 'a'.repeat(2 ** 21) });
  for (const [body, coding] of [
    [large, 'identity'],
    [gzipSync(large), 'gzip'],
    ['{}', 'gzip'],
    ['{}', 'unknown'],
  ] as const) {
    serve(rig, body, { 'content-encoding': coding });
    const { status, json } = await rig.send('GET', CARD);
    expect([status, json.reason]).toEqual([502, expect.stringContaining('cannot be decoded')]);
  }
});
