import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { Agent } from 'undici';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connector, httpAgent } from '../../src/network/connector.js';
import { proxyFor } from '../../src/network/proxy-settings.js';
import { makeCertificate } from '../support/certificates.js';
import { startMockProxy, useProxyVariables } from '../support/mock-proxy.js';

describe('choosing a proxy', () => {
  const BOTH = { HTTP_PROXY: 'http://plain.test:1', HTTPS_PROXY: 'http://secure.test:2' };

  test.each([
    ['http://a.test', BOTH, 'plain.test:1'],
    ['https://a.test', BOTH, 'secure.test:2'],
    ['https://a.test', { HTTP_PROXY: 'http://plain.test:1' }, undefined],
    ['https://a.test', { ...BOTH, https_proxy: 'lower.test:3' }, 'lower.test:3'],
    ['https://a.test', { ...BOTH, https_proxy: '' }, 'secure.test:2'],
    ['https://a.test', { ...BOTH, no_proxy: 'a.test', NO_PROXY: 'b.test' }, undefined],
    ['https://a.test', {}, undefined],
  ])('%s with %j uses %s', (url, environment, host) => {
    expect(proxyFor(new URL(url), environment)?.host).toBe(host);
  });

  test.each([
    'localhost',
    'LOCALHOST.',
    'a.localhost',
    '127.0.0.1',
    '127.9.8.7',
    '[::1]',
    '[::ffff:127.0.0.1]',
    '0.0.0.0',
    '[::]',
  ])('%s never uses one, even an invalid one', (host) =>
    expect(proxyFor(new URL(`http://${host}:8000`), { HTTP_PROXY: 'socks5://p.test' })).toBeUndefined(),
  );

  test.each([
    ['*', 'a.test', true],
    ['x.test, A.test', 'a.test', true],
    ['a.test', 'b.a.test', true],
    ['.a.test', 'a.test', true],
    ['*.a.test', 'b.a.test.', true],
    ['a.test', 'ba.test', false],
    ['a.test:443', 'a.test', true],
    ['a.test:8443', 'a.test', false],
    ['192.0.2.0/24', '192.0.2.9', true],
    ['192.0.2.0/29', '192.0.2.9', false],
    ['192.0.2.9:8443', '192.0.2.9:8443', true],
    ['2.9', '192.0.2.9', false],
    ['2001:db8::1', '[2001:db8:0::1]', true],
    ['[2001:db8::1]:443', '[2001:db8::1]', true],
    ['2001:db8::/32', '[2001:db8::7]', true],
    ['192.0.2.0/99,192.0.2.0/,.,,/', '192.0.2.9', false],
    ['.,', 'localhost.a.test', false],
  ])('NO_PROXY=%s exempts %s: %s', (NO_PROXY, host, isExempt) => {
    expect(proxyFor(new URL(`https://${host}`), { ...BOTH, NO_PROXY }) === undefined).toBe(isExempt);
  });

  test.each(['socks5://me:secret@p.test', 'http://me:secret@'])(
    '%s is an error that shows no password',
    (HTTPS_PROXY) => {
      expect(() => proxyFor(new URL('https://a.test'), { HTTPS_PROXY })).toThrow(
        /^HTTPS_PROXY must be an http or https URL(?!.*secret)/,
      );
    },
  );
});

async function startSite(certificate?) {
  const respond = (request, response) =>
    response.end(`${request.headers.host}${request.url} ${request.headers['proxy-authorization']}`);
  const server = certificate ? https.createServer(certificate, respond) : http.createServer(respond);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as any).port;
}

describe.each([
  [
    'undici',
    async (origin, options?) => {
      const dispatcher = new Agent({ connect: connector(options) });
      onTestFinished(() => dispatcher.destroy());
      return (await dispatcher.request({ origin, path: '/x', method: 'GET' })).body.text();
    },
  ],
  [
    'node:http',
    async (origin, options?) => {
      const url = new URL('/x', origin);
      const request = (url.protocol === 'https:' ? https : http).get(url, { agent: httpAgent(url, options) });
      return text((await once(request, 'response'))[0]);
    },
  ],
])('connecting with %s', (_library, get) => {
  test('plain HTTP is tunnelled, and only the proxy gets its credentials', async () => {
    const proxy = await startMockProxy({ 'site.test:80': await startSite() });
    useProxyVariables({ HTTP_PROXY: proxy.url.replace('//', '//me:p%40ss%@') });
    expect(await get('http://site.test')).toBe('site.test/x undefined');
    expect(proxy.credentials).toEqual([`Basic ${btoa('me:p@ss%')}`]);
  });

  test("the target's certificate is checked inside the tunnel", async () => {
    const certificate = await makeCertificate('site', ['site.test']);
    const port = await startSite(certificate);
    await startMockProxy({ 'site.test:443': port, 'other.test:443': port });
    expect(await get('https://site.test', { ca: certificate.cert })).toBe('site.test/x undefined');
    await expect(get('https://other.test', { ca: certificate.cert })).rejects.toThrow(/altnames/);
    await expect(get('https://site.test')).rejects.toThrow(/self-signed/);
  });

  test("an https proxy is not trusted on the target's authority", async () => {
    const certificate = await makeCertificate();
    const proxy = await startMockProxy({}, certificate);
    await expect(get('https://site.test', { ca: certificate.cert })).rejects.toThrow(/the proxy at .*self-signed/);
    expect(proxy.tunnels).toEqual([]);
  });

  test('loopback is called directly', async () => {
    const [proxy, port] = [await startMockProxy(), await startSite()];
    expect(await get(`http://127.0.0.1:${port}`)).toBe(`127.0.0.1:${port}/x undefined`);
    expect(proxy.tunnels).toEqual([]);
  });

  test('a refusal names the proxy and its status', async () => {
    await startMockProxy();
    await expect(get('http://site.test:8000')).rejects.toThrow(
      /^the proxy at 127.0.0.1:\d+ opened no tunnel to site.test:8000: it answered 403$/,
    );
  });

  test('a signal ends the wait for a silent proxy', async () => {
    const proxy = Object.assign(await startMockProxy(), { silent: true });
    const controller = new AbortController();
    const failure = get('https://site.test', { signal: controller.signal }).catch((error: unknown) => error);
    await expect.poll(() => proxy.tunnels).toEqual(['site.test:443']);
    controller.abort();
    expect(await failure).toMatchObject({ code: 'PROXY_FAILED', message: expect.stringContaining('aborted') });
  });
});
