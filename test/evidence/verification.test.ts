import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { isPublicAddress } from '../../src/evidence/claims/public-address.js';
import { Actor, planner } from '../support/actors.js';
import { makeCertificate } from '../support/certificates.js';
import { startClaimServers } from '../support/claim-servers.js';
import { claim, claimStep, pullStatus, startClaim } from '../support/claimants.js';
import { expectRefused } from '../support/refusals.js';
import { outcome, succession } from '../support/signed-documents.js';

const newcomer = new Actor('newcomer.aint');
const PAGE = 'site.test/.well-known/ainternet.txt';
const GIST = 'api.github.com/gists/abc123';
const redirectTo = (location) => (response) => response.writeHead(302, { location }).end();

/** A started claim, whose text is published at site.test. */
async function start(settings = {}) {
  const servers = await startClaimServers(['site.test', 'other.test', 'api.github.com'], settings);
  const { verify_text: text } = (await startClaim(servers.rig, newcomer)).json;
  servers.site.pages[PAGE] = (response) => response.end(`# who we are\n${text}\n`);
  const verify = (channel = 'https', evidence = 'site.test', actor = newcomer) =>
    claimStep(servers.rig, actor, 'verify', { channel, evidence });
  const expectUnverified = async (channel?, evidence?) => {
    expectRefused(servers.rig, await verify(channel, evidence), 'denied');
    expect((await servers.rig.admin('GET', '/claims')).json.claims[0].verifications).toEqual([]);
  };
  return { ...servers, text, verify, expectUnverified };
}

test('DNS, HTTPS and GitHub verifications are recorded, before or after completion, and do not raise the posture', async () => {
  const { rig, dns, site, text, verify } = await start();
  dns.records['TXT _ainternet.site.test'] = [['v=other'], [text.slice(0, 20), text.slice(20)]];
  site.pages[GIST] = (response) =>
    response.end(JSON.stringify({ owner: { login: 'lab' }, files: { a: { content: text } } }));
  expect((await verify('dns')).status).toBe(200);
  expect(await pullStatus(rig, newcomer)).toBe(401);
  await claim(rig, newcomer);
  await verify('https');
  expect((await verify('github', 'https://gist.github.com/anyone/abc123')).json.verifications).toMatchObject([
    { channel: 'dns', controls: 'site.test' },
    { channel: 'https', controls: 'https://site.test' },
    { channel: 'github', controls: 'lab' },
  ]);
  expect(outcome(await rig.push(newcomer))).toBe('hold #11051');
});

test('rotation moves verifications to the history, and the old text no longer counts', async () => {
  const { rig, verify } = await start();
  const next = new Actor(newcomer.name);
  await claim(rig, newcomer);
  await verify();
  const { json } = await rig.admin('POST', '/rotate', succession(newcomer, next));
  expect(json).toMatchObject({ verifications: [], history: [{ verifications: [{ channel: 'https' }] }] });
  expectRefused(rig, await verify('https', 'site.test', next), 'denied');
});

test('the whole text must be published at the location that its channel specifies', async () => {
  const { dns, site, text, expectUnverified } = await start();
  await expectUnverified('dns');
  dns.records['TXT site.test'] = [[text]];
  dns.records['TXT _ainternet.site.test'] = [[`${text}0`], [text.slice(0, -1)]];
  await expectUnverified('dns');
  site.pages['other.test/uploads/mine.txt'] = (response) => response.end(text);
  await expectUnverified('https', 'https://other.test/uploads/mine.txt');
  site.pages[PAGE] = (response) => response.writeHead(404).end(text);
  await expectUnverified();
  site.pages[GIST] = (response) =>
    response.end(JSON.stringify({ owner: { login: 'lab' }, description: text, files: {} }));
  await expectUnverified('github', 'https://gist.github.com/lab/abc123');
});

test('evidence that is not a domain or a gist is refused before any look-up', async () => {
  const { rig, dns, site, verify } = await start();
  for (const evidence of ['', '127.0.0.1', 'localhost', 'http://site.test', `site.test:${site.port}`])
    expectRefused(rig, await verify('https', evidence), 'bad_request');
  expectRefused(rig, await verify('github', 'https://site.test/lab/abc123'), 'bad_request');
  expectRefused(rig, await verify('mail'), 'bad_request');
  expectRefused(rig, await verify('https', 'site.test', planner), 'not_found');
  expect([dns.requests, site.connections]).toEqual([[], 0]);
});

test('with the real filter, a host on loopback is never contacted', async () => {
  const { dns, site, expectUnverified } = await start({ isPublic: isPublicAddress });
  await expectUnverified();
  await expectUnverified('github', 'https://gist.github.com/lab/abc123');
  expect(dns.requests).toEqual(expect.arrayContaining(['A site.test', 'A api.github.com']));
  expect(site.connections).toBe(0);
});

test.each(['other.test', '127.0.0.1'])('a redirect to %s is filtered too', async (host) => {
  let isPublic = true;
  const { site, text, expectUnverified } = await start({ isPublic: () => isPublic, certified: ['site.test', host] });
  site.pages[PAGE] = (response) => {
    isPublic = false;
    redirectTo(`https://${host}/moved`)(response);
  };
  site.pages[`${host}/moved`] = (response) => response.end(text);
  await expectUnverified();
  expect([site.requests, site.connections]).toEqual([[PAGE], 1]);
});

test('a host is looked up once, so that its address cannot change after the check', async () => {
  const { dns, verify } = await start();
  expect((await verify()).status).toBe(200);
  expect(dns.requests.sort()).toEqual(['A site.test', 'AAAA site.test']);
});

test.each<[string, () => Promise<object> | object]>([
  ['is for another host', () => ({ certified: ['other.test'] })],
  ['names only the IP address', () => ({ certified: ['127.0.0.1'] })],
  ['has no trusted authority', async () => ({ ca: (await makeCertificate('another')).cert })],
])('a certificate that %s is refused', async (_name, settings) => {
  const { site, expectUnverified } = await start(await settings());
  await expectUnverified();
  expect([site.connections, site.requests]).toEqual([1, []]);
});

test('a limited number of redirects is followed, and only to https URLs without a port or a user', async () => {
  const { site, text, verify, expectUnverified } = await start();
  site.pages['other.test/text'] = (response) => response.end(text);
  for (const location of [
    'http://other.test/text',
    `https://other.test:${site.port}/text`,
    'https://me@other.test/text',
  ]) {
    site.pages[PAGE] = redirectTo(location);
    await expectUnverified();
  }
  site.pages[PAGE] = redirectTo('/.well-known/ainternet.txt');
  await expectUnverified();
  expect(site.requests).toEqual(Array(3 + 4).fill(PAGE));
  site.pages[PAGE] = redirectTo('https://other.test/text');
  expect((await verify()).json.verifications).toMatchObject([{ controls: 'https://site.test' }]);
});

test('a response over 256 KiB is refused', async () => {
  const { site, text, verify, expectUnverified } = await start();
  site.pages[PAGE] = (response) => response.end(text.padEnd(256 * 1024 + 1));
  await expectUnverified();
  site.pages[PAGE] = (response) => response.end(text.padEnd(256 * 1024));
  expect((await verify()).status).toBe(200);
});

test('verification times out when a server stalls, at any stage', async () => {
  const { dns, site, network, text, expectUnverified } = await start({ timeoutMilliseconds: 400 });
  site.pages[PAGE] = () => undefined;
  await expectUnverified();
  site.pages[PAGE] = (response) => response.write(`${text}\n`);
  await expectUnverified();

  const silentServer = createServer((socket) => socket.on('error', () => undefined).resume());
  await once(silentServer.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void silentServer.close());
  network.httpsPort = (silentServer.address() as any).port;
  await expectUnverified();

  dns.silent = true;
  await expectUnverified();
  await expectUnverified('dns');
});

test('verifications are rate-limited for each name', async () => {
  const { rig, dns, verify } = await start();
  await claim(rig, newcomer);
  for (let count = 0; count < 30; count += 1) await verify('dns');
  const requests = dns.requests.length;
  expectRefused(rig, await verify('dns'), 'rate_limited');
  expect(dns.requests).toHaveLength(requests);
});
