import { expect, test } from 'vitest';
import { isPublicAddress } from '../../src/evidence/claims/public-address.js';
import { Actor } from '../support/actors.js';
import { startClaimServers } from '../support/claim-servers.js';
import { claimStep, startClaim } from '../support/claimants.js';
import { stepClock } from '../support/clock.js';
import { startMockProxy, useProxyVariables } from '../support/mock-proxy.js';
import { expectRefused } from '../support/refusals.js';

const newcomer = new Actor('newcomer.aint');
const PAGE = 'site.test/.well-known/ainternet.txt';
const GIST = 'api.github.com/gists/abc123';

/** A started claim, whose text is published on a site and in a gist. Both are one server on loopback. */
async function start(settings = {}) {
  const servers = await startClaimServers(['site.test', 'api.github.com'], settings);
  const { verify_text: content } = (await startClaim(servers.rig, newcomer)).json;
  const publish = () => {
    servers.site.pages[PAGE] = (response) => response.end(content);
    servers.site.pages[GIST] = (response) =>
      response.end(JSON.stringify({ owner: { login: 'lab' }, files: { a: { content } } }));
  };
  publish();
  const verify = (channel, evidence) => claimStep(servers.rig, newcomer, 'verify', { channel, evidence });
  return {
    ...servers,
    publish,
    verifySite: () => verify('https', 'site.test'),
    verifyGist: () => verify('github', 'https://gist.github.com/lab/abc123'),
  };
}

const usedUp = (seconds: number) => ({
  'x-ratelimit-remaining': '0',
  'x-ratelimit-reset': String(Math.floor(Date.now() / 1000) + seconds),
});

test.each<[string, number, () => object, string, number]>([
  ['the hourly limit, as 403', 403, () => usedUp(1800), '', 1800],
  ['the hourly limit, as 429', 429, () => usedUp(1800), '', 1800],
  ['a secondary limit with a time', 403, () => ({ 'retry-after': '300' }), '', 300],
  ['a secondary limit without one', 403, () => ({}), '{"message":"You have exceeded a secondary rate limit."}', 60],
  ['a time that has passed', 403, () => usedUp(-5), '', 60],
  ['an absurd time', 429, () => ({ 'retry-after': '1e30' }), '', 3600],
])("GitHub's refusal for %s says when to try again", async (_name, status, headers, body, seconds) => {
  const { rig, site, verifyGist } = await start();
  site.pages[GIST] = (response) => response.writeHead(status, headers()).end(body);
  const response = await verifyGist();
  expectRefused(rig, response, 'rate_limited');
  const retryAfter = Number(response.headers['retry-after']);
  expect(retryAfter).toBeLessThanOrEqual(seconds);
  expect(retryAfter).toBeGreaterThan(seconds - 30);
  expect(response.json.reason).toMatch(new RegExp(`GitHub's rate limit.* in ${retryAfter} s, at \\d{4}-`));
});

test('GitHub is not asked again until that time, and other channels still work', async () => {
  const { rig, site, publish, verifyGist, verifySite } = await start();
  site.pages[GIST] = (response) => response.writeHead(403, usedUp(600)).end();
  await verifyGist();
  publish();
  expectRefused(rig, await verifyGist(), 'rate_limited');
  expect([(await verifySite()).status, site.requests]).toEqual([200, [GIST, PAGE]]);
  stepClock(601);
  expect((await verifyGist()).status).toBe(200);
});

test.each([
  [503, 'unavailable'],
  [403, 'denied'],
  [404, 'denied'],
])("GitHub's plain %i is %s", async (status, code) => {
  const { rig, site, verifyGist } = await start();
  site.pages[GIST] = (response) => response.writeHead(status, { 'x-ratelimit-remaining': '59' }).end();
  expectRefused(rig, await verifyGist(), code);
});

test("another site's 429 is not revealed, and does not pause GitHub", async () => {
  const { rig, site, verifySite, verifyGist } = await start();
  site.pages[PAGE] = (response) => response.writeHead(429, usedUp(600)).end();
  expectRefused(rig, await verifySite(), 'denied');
  expect((await verifyGist()).status).toBe(200);
});

test('through a proxy, a site is reached by the address that was checked, and GitHub by its name', async () => {
  const { dns, site, verifySite, verifyGist } = await start();
  const tunnels = [`127.0.0.1:${site.port}`, `api.github.com:${site.port}`];
  const proxy = await startMockProxy(Object.fromEntries(tunnels.map((target) => [target, site.port])));
  expect([(await verifySite()).status, (await verifyGist()).status]).toEqual([200, 200]);
  expect([proxy.tunnels, dns.requests.sort()]).toEqual([tunnels, ['A site.test', 'AAAA site.test']]);
});

test("through a proxy, a private address is still refused, and so is another host's certificate", async () => {
  const guarded = await start({ isPublic: isPublicAddress });
  const miscertified = await start({ certified: ['127.0.0.1'] });
  const proxy = await startMockProxy({ [`127.0.0.1:${miscertified.site.port}`]: miscertified.site.port });
  expectRefused(guarded.rig, await guarded.verifySite(), 'denied');
  expect([proxy.tunnels, guarded.site.connections]).toEqual([[], 0]);
  expectRefused(miscertified.rig, await miscertified.verifySite(), 'denied');
  expect([proxy.tunnels.length, miscertified.site.requests]).toEqual([1, []]);
});

test("NO_PROXY is matched against the site's name", async () => {
  const { verifySite } = await start();
  const proxy = await startMockProxy();
  useProxyVariables({ HTTPS_PROXY: proxy.url, NO_PROXY: 'site.test' });
  expect([(await verifySite()).status, proxy.tunnels]).toEqual([200, []]);
});

test("a proxy's refusal, or an invalid variable, is not blamed on the claimant", async () => {
  const { rig, site, verifySite } = await start();
  await startMockProxy();
  expectRefused(rig, await verifySite(), 'unavailable');
  expect(JSON.stringify(rig.logs)).toContain('opened no tunnel');
  useProxyVariables({ HTTPS_PROXY: 'socks5://127.0.0.1:1' });
  expectRefused(rig, await verifySite(), 'unavailable');
  expect(site.connections).toBe(0);
});
