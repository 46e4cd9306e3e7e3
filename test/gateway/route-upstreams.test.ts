import { describe, expect, it } from 'vitest';
import { parseSnapshot } from '../../src/config/snapshot.js';
import { planner, stranger } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { Rig } from '../support/rig.js';

const PING = { jsonrpc: '2.0', id: 1, method: 'ping' };
const urlsAt = (server: Agent) => server.received.map(({ url }) => url);

/** A gateway whose routes `routesTo` gives, for a second server's URL. */
async function withSecondServer(routesTo, edit?) {
  const second = await Agent.start();
  const rig = await Rig.start((config) => {
    config.policy.intents.use = {};
    config.policy.routes = routesTo(second.url).map((route) => ({ action: 'use', ...route }));
    edit?.(config);
  });
  return { rig, second };
}

describe("a route's own upstream", () => {
  it.each([false, true])('gets its requests, and the agent gets the rest (stream: %s)', async (stream) => {
    const { rig, second } = await withSecondServer((url) => [
      { path: '/docs/**', upstream: `${url}/base/`, stream },
      { path: '/chat' },
    ]);
    second.respond = (_request, response) => response.writeHead(302, { location: `${second.url}/base/docs/b` }).end();
    expect((await rig.bound(planner, 'GET', '/docs/a?x=1')).headers.location).toBe(`${rig.url}/docs/b`);
    await rig.bound(planner, 'GET', '/chat');
    expect([urlsAt(second), urlsAt(rig.agent)]).toEqual([['/base/docs/a?x=1'], ['/chat']]);
  });

  it.each([
    ['/mcp', '/mcp?x=1'],
    ['/mcp/', '/mcp/?x=1'],
    ['', '/?x=1'],
    ['/mcp?readonly=true', '/mcp?readonly=true'],
  ])('is the whole URL on an MCP route: %s', async (path, asked) => {
    const { rig, second } = await withSecondServer(
      (url) => [{ path: '/shop', protocol: 'mcp', upstream: url + path }],
      (config) => delete config.upstream,
    );
    second.respond = (_request, response) => response.setHeader('content-location', second.url + path).end('{}');
    const response = await rig.bound(planner, 'POST', '/shop?x=1', PING);
    expect(urlsAt(second)).toEqual([asked]);
    expect(response.headers['content-location']).toBe(`${rig.url}/shop`);
  });

  it('gets a held request once that is approved, at the address that it has by then', async () => {
    const { rig, second } = await withSecondServer((url) => [{ path: '/jobs', upstream: `${url}/old` }]);
    const { json } = await rig.bound(stranger, 'POST', '/jobs', {});
    await rig.reconfigure((config) => (config.policy.routes[0].upstream = `${second.url}/new`));
    await rig.admin('POST', `/holds/${json.id}/approve`);
    await expect.poll(() => rig.holdStatus(json.id)).toBe('delivered');
    expect([urlsAt(second), urlsAt(rig.agent)]).toEqual([['/new/jobs'], []]);
  });

  it("serves an A2A agent's card, with URLs that lead to the gateway", async () => {
    const { rig, second } = await withSecondServer((url) => [{ path: '/a2a', protocol: 'a2a', upstream: url }]);
    second.respond = (_request, response) =>
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ url: `${second.url}/a2a` }));
    expect((await rig.send('GET', '/.well-known/agent-card.json')).json).toEqual({ url: `${rig.url}/a2a` });
    expect(urlsAt(rig.agent)).toEqual([]);
  });

  it.each([
    ['{ path: /a, action: use }', /policy\.routes.*has no server/],
    ['{ path: /a, action: use, upstream: "http://127.0.0.1:1/?a=b" }', /upstream: must not have a query/],
    ['', /upstream: is required/],
  ])('is checked when the config loads: %s', (route, message) => {
    const text = `name: worker\npolicy: { intents: { use: {} }, routes: [${route}] }`;
    expect(() => parseSnapshot('cortexgate.yaml', text)).toThrow(message);
  });
});
