import { once } from 'node:events';
import { request, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { planner, stranger } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';

const start = (limits = {}) =>
  Rig.start((config) => {
    config.policy.intents.talk = {};
    config.policy.routes = [
      { path: '/live/**', action: 'talk', stream: true },
      { path: '/plain/**', action: 'talk' },
    ];
    Object.assign(config.limits, { drain_timeout: 0.2 }, limits);
  });

const closed = (emitter) => new Promise((resolve) => emitter.on('error', () => undefined).once('close', resolve));

const CUT_CAUSES: [string, (rig: Rig) => Promise<unknown>][] = [
  ['revocation', (rig) => rig.admin('POST', '/revoke', { agent: planner.name })],
  ['the end of the relation', (rig) => rig.admin('DELETE', `/relations/${planner.name}`)],
  ['the removal of the route', (rig) => rig.reconfigure((config) => (config.policy.routes = []))],
  ['the drain deadline', (rig) => rig.stop()],
];

describe.each(['/live/a', '/plain/a'])('a response on %s', (target) => {
  async function listen(rig: Rig) {
    let source!: ServerResponse;
    rig.agent.respond = (_request, response) => {
      (source = response).writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    };
    const [events] = await once(request(rig.url + target, { headers: planner.jis(), agent: false }).end(), 'response');
    return { source, events };
  }

  test('arrives event by event, and ends at the agent when the caller leaves', async () => {
    const { source, events } = await listen(await start());
    for (const event of ['data: 1\n\n', 'data: 2\n\n']) {
      source.write(event);
      expect(String(await once(events, 'data'))).toBe(event);
    }
    events.destroy();
    await expect.poll(() => source.destroyed).toBe(true);
  });

  test.each(CUT_CAUSES)('is cut on %s', async (_name, end) => {
    const rig = await start();
    const { source, events } = await listen(rig);
    await Promise.all([closed(events.resume()), closed(source), end(rig)]);
    expect(events.complete).toBe(false);
  });

  test('does not look complete when the agent breaks off', async () => {
    const { source, events } = await listen(await start());
    source.destroy();
    await expect(text(events)).rejects.toThrow();
  });

  test("keeps a large body, repeated headers and header bytes, but not the agent's Cortex headers", async () => {
    const rig = await start();
    const bytes = Buffer.from('€ é').toString('latin1');
    const headers = { 'set-cookie': ['a=1', 'b=2'], 'x-title': bytes };
    rig.agent.respond = (_request, response) =>
      response.writeHead(201, { ...headers, 'cortex-decision': 'hold' }).end(Buffer.alloc(8_000_000, 'x'));
    const response = await rig.send('GET', target, planner.jis());
    expect([response.status, response.text.length]).toEqual([201, 8_000_000]);
    expect(response.headers).toMatchObject({ ...headers, 'cortex-decision': 'admit' });
  });

  test('reaches the right caller when many responses arrive at once', async () => {
    const rig = await start();
    const bodyFor = (id) => `${id},`.repeat(id % 2 === 0 ? 10 : 50_000);
    const waiting: (() => unknown)[] = [];
    const ids = Array.from({ length: 24 }, (_, id) => id);
    rig.agent.respond = ({ headers }, response) => {
      if (waiting.push(() => response.end(bodyFor(Number(headers['x-id'])))) === ids.length)
        for (const finish of waiting) finish();
    };
    const responses = await Promise.all(ids.map((id) => rig.send('GET', target, { ...planner.jis(), 'x-id': id })));
    expect(ids.filter((id) => responses[id]?.text !== bodyFor(id))).toEqual([]);
  });

  test('keeps a file name in UTF-8, and the agent gets header bytes as they were sent', async () => {
    const rig = await start();
    const name = Buffer.from('attachment; filename="€.txt"').toString('latin1');
    rig.agent.respond = ({ socket }) =>
      socket.end(`HTTP/1.1 200 OK\r\ncontent-length: 2\r\ncontent-disposition: ${name}\r\n\r\nok`, 'latin1');
    const response = await rig.send('POST', target, { ...planner.jis(), 'x-name': name }, Buffer.from('work'));
    expect(response).toMatchObject({ text: 'ok', headers: { 'content-disposition': name } });
    expect(rig.agent.received[0]!.headers['x-name']).toBe(name);
  });

  test.each(['content-length: 40000\r\n', ''])(
    'is complete when the agent closes right after it, given %j',
    async (length) => {
      const rig = await start();
      const body = 'x'.repeat(40_000);
      rig.agent.respond = ({ socket }) => socket.end(`HTTP/1.1 200 OK\r\nconnection: close\r\n${length}\r\n${body}`);
      expect((await rig.send('GET', target, planner.jis())).text).toBe(body);
    },
  );

  test.each([
    ['HEAD', 200],
    ['GET', 204],
    ['GET', 304],
  ])('has no body after %s and %i', async (method, status) => {
    const rig = await start();
    rig.agent.respond = (_request, response) => response.writeHead(status).end();
    expect(await rig.send(method, target, planner.jis())).toMatchObject({ status, text: '' });
  });

  test.each([
    ['is down', (agent) => agent.close(), 502, 'upstream_unreachable'],
    ['hangs up', (agent) => (agent.respond = ({ socket }) => socket.destroy()), 502, 'upstream_unreachable'],
    [
      'does not speak HTTP',
      (agent) => (agent.respond = ({ socket }) => socket.end('hi\r\n')),
      502,
      'upstream_unreachable',
    ],
    [
      'sends a header that cannot be passed on',
      (agent) =>
        (agent.respond = ({ socket }) => socket.end('HTTP/1.1 200 OK\r\nbad name: 1\r\ncontent-length: 0\r\n\r\n')),
      502,
      'upstream_unreachable',
    ],
    ['is silent', (agent) => (agent.respond = () => undefined), 504, 'upstream_timeout'],
  ])('is a gateway error when the agent %s', async (_name, arrange, status, code) => {
    const rig = await start(status === 504 ? { upstream_timeout: 0.2 } : {});
    arrange(rig.agent);
    const response = await rig.send('POST', target, planner.jis(), 'work');
    expect(response).toMatchObject({ status, json: { code }, headers: { 'cortex-decision': 'admit' } });
  });

  test.each(['GET', 'POST', 'DELETE', 'OPTIONS'])(
    'follows a chunked %s whose body is not parsed as another request',
    async (method) => {
      const rig = await start();
      const body = 'GET /smuggled HTTP/1.1\r\nHost: agent\r\n\r\n';
      await rig.send(method, target, { ...planner.jis(), 'transfer-encoding': 'chunked' }, body);
      expect(rig.agent.received).toMatchObject([{ method, url: target, body }]);
    },
  );

  test('comes from the exact target under the base path of the upstream, requested with cleaned headers', async () => {
    const rig = await start();
    await rig.reconfigure((config) => (config.upstream += '/base'));
    const exact = `${target}/%7e{x}?next=http://a//b&q='"`;
    await rig.send('GET', exact, { ...planner.jis(), 'cortex-actor': 'root.saint' });
    expect(rig.agent.received).toMatchObject([{ url: `/base${exact}`, headers: { 'cortex-actor': planner.name } }]);
    expect(rig.agent.received[0]!.headers).not.toHaveProperty('x-signature');
  });
});

describe('an upload on a streamed route', () => {
  test('reaches the agent before it ends, whatever the body limit, and is never bound', async () => {
    const rig = await start({ body: 10 });
    const headers = { ...planner.rfc9421('POST', '/live/up'), expect: '100-continue' };
    const upload = request(`${rig.url}/live/up`, { method: 'POST', headers, agent: false });
    const arrived = once(rig.agent.server, 'request');
    await once(upload, 'continue');
    upload.write('x'.repeat(100));
    await arrived;
    const [response] = await once(upload.end('y'), 'response');
    expect(response.headers['cortex-posture']).toBe('#14058');
    expect(rig.agent.received[0]!.body).toHaveLength(101);
  });

  test.each([
    ['below_floor', () => stranger.jis()],
    ['malformed_proof', () => planner.ainternet('body')],
    ['unsigned', () => ({})],
  ])('is refused as %s, and never held', async (code, proof) => {
    const rig = await start();
    expectRefused(rig, await rig.send('POST', '/live/up', proof(), 'body'), code);
  });
});

describe('a WebSocket', () => {
  const UPGRADE = {
    connection: 'Upgrade',
    upgrade: 'websocket',
    'sec-websocket-version': '13',
    'sec-websocket-key': Buffer.alloc(16).toString('base64'),
  };

  async function open(rig: Rig) {
    const accepted = once(new WebSocketServer({ server: rig.agent.server }), 'connection');
    const client = new WebSocket(`${rig.url}/live/ws?room=1`, ['chat'], { headers: planner.jis() });
    const [[response], [peer, handshake]] = await Promise.all([
      once(client, 'upgrade'),
      accepted,
      once(client, 'open'),
    ]);
    return { client, response, peer, handshake };
  }

  test('carries messages both ways, and its close code', async () => {
    const rig = await start();
    const { client, response, peer, handshake } = await open(rig);
    expect(response.headers).toMatchObject({ 'cortex-decision': 'admit', 'sec-websocket-protocol': 'chat' });
    expect([handshake.url, handshake.headers['cortex-actor']]).toEqual(['/live/ws?room=1', planner.name]);
    client.send('ping');
    expect(String((await once(peer, 'message'))[0])).toBe('ping');
    peer.send('pong');
    expect(String((await once(client, 'message'))[0])).toBe('pong');
    client.close(4001);
    expect(await closed(peer)).toBe(4001);
    await expect.poll(() => rig.metric('cortexgate_requests_in_flight')).toBe(0);
  });

  test.each(CUT_CAUSES)('is cut on %s', async (_name, end) => {
    const rig = await start();
    const { client, peer } = await open(rig);
    expect((await Promise.all([closed(client), closed(peer), end(rig)])).slice(0, 2)).toEqual([1006, 1006]);
  });

  test.each([
    ['unsigned', '/live/ws', () => ({})],
    ['below_floor', '/live/ws', () => stranger.jis()],
    ['bad_request', '/plain/ws', () => planner.jis()],
  ])('is refused as %s on %s', async (code, target, proof) => {
    const rig = await start();
    expectRefused(rig, await rig.send('GET', target, { ...UPGRADE, ...proof() }), code);
  });

  test("gets the agent's own refusal, or a 502 when the agent is down", async () => {
    const rig = await start();
    rig.agent.respond = (_request, response) => response.writeHead(403).end('no');
    const send = () => rig.send('GET', '/live/ws', { ...UPGRADE, ...planner.jis() });
    expect(await send()).toMatchObject({ status: 403, text: 'no', headers: { 'cortex-decision': 'admit' } });
    rig.agent.close();
    expect(await send()).toMatchObject({ status: 502, json: { code: 'upstream_unreachable' } });
  });
});
