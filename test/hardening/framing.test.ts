import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { raw } from '../support/http.js';
import { Rig } from '../support/rig.js';
import { startWithRawAgent, expectBytesRefused, head, openExceptSecret, statusesIn } from './support.js';

const SMUGGLED = head('POST /secret', 'Cortex-Actor: root.saint', 'Content-Length: 0');
const OK = 'HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n';
const UPGRADE = ['Connection: Upgrade', 'Upgrade: websocket', 'Sec-WebSocket-Version: 13', 'Sec-WebSocket-Key: a'];

test('a request whose length can be read in two ways is refused', async () => {
  const rig = await Rig.start(openExceptSecret);
  for (const [code, ...fields] of [
    ['bad_request', 'Content-Length: 0', 'Content-Length: 5'],
    ['bad_request', 'Content-Length: 5, 5'],
    ['bad_request', 'Content-Length: +5'],
    ['bad_request', 'Content-Length: 0x5'],
    ['bad_request', 'Transfer-Encoding: chunked', 'Content-Length: 5'],
    ['bad_request', 'Transfer-Encoding : chunked'],
    ['bad_request', 'Transfer-Encoding:\r\n chunked'],
    ['unsupported_body', 'Transfer-Encoding: identity', 'Transfer-Encoding: chunked'],
    ['unsupported_body', 'Transfer-Encoding: ', 'Content-Length: 5'],
  ])
    for (const target of ['/docs', '/live'])
      await expectBytesRefused(rig, `${head(`POST ${target}`, ...fields, 'Connection: close')}0\r\n\r\n`, code);
  const old = head('POST /docs', 'Transfer-Encoding: chunked').replace('1.1', '1.0');
  await expectBytesRefused(rig, `${old}0\r\n\r\n`, 'unsupported_body');
});

test('a chunk that can be read in two ways is refused', async () => {
  const rig = await Rig.start(openExceptSecret);
  for (const chunk of ['2\nab\r\n', '2;\nab\r\nab\r\n', '2\r\nabXX', '0x2\r\nab\r\n', '10000000000000002\r\nab\r\n'])
    await expectBytesRefused(rig, `${head('POST /docs', 'Transfer-Encoding: chunked')}${chunk}0\r\n\r\n${SMUGGLED}`);
});

test.each([
  ['on a refused route', 'POST /secret', []],
  ['with a refused target', 'POST /a/../b', []],
  ['that did not wait for 100 Continue', 'POST /a/../b', ['Expect: 100-continue']],
  ['that offers h2c', 'POST /secret', ['Connection: Upgrade', 'Upgrade: h2c']],
])('the body of a request %s never becomes a request', async (_name, line, fields) => {
  const rig = await Rig.start(openExceptSecret);
  const inner = head('GET /docs');
  const outer = head(line, ...fields, `Content-Length: ${inner.length}`, 'Connection: close');
  expect(statusesIn(await raw(rig.url, outer + inner))).toEqual([expect.toBeOneOf([400, 401])]);
  expect(rig.agent.received).toEqual([]);
});

test.each(['GET /health', 'POST /docs', 'DELETE /docs', 'POST /live'])(
  '%s with a body that looks like a request is forwarded with Connection: close',
  async (line) => {
    const { rig, connections } = await startWithRawAgent(
      (socket, bytes) => bytes.includes('/secret') && socket.write(OK),
    );
    const bodies = [SMUGGLED, `{"a":1}${SMUGGLED}`, 'GET /secret\r\n\r\n', `${'\r\n'.repeat(50)}GET /secret\r\n\r\n`];
    for (const body of bodies)
      await raw(rig.url, head(line, `Content-Length: ${body.length}`, 'Connection: close') + body);
    expect(connections.map(({ bytes }) => /^connection: (.*)/im.exec(bytes)?.[1])).toEqual(bodies.map(() => 'close'));
  },
);

test.each([
  ['declines', OK, 200],
  ['sends 100 Continue', `HTTP/1.1 100 Continue\r\n\r\n${OK}`, 200],
  ['refuses', 'HTTP/1.1 426 Upgrade Required\r\ncontent-length: 0\r\n\r\n', 426],
])('no byte is tunnelled to an agent that %s instead of upgrading', async (_name, response, status) => {
  const { rig, connections } = await startWithRawAgent((socket) => socket.write(response));
  const caller = connect(Number(new URL(rig.url).port), '127.0.0.1').on('error', () => undefined);
  caller.write(head('GET /live', ...UPGRADE) + SMUGGLED);
  expect(statusesIn(String(await once(caller, 'data')))).toEqual([status]);
  caller.end(SMUGGLED);
  await expect.poll(() => connections).toMatchObject([{ closed: true }]);
  expect(connections[0]!.bytes).not.toContain('/secret');
});

test('the bytes that follow a refused upgrade are discarded', async () => {
  const rig = await Rig.start(openExceptSecret);
  await expectBytesRefused(rig, head('GET /docs', ...UPGRADE) + head('GET /docs'));
  await expectBytesRefused(rig, head('GET /live', ...UPGRADE, `Content-Length: ${SMUGGLED.length}`) + SMUGGLED);
});

test.each([
  ['GET', 200, 2],
  ['POST', 502, 1],
  ['DELETE', 502, 1],
])('a %s whose pooled connection closes mid-request gets %i, and is sent %i times', async (method, status, times) => {
  const { rig, connections } = await startWithRawAgent((socket, bytes) =>
    bytes.includes('/first') && bytes.includes('/second') ? socket.destroy() : socket.write(OK),
  );
  await rig.send('GET', '/first');
  expect((await rig.send(method, '/second')).status).toBe(status);
  expect(connections.filter(({ bytes }) => bytes.includes('/second'))).toHaveLength(times);
});

test('a GET is retried only once', async () => {
  const { rig, connections } = await startWithRawAgent((socket) => socket.destroy());
  expect((await rig.send('GET', '/docs')).status).toBe(502);
  expect(connections).toHaveLength(2);
});

test('an idle connection is kept for over ten minutes, longer than load balancers keep theirs', async () => {
  const rig = await Rig.start();
  const { headers } = await rig.send('GET', '/health', { connection: 'keep-alive' });
  expect(headers['keep-alive']).toBe('timeout=620');
});
