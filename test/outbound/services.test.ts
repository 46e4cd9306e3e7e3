import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { loadSnapshot, parseSnapshot, parseWithoutCredentials } from '../../src/config/snapshot.js';
import { readCaseFile } from '../../src/tools/policy/case-file.js';
import { runCases } from '../../src/tools/policy/run-cases.js';
import { accept, tool, withheld } from '../protocols/server-support.js';
import { operator, stranger, worker } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { call } from '../support/http.js';
import { SERVICE_KEY, withService } from './support.js';

const ALLOW = [{ path: '/**', action: 'allow' }];
const ASK = [{ path: '/**', action: 'ask' }];
const rpc = (method, params = {}) => JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });

describe('a call to a service', () => {
  it("has the config's headers, none of the gateway's, and a receipt that names the service", async () => {
    const { rig, service, send } = await withService(ALLOW, (pay, config) => {
      pay.url += '/api/';
      config.forward_proof = true;
      config.upstream_headers = { 'X-Agent-Key': 'for-the-agent-alone' };
    });
    const own = {
      ...stranger.jis(),
      ...stranger.rfc9421('POST', '/', ''),
      authorization: 'Bearer dummy',
      'cortex-actor': 'x',
    };
    expect((await send('POST', '/v1/a%20b?c=d', '{}', own)).status).toBe(200);
    const [{ url, body, headers }] = service.received;
    expect([url, body, headers.authorization]).toEqual(['/api/v1/a%20b?c=d', '{}', `Bearer ${SERVICE_KEY}`]);
    expect(Object.keys(headers).filter((name) => /^(cortex|x-|signature)/.test(name))).toEqual([]);
    expect(rig.receipts()).toMatchObject([
      {
        service: 'pay',
        path: '/v1/a%20b',
        actor: worker.name,
        action: 'service_call',
        posture: '#14059',
        decision: 'admit',
      },
    ]);
  });

  it("needs one of its service's routes, among which no path is built in", async () => {
    const { rig, service, send, url, port } = await withService([{ method: 'GET', path: '/health', action: 'allow' }]);
    expect((await call(`http://127.0.0.1:${port}`, 'GET', '/health')).status).toBe(200);
    const refused = [
      await send('DELETE', '/health'),
      await send('GET', '/api/ipoll/status'),
      await call(url, 'GET', '/services/other/health'),
      await call(`http://127.0.0.1:${port}`, 'GET', '/api/cortex/check?action=ipoll_push'),
      await rig.bound(worker, 'GET', '/services/pay/health'),
    ];
    expect(refused.map(({ json }) => json.error.code)).toEqual(Array(5).fill('no_route'));
    expect((await send('GET', '/../other/health')).status).toBe(400);
    expect([service.received.length, rig.agent.received.length]).toEqual([1, 0]);
  });

  it('is refused to a web page, on both ports', async () => {
    const { service, send, port } = await withService(ALLOW);
    const page = { origin: 'https://page.test' };
    expect((await send('GET', '/a', '', page)).json.code).toBe('denied');
    expect((await call(`http://127.0.0.1:${port}`, 'GET', '/a', page)).json.code).toBe('denied');
    expect(service.received).toEqual([]);
  });

  it.each(['enforce', 'shadow'])('is refused once the agent is revoked (%s)', async (mode) => {
    const { rig, service, send } = await withService(ALLOW, (_pay, config) => (config.mode = mode));
    expect((await rig.admin('POST', '/revoke', { agent: worker.name })).status).toBe(200);
    expect((await send('GET', '/a')).json).toMatchObject({
      code: 'denied',
      reason: expect.stringContaining('revoked'),
    });
    expect(service.received).toEqual([]);
  });

  it("is refused if the service's url is the gateway's own", async () => {
    const { send } = await withService(ALLOW, (pay) => (pay.url = `http://127.0.0.1:${pay.listen}`));
    expect((await send('GET', '/a')).json.reason).toContain('own ports');
  });

  it('counts toward rate limits and budgets', async () => {
    const routes = [
      { path: '/mail', action: 'mail' },
      { path: '/refunds', action: { budget: { sum: 'args.amount', limit: 100, per: '1d' } } },
    ];
    const { send } = await withService(
      routes,
      (_pay, config) => (config.policy.intents.mail = { rate_limit: '1/hour' }),
    );
    expect([(await send('POST', '/mail')).status, (await send('POST', '/mail')).status]).toEqual([200, 429]);
    const statuses = await Promise.all([1, 2, 3].map((n) => send('POST', '/refunds', `{"amount":40,"n":${n}}`)));
    expect(statuses.map(({ status }) => status).sort()).toEqual([200, 200, 428]);
  });

  it('can be held although it is a GET, and its pass opens no other service', async () => {
    const { service, send, url, holds, approve } = await withService(ASK, (pay, config) => {
      config.outbound.services.other = { ...pay, listen: undefined };
    });
    const { status, json } = await send('GET', '/customers');
    expect([status, await holds()]).toMatchObject([428, [{ service: 'pay', path: '/customers', needs: ['approval'] }]]);
    await approve();
    expect((await call(url, 'GET', `/api/cortex/holds/${json.id}`)).json.status).toBe('released');
    expect((await call(url, 'GET', '/services/other/customers')).status).toBe(428);
    expect((await send('GET', '/customers')).status).toBe(200);
    expect(service.received).toHaveLength(1);
  });

  it('keeps its hold over a restart, and loses it with its service', async () => {
    const { rig, send, holds } = await withService(ASK, (_pay, config) => {
      config.policy.intents.use = {};
      config.policy.routes = [{ path: '/**', action: 'use' }];
    });
    await send('POST', '/refunds', '{}');
    await rig.stop();
    await rig.start();
    expect(await holds()).toMatchObject([{ status: 'held', service: 'pay' }]);
    await rig.reconfigure((config) => delete config.outbound.services);
    await expect.poll(holds).toMatchObject([{ status: 'rejected' }]);
    expect(rig.agent.received).toEqual([]);
  });

  it('can stream a body that is over the limit', async () => {
    const { service, send } = await withService([{ path: '/files', action: 'allow', stream: true }], (_pay, config) => {
      config.limits.body = '1KiB';
    });
    expect((await send('PUT', '/files', 'x'.repeat(100_000))).status).toBe(200);
    const [{ body, headers }] = service.received;
    expect([body.length, headers.authorization]).toEqual([100_000, `Bearer ${SERVICE_KEY}`]);
  });

  it('says which service could not be reached', async () => {
    const { service, send } = await withService(ALLOW);
    service.close();
    expect((await send('POST', '/a')).json.error).toEqual({
      code: 'upstream_unreachable',
      message: expect.stringContaining('the service pay'),
    });
  });

  it('follows no redirect, and passes on none that leads elsewhere on this machine', async () => {
    const { service, send, url } = await withService(ALLOW, (pay) => (pay.url += '/api'));
    const cases = [
      [`${service.url}/api/b?c=d`, `${url}/services/pay/b?c=d`],
      ['/api/b', `${url}/services/pay/b`],
      ['b', `${url}/services/pay/v1/b`],
      ['https://files.example/signed?s=1', 'https://files.example/signed?s=1'],
      ['../../../peers/planner/x', undefined],
      [`${url}/services/payroll/x`, undefined],
    ];
    for (const [location, seen] of cases) {
      service.respond = (_request, response) => response.writeHead(307, { location }).end();
      const { status, headers } = await send('GET', '/v1/a');
      expect([location, status, headers.location]).toEqual([location, 307, seen]);
    }
    expect(service.received).toHaveLength(cases.length);
  });
});

it('an MCP service is judged by its calls, and keeps its sessions', async () => {
  const calls = { 'tools/call:read_*': 'allow', 'tools/call:*': 'ask' };
  const { service, send, approve } = await withService(
    [{ path: '/', protocol: 'mcp', action: 'allow', calls }],
    (pay) => (pay.url += '/mcp'),
  );
  service.respond = (_request, response) => response.setHeader('mcp-session-id', 'one').end('{}');
  await send('POST', '', rpc('initialize'));
  const use = (name) => send('POST', '', rpc('tools/call', { name }), { 'mcp-session-id': 'one' });
  expect((await use('read_file')).headers['cortex-decision']).toBe('admit');
  expect(await use('move')).toMatchObject({ status: 200, json: { result: { isError: true } } });
  await approve();
  expect((await use('move')).headers['cortex-decision']).toBe('admit');
  expect(service.received.map(({ url }) => url)).toEqual(['/mcp', '/mcp', '/mcp']);
});

it("an MCP service's lists are filtered, and its tools pinned apart from another service's", async () => {
  const calls = { 'tools/call:drop': 'deny', 'tools/call:*': { effect: 'allow' } };
  const route = { path: '/', protocol: 'mcp', action: 'allow', calls, filter_lists: true, pin_tools: true };
  const { rig, service, url } = await withService([route], (pay, config) => {
    config.outbound.services.other = { ...pay, listen: undefined };
    config.policy.intents.service_call = { on_shortfall: 'reject' };
  });
  async function listAt(name, ...tools) {
    const answer = JSON.stringify({ jsonrpc: '2.0', id: 1, result: { tools: tools.map((each) => tool(each)) } });
    service.respond = (_request, response) => response.setHeader('content-type', 'application/json').end(answer);
    const { json } = await call(
      url,
      'POST',
      `/services/${name}`,
      { 'content-type': 'application/json' },
      rpc('tools/list'),
    );
    return json.result.tools.map((listed) => listed.name);
  }
  expect(await listAt('pay', 'read', 'drop')).toEqual(['read']);
  expect(await listAt('other', 'write')).toEqual(['write']);
  expect(await listAt('pay', 'read', 'write')).toEqual(['read']);
  const [added, ...others] = await withheld(rig);
  expect([added.route, added.name, others]).toEqual(['pay:/', 'write', []]);
  await accept(rig, added);
  expect(await listAt('pay', 'read', 'write')).toEqual(['read', 'write']);
});

it('policy test decides a call to a service as the gateway does', async () => {
  const { rig } = await withService([
    { path: '/refunds', action: { rules: [{ when: 'args.amount > 50', then: 'ask' }] } },
  ]);
  const cases = [
    [{ service: 'pay', body: { amount: 5 } }, 'admit'],
    [
      { service: 'pay', body: { amount: 51 } },
      { decision: 'hold', needs: 'approval' },
    ],
    [{ body: { amount: 5 } }, { decision: 'reject', code: 'no_route' }],
  ].map(([request, expected]: any) => ({
    name: 'case',
    actor: 'worker',
    request: { path: '/refunds', ...request },
    expect: expected,
  }));
  const file = join(rig.folder, 'cases.yaml');
  writeFileSync(file, JSON.stringify({ cases }));
  const results = await runCases(loadSnapshot(rig.configFile), readCaseFile(file));
  expect(results.map(({ miss }) => miss)).toEqual([undefined, undefined, undefined]);
});

it("an A2A service's card leads through the listener, and opens no card on the proxy port", async () => {
  const { rig, service, send, url } = await withService([{ path: '/a2a', protocol: 'a2a', action: 'allow' }]);
  service.respond = (_request, response) =>
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ url: `${service.url}/a2a` }));
  expect((await send('GET', '/.well-known/agent-card.json')).json).toEqual({ url: `${url}/services/pay/a2a` });
  expect((await rig.send('GET', '/.well-known/agent-card.json')).status).toBe(401);
});

it('the key is nowhere but in the requests to a service that repeats it', async () => {
  const webhook = await Agent.start();
  const { rig, service, send, approve, holds } = await withService(ASK, (_pay, config) => {
    config.operators[operator.name].notify = webhook.url;
  });
  const seen: unknown[] = [];
  const look = async () => {
    for (const path of ['/me', '/activity', '/actors', '/holds', ...(await holds()).map(({ id }) => `/holds/${id}`)]) {
      const response = await rig.admin('GET', path);
      expect([path, response.status]).toEqual([path, 200]);
      seen.push(response);
    }
  };
  const echoes = [
    ({ headers }, response) =>
      response
        .writeHead(401, SERVICE_KEY, { 'x-echo': headers.authorization, location: `/?k=${SERVICE_KEY}` })
        .end(JSON.stringify(headers)),
    ({ socket, headers }) => socket.end(`not HTTP ${headers.authorization}\r\n\r\n`),
  ];
  for (const [index, echo] of echoes.entries()) {
    service.respond = echo;
    seen.push(await send('POST', `/echo/${index}`, '{}'));
    await look();
    await approve();
    seen.push(await send('POST', `/echo/${index}`, '{}'));
    await look();
  }
  await expect.poll(() => JSON.stringify(webhook.received)).toContain('/services/pay/echo/0');
  seen.push(await call(rig.adminUrl, 'GET', '/metrics'), await call(rig.adminUrl, 'GET', '/console'), webhook.received);
  await rig.stop();

  const state = join(rig.folder, 'state');
  const files = readdirSync(state, { recursive: true }).map((name) => join(state, String(name)));
  const stored = files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file, 'latin1'));
  expect(service.received.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill(`Bearer ${SERVICE_KEY}`));
  expect([JSON.stringify(seen), JSON.stringify(rig.logs), stored.join()]).toEqual([
    expect.stringContaining('*'.repeat(SERVICE_KEY.length)),
    expect.stringContaining('could not be reached'),
    expect.stringContaining('/echo/1'),
  ]);
  for (const [place, text] of Object.entries({ seen, logs: rig.logs, stored }))
    expect([place, JSON.stringify(text).includes(SERVICE_KEY)]).toEqual([place, false]);
});

describe('the config', () => {
  const load = (keys: string, url = 'https://pay.example') =>
    parseSnapshot('c.yaml', `name: worker\noutbound:\n  key: k.json\n  services:\n    pay: { url: "${url}", ${keys} }`);

  it.each([
    ['routes: []', /c.yaml:5: outbound.services.pay.routes: must list/],
    ['routes: [{ path: /a, action: refnud }]', /routes.0: names the action refnud/],
    ['routes: [{ path: /a, action: { rules: [{ when: "args >", then: ask }] } }]', /routes.0.action.rules.0.when/],
    ['routes: [{ path: /a, action: allow, on_hold: queue }]', /on_hold: cannot be queue/],
    ['routes: [{ path: /a, action: allow, upstream: "http://127.0.0.1:1" }]', /upstream: cannot be set here/],
    ['listen: "0.0.0.0:1", routes: [{ path: /a, action: allow }]', /listen: must be a loopback/],
  ])('refuses %s', (keys, message) => {
    expect(() => load(keys)).toThrow(message);
  });

  it('is read by the command line without its address and credentials, but not without the variables of its policy', () => {
    const read = (routes) => {
      const pay = { url: '${NOT_SET_HERE}', headers: { 'X-Key': '${NOT_SET_HERE}' }, routes };
      return parseWithoutCredentials(
        'c.yaml',
        JSON.stringify({ name: 'worker', outbound: { key: 'k', services: { pay } } }),
      );
    };
    expect(read(ALLOW).services.size).toBe(1);
    expect(() => read([{ path: '/a', action: '${NOT_SET_HERE}' }])).toThrow('NOT_SET_HERE is not set');
    expect(() => load('headers: { X-Key: "${NOT_SET_HERE}" }')).toThrow('NOT_SET_HERE is not set');
  });

  it('warns of a key that is sent unencrypted', () => {
    const { warnings } = load(
      'headers: { X-Key: abcdefgh }, routes: [{ path: /a, action: allow }]',
      'http://pay.example',
    );
    expect(warnings).toContainEqual(expect.stringContaining('is not https'));
  });

  it("has a service's routes in the policy hash, and not its key", () => {
    const hash = (key, effect) => {
      vi.stubEnv('PAY_KEY', key).stubEnv('PAY_EFFECT', effect);
      return load('headers: { X-Key: "${PAY_KEY}" }, routes: [{ path: /a, action: "${PAY_EFFECT}" }]').hash;
    };
    expect(hash('one', 'ask')).toBe(hash('two', 'ask'));
    expect(hash('one', 'ask')).not.toBe(hash('one', 'allow'));
    vi.unstubAllEnvs();
  });
});
