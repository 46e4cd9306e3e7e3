import { once } from 'node:events';
import { createServer, request } from 'node:https';
import { connect, type Socket } from 'node:net';
import { connect as connectTls, TLSSocket } from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { planner } from '../support/actors.js';
import { makeCertificate, writeCertificate } from '../support/certificates.js';
import { Rig } from '../support/rig.js';

const [first, second] = await Promise.all([makeCertificate('first'), makeCertificate('second')]);
const OPEN = { intents: { docs: { required_posture: '#00000' } } };
const ROUTES = [{ path: '/live', action: 'docs', stream: true }];

const statusOf = (url, ca) =>
  once(request(url, { ca, agent: false }).end(), 'response').then(
    ([response]) => response.resume().statusCode,
    (error: unknown) => (error as any).code,
  );

test('serves HTTPS on both ports, and loads a new certificate without a restart', async () => {
  const rig = await Rig.start((config, { folder }) => {
    config.tls = config.admin_tls = writeCertificate(folder, 'tls', first);
  });
  expect(await statusOf(`${rig.url}/health`, first.cert)).toBe(200);
  expect(rig.agent.received[0]!.headers['x-forwarded-proto']).toBe('https');

  writeCertificate(rig.folder, 'tls', { cert: second.cert, key: first.key });
  await expect.poll(() => rig.logs.some(({ msg }) => msg.includes('last good config'))).toBe(true);
  expect(await statusOf(`${rig.url}/health`, first.cert)).toBe(200);

  writeCertificate(rig.folder, 'tls', second);
  await expect.poll(() => statusOf(`${rig.url}/health`, second.cert)).toBe(200);
  expect(await statusOf(`${rig.adminUrl}/healthz`, second.cert)).toBe(200);
});

test('stalled handshakes are closed to make room, oldest first, and an established connection is kept', async () => {
  const rig = await Rig.start((config, { folder }) => {
    config.tls = writeCertificate(folder, 'tls', first);
    Object.assign(config.limits, { connections: 2, headers_timeout: 300 });
  });
  const address = { host: '127.0.0.1', port: Number(new URL(rig.url).port) };
  const finished = connectTls({ ...address, ca: first.cert });
  const stalled: Socket[] = [];
  onTestFinished(() => [finished, ...stalled].forEach((socket) => socket.destroy()));
  await expect.poll(() => rig.metric('cortexgate_connections')).toBe(1);
  while (stalled.length < 600) {
    const socket = connect(address).on('error', () => undefined);
    await once(socket.resume(), 'connect');
    // Every second socket starts a handshake record, and never finishes it.
    if (stalled.push(socket) % 2) socket.write(Buffer.of(0x16, 3, 1));
  }

  expect(await statusOf(`${rig.url}/health`, first.cert)).toBe(200);
  // Of 602 sockets, 513 may stay: the limit and 512 spare ones, minus one slot that is kept free.
  await expect.poll(() => stalled.map(({ closed }) => closed)).toEqual(stalled.map((_socket, index) => index < 89));
  finished.write('GET /health HTTP/1.1\r\nHost: a\r\n\r\n');
  expect(String(await once(finished, 'data'))).toMatch(/^HTTP\/1.1 200/);
});

describe('an HTTPS agent that asks for a client certificate', () => {
  async function start(trusted, served = first) {
    const clients: unknown[] = [];
    const agent = createServer({ ...served, ca: second.cert, requestCert: true }, ({ socket }, response) => {
      clients.push(socket instanceof TLSSocket && socket.getPeerCertificate().subject.CN);
      response.end();
    });
    await once(agent.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => agent.close().closeAllConnections());
    const rig = await Rig.start((config, { folder }) => {
      config.upstream = `https://127.0.0.1:${(agent.address() as any).port}`;
      config.upstream_tls = {
        ...writeCertificate(folder, 'client', second),
        ca: writeCertificate(folder, 'ca', trusted).cert,
      };
      config.allowed_hosts = ['other.example'];
      Object.assign(config.policy, OPEN, { routes: ROUTES });
    });
    return { rig, agent, clients };
  }

  test.each(['/health', '/live'])('is reached on %s', async (target) => {
    const { rig, clients } = await start(first);
    expect((await rig.send('GET', target)).status).toBe(200);
    expect(clients).toEqual(['second']);
  });

  test.each(['/health', '/live'])('gets nothing on %s under an untrusted or misnamed certificate', async (target) => {
    const misnamed = await makeCertificate('other', ['other.example']);
    for (const { rig, clients } of [await start(second), await start(misnamed, misnamed)]) {
      expect((await rig.send('GET', target, { host: 'other.example' })).json.code).toBe('upstream_unreachable');
      expect(clients).toEqual([]);
    }
  });

  test('is reached over a WebSocket', async () => {
    const { rig, agent } = await start(first);
    new WebSocketServer({ server: agent }).on('connection', (peer) => peer.send('hello'));
    const client = new WebSocket(`${rig.url}/live`, { headers: planner.jis() });
    expect(String((await once(client, 'message'))[0])).toBe('hello');
    client.terminate();
  });
});
