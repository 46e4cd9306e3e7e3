import { randomBytes } from 'node:crypto';
import { brotliCompressSync, constants, createGzip, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { fixedHeaders, secretsOf } from '../../src/config/fixed-headers.js';
import { parseSnapshot } from '../../src/config/snapshot.js';
import { SecretMask } from '../../src/upstream/secret-mask.js';
import { planner, stranger } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { Rig } from '../support/rig.js';

const TOKEN = 'sk_live/9f+Qz81==';
const stars = (text: string) => '*'.repeat(text.length);

const start = (stream = false, edit?) =>
  Rig.start((config) => {
    config.upstream_headers = { Authorization: `Bearer ${TOKEN}\n`, 'X-Api-Version': '2026-01-01' };
    config.policy.intents = { use: {}, open: { required_posture: '#00000' } };
    config.policy.routes = [
      { path: '/open', action: 'open', stream },
      { path: '/**', action: 'use', stream },
    ];
    edit?.(config);
  });

describe.each([false, true])('upstream_headers (stream: %s)', (stream) => {
  it("replace the caller's, however those are spelled", async () => {
    const rig = await start(stream);
    await rig.send('GET', '/open', { authorization: 'Bearer mine', x_api_version: '1', range: 'bytes=0-3' });
    const [{ headers }] = rig.agent.received;
    expect(headers).toMatchObject({ authorization: `Bearer ${TOKEN}`, 'x-api-version': '2026-01-01' });
    expect([headers.x_api_version, headers.range]).toEqual([undefined, undefined]);
  });

  it('are masked in the headers and the body of a response', async () => {
    const rig = await start(stream);
    rig.agent.respond = (_request, response) =>
      response
        .setHeader('set-cookie', ['a=1', `key=${encodeURIComponent(TOKEN)}`])
        .setHeader('x-api-version', '2026-01-01')
        .end(`{"error":"bad key ${TOKEN}"} sk_l`);
    const { text, headers } = await rig.send('GET', '/open');
    expect(text).toBe(`{"error":"bad key ${stars(TOKEN)}"} sk_l`);
    expect(headers['set-cookie']).toEqual(['a=1', `key=${stars(encodeURIComponent(TOKEN))}`]);
    expect(headers['x-api-version']).toBe('2026-01-01');
  });

  it.each([
    ['gzip', gzipSync],
    ['br', (bytes) => brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } })],
  ])('are masked in a large body that comes as %s unasked', async (encoding, compress) => {
    const rig = await start(stream);
    const filler = randomBytes(500_000).toString('hex');
    rig.agent.respond = (_request, response) =>
      response.setHeader('content-encoding', encoding).end(compress(Buffer.from(filler + TOKEN)));
    const { text, headers } = await rig.send('GET', '/open');
    expect([text === filler + stars(TOKEN), headers['content-encoding']]).toEqual([true, undefined]);
    expect((await rig.send('HEAD', '/open')).status).toBe(200);
  });

  it('keep back a body that cannot be read, and cut one that is broken', async () => {
    const rig = await start(stream);
    rig.agent.respond = (_request, response) => response.setHeader('content-encoding', 'other').end(TOKEN);
    const { status, json } = await rig.send('GET', '/open');
    expect([status, json.reason]).toEqual([502, expect.stringContaining('Content-Encoding')]);
    rig.agent.respond = (_request, response) => response.setHeader('content-encoding', 'gzip').end(TOKEN);
    await expect(fetch(`${rig.url}/open`).then((response) => response.text())).rejects.toThrow();
  });

  it.each([false, true])('do not delay an event (compressed: %s)', async (compressed) => {
    const rig = await start(stream);
    rig.agent.respond = (_request, response) => {
      response.writeHead(200, {
        'content-type': 'text/event-stream',
        ...(compressed && { 'content-encoding': 'gzip' }),
      });
      if (!compressed) return response.write(`data: ${TOKEN}\n\n`);
      const gzip = createGzip();
      gzip.pipe(response);
      gzip.write(`data: ${TOKEN}\n\n`);
      gzip.flush();
    };
    const reader = (await fetch(`${rig.url}/open`)).body!.getReader();
    expect(Buffer.from((await reader.read()).value).toString()).toBe(`data: ${stars(TOKEN)}\n\n`);
    await reader.cancel();
  });
});

it('a refused WebSocket keeps its status, and repeats no credential', async () => {
  const rig = await start(true);
  rig.agent.respond = (_request, response) => response.writeHead(401, TOKEN, { 'x-key': TOKEN }).end(TOKEN);
  const { status, headers, text } = await rig.send('GET', '/open', { connection: 'Upgrade', upgrade: 'websocket' });
  expect([status, headers['x-key'], text]).toEqual([401, stars(TOKEN), '']);
});

it('a held request is delivered with the credential, and its stored response is masked', async () => {
  const rig = await start();
  rig.agent.respond = (request, response) =>
    response.setHeader('content-encoding', 'gzip').end(gzipSync(`got ${request.headers.authorization}`));
  const { json } = await rig.bound(stranger, 'POST', '/jobs', {});
  await rig.admin('POST', `/holds/${json.id}/approve`);
  await expect.poll(() => rig.holdStatus(json.id)).toBe('delivered');
  expect((await rig.admin('GET', `/holds/${json.id}`)).json.response.body).toBe(`got ${stars(`Bearer ${TOKEN}`)}`);
});

it("a route's own server gets its own headers, and never the agent's", async () => {
  const second = await Agent.start();
  const rig = await start(false, (config) =>
    config.policy.routes.unshift({
      path: '/b',
      action: 'use',
      upstream: second.url,
      upstream_headers: { 'X-Key': TOKEN },
    }),
  );
  await rig.bound(planner, 'GET', '/b');
  const [{ headers }] = second.received;
  expect([headers['x-key'], headers.authorization]).toEqual([TOKEN, undefined]);
});

describe('the config', () => {
  const load = (headers: string) =>
    parseSnapshot('c.yaml', `name: worker\nupstream: http://127.0.0.1:1\nupstream_headers: ${headers}`);

  it.each([
    ['{ Host: a }', /Host: cannot be set/],
    ['{ "X Key": a }', /is not the name of a header/],
    ['{ X-Key: 12345678 }', /put it in quotes/],
    ['{ X-Key: "" }', /is empty/],
    ['{ X-Key: "hush-hush\\r\\nX-Other: 1" }', /^(?!.*hush).*one line/],
    ['{ X-Key: a, x-key: b }', /second entry/],
  ])('refuses %s', (headers, message) => {
    expect(() => load(headers)).toThrow(message);
  });

  it('warns of an empty variable, and keeps the value of a full one out of the policy hash', () => {
    const withKey = (key) => (vi.stubEnv('SERVICE_KEY', key), load('{ Authorization: "Bearer ${SERVICE_KEY}" }'));
    expect(withKey('').warnings).toContainEqual(expect.stringContaining('Is a variable empty?'));
    expect(withKey('first-secret').hash).toBe(withKey('second-secret').hash);
    vi.unstubAllEnvs();
  });

  it.each([
    [{ Authorization: `Basic ${btoa('someone@example.com:pass:word')}` }, 'pass:word'],
    [{ Authorization: `Basic ${btoa('sk_test_123:')}` }, 'sk_test_123'],
    [{ Authorization: 'Token token="abcdefgh"' }, 'abcdefgh'],
    [{ Cookie: 'lang=en; session=abcdefgh' }, 'abcdefgh'],
    [{ 'X-Tenant': 'acme-corp' }, 'acme-corp'],
  ])('finds the secret in %j', (headers, secret) => {
    expect(secretsOf(fixedHeaders.parse(headers))).toContain(secret);
  });
});

it('a mask hides any secret in any usual encoding, wherever the chunks end', () => {
  const unicode = (text) => text.replace(/[^\w]/g, (one) => `\\u00${one.charCodeAt(0).toString(16)}`);
  const encode = fc.constantFrom<(text: string) => string>(
    (text) => text,
    (text) => JSON.stringify(text).slice(1, -1).replaceAll('/', '\\/'),
    (text) => new URLSearchParams({ '': text }).toString().slice(1),
    (text) => text.replace(/[&<>"]/g, (one) => `&#${one.charCodeAt(0)};`),
    encodeURIComponent,
    unicode,
  );
  const looksEscaped = fc.constantFrom('\\', '%', '25', '%3C', '&', 'amp;', '&#60;', 'u003c', '<', '"', ' ', '+');
  const secrets = fc.oneof(fc.string({ minLength: 8 }), fc.string({ unit: looksEscaped, minLength: 8 }));
  fc.assert(
    fc.property(secrets, encode, fc.integer({ min: 1, max: 9 }), (secret, encoded, size) => {
      const body = Buffer.from(`é\n${encoded(secret)}\né${encoded(secret)}`);
      const stream = new SecretMask([secret]).inStream();
      const chunks: Buffer[] = [];
      for (let at = 0; at < body.length; at += size) chunks.push(stream.write(body.subarray(at, at + size)));
      const hidden = stars(encoded(secret));
      expect(Buffer.concat([...chunks, stream.end()]).toString()).toBe(`é\n${hidden}\né${hidden}`);
    }),
    { numRuns: 2000 },
  );
});
