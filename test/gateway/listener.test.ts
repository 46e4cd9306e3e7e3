import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { request, type ServerResponse } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { codeOf } from '../../src/core/input-error.js';
import { planner } from '../support/actors.js';
import { raw } from '../support/http.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';

const withLimits = (limits) => Rig.start((config) => Object.assign(config.limits, limits));
const POST = `POST ${PUSH} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n`;
const GET = 'GET /health HTTP/1.1\r\nConnection: close\r\n';

/** The bytes of a signed message that keeps its connection open. */
function rawPush(type = 'PUSH') {
  const body = messageFrom(planner, { poll_type: type });
  const lines = Object.entries({ ...planner.jis(), 'content-length': body.length }).map((field) => field.join(': '));
  return [`POST ${PUSH} HTTP/1.1`, 'Host: a', ...lines, '', body].join('\r\n');
}

test.each([
  ['bytes that are not HTTP', 'hello\r\n\r\n', 'bad_request'],
  ['no Host', `${GET}\r\n`, 'bad_request'],
  ['two Hosts', `${GET}Host: a\r\nHost: b\r\n\r\n`, 'bad_request'],
  ['an absolute target', 'GET http://127.0.0.1/health HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n', 'bad_request'],
  ['CONNECT', 'CONNECT 127.0.0.1:0 HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n', 'bad_request'],
  ['two framings', `${POST}Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n`, 'bad_request'],
  ['a broken chunk', `${POST}Transfer-Encoding: chunked\r\n\r\nzz\r\n`, 'bad_request'],
  ['a compressed transfer', `${POST}Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n`, 'unsupported_body'],
  ['long headers', `${GET}Host: a\r\nX-Long: ${'x'.repeat(17_000)}\r\n\r\n`, 'too_large'],
  ['a long body', `${POST}Content-Length: 101\r\n\r\n${'x'.repeat(101)}`, 'too_large'],
  [
    'a long chunked body',
    `${POST}Transfer-Encoding: chunked\r\n\r\n65\r\n${'x'.repeat(101)}\r\n0\r\n\r\n`,
    'too_large',
  ],
  ['a long body, before 100 Continue', `${POST}Expect: 100-continue\r\nContent-Length: 101\r\n\r\n`, 'too_large'],
  ['headers that never end', GET, 'request_timeout', { headers_timeout: 0.2 }],
  ['a body that never ends', `${POST}Content-Length: 9\r\n\r\n{`, 'request_timeout', { body_timeout: 0.2 }],
  ['a body over the memory limit', `${POST}Content-Length: 4\r\n\r\nnull`, 'unavailable', { bytes_in_flight: 3 }],
] as any[][])('refuses %s', async (...[, bytes, code, limits]) => {
  const rig = await withLimits({ body: 100, ...limits });
  const [head, body] = (await raw(rig.url, bytes)).split('\r\n\r\n');
  expect(head).toContain('cortex-decision: reject');
  expect(JSON.parse(body!)).toMatchObject({ code, route_posture: '#00000' });
  expect(rig.agent.received).toEqual([]);
  await expect.poll(() => rig.metric('cortexgate_bytes_in_flight')).toBe(0);
});

test('admits a body of exactly the limit, and gets its refusal to a caller that is still sending a larger one', async () => {
  const rig = await withLimits({ body: messageFrom(planner).length });
  expectRefused(rig, await rig.push(planner, { content: 'x'.repeat(4_000_000) }), 'too_large');
  expect((await rig.push(planner)).status).toBe(200);
});

test('handles Expect: 100-continue itself', async () => {
  const rig = await Rig.start();
  const headers = { ...planner.jis(), expect: '100-continue' };
  const outgoing = request(rig.url + PUSH, { method: 'POST', headers, agent: false });
  await once(outgoing, 'continue');
  const [response] = await once(outgoing.end(messageFrom(planner)), 'response');
  expect(response.statusCode).toBe(200);
  expect(rig.agent.received[0]!.headers).not.toHaveProperty('expect');
});

test('serves a request that offers h2c as an ordinary one', async () => {
  const rig = await Rig.start();
  const offer = { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': 'AAMAAABk' };
  expect((await rig.push(planner, {}, offer)).status).toBe(200);
  expect((await rig.send('GET', '/health', offer)).status).toBe(200);
  expect(rig.agent.received.map(({ body }) => body)).toEqual([messageFrom(planner), '']);
  expect(rig.agent.received[0]!.headers).not.toHaveProperty('upgrade');
});

test('responds to pipelined requests in order', async () => {
  const rig = await Rig.start();
  const get = (path) => `GET ${path} HTTP/1.1\r\nHost: a\r\n\r\n`;
  const responses = await raw(rig.url, `${get('/health')}${get('/nowhere')}${GET}Host: a\r\n\r\n`);
  expect(responses.match(/(?<=HTTP\/1\.1 )\d+/g)).toEqual(['200', '401', '200']);
});

test('decides pipelined messages in order, where the end of one arrives with the next', async () => {
  const rig = await Rig.start();
  const first = rawPush('PUSH');
  const socket = connect(Number(new URL(rig.url).port), '127.0.0.1').resume();
  socket.write(first.slice(0, -1));
  await expect.poll(() => rig.metric('cortexgate_bytes_in_flight')).toBeGreaterThan(0);
  socket.write(first.slice(-1) + rawPush('SYNC'));
  await expect.poll(() => rig.agent.received.length).toBe(2);
  socket.destroy();
  expect(rig.receipts().flatMap(({ operation }) => operation ?? [])).toEqual(['PUSH', 'SYNC']);
});

test('releases each pipelined request exactly once when its connection closes', async () => {
  const rig = await Rig.start();
  const atAgent: ServerResponse[] = [];
  rig.agent.respond = (_request, response) => atAgent.push(response);
  const socket = connect(Number(new URL(rig.url).port), '127.0.0.1');
  socket.write(rawPush() + rawPush() + rawPush());
  await expect.poll(() => atAgent.length).toBeGreaterThan(0);
  socket.destroy();
  await expect.poll(() => rig.metric('cortexgate_connections')).toBe(0);
  await expect.poll(() => atAgent.every(({ destroyed }) => destroyed)).toBe(true);
  expect(await rig.metric('cortexgate_bytes_in_flight')).toBe(0);
  expect(await rig.metric('cortexgate_requests_in_flight')).toBe(0);
});

test('does not decide a request that is pipelined behind a response that closes the connection', async () => {
  const rig = await withLimits({ connections: 1 });
  const idle = connect(Number(new URL(rig.url).port), '127.0.0.1');
  await expect.poll(() => rig.metric('cortexgate_connections')).toBe(1);
  expect((await raw(rig.url, rawPush() + rawPush())).match(/(?<=HTTP\/1\.1 )\d+/g)).toEqual(['503']);
  expect(await rig.metric('cortexgate_decisions_total')).toBe(1);
  idle.destroy();
});

test('serves 32 pipelined requests, and closes a connection that sends more', async () => {
  const rig = await Rig.start();
  const pipeline = (count) =>
    raw(rig.url, `${'GET /health HTTP/1.1\r\nHost: a\r\n\r\n'.repeat(count - 1)}${GET}Host: a\r\n\r\n`);
  expect((await pipeline(32)).match(/HTTP\/1\.1 200/g)).toHaveLength(32);
  expect(await pipeline(33)).toBe('');
});

test('refuses a connection over the limit with 503, and serves again once another closes', async () => {
  const rig = await withLimits({ connections: 1 });
  const idle = connect(Number(new URL(rig.url).port), '127.0.0.1');
  await expect.poll(() => rig.metric('cortexgate_connections')).toBe(1);
  expectRefused(rig, await rig.push(planner), 'unavailable');
  idle.destroy();
  await expect.poll(async () => (await rig.push(planner)).status).toBe(200);
});

test('finishes the request in progress when it drains, and starts none that is pipelined behind it', async () => {
  const rig = await withLimits({ drain_timeout: 30 });
  const atAgent: ServerResponse[] = [];
  rig.agent.respond = (_request, response) => atAgent.push(response);
  const received = raw(rig.url, rawPush() + rawPush());
  await expect.poll(() => atAgent).toHaveLength(1);
  const stopped = rig.stop();
  await expect.poll(() => rig.send('GET', '/nowhere').catch(codeOf)).toBe('ECONNREFUSED');
  atAgent[0]!.end('done');
  expect(await received).toMatch(/^HTTP\/1.1 200.*\r\nConnection: close\r\n.*done$/s);
  await stopped;
  expect(atAgent).toHaveLength(1);
});

test('puts one close listener on the response to a forwarded request', async () => {
  const rig = await Rig.start();
  const responses: ServerResponse[] = [];
  const collect = ({ response }: any) => responses.push(response);
  subscribe('http.server.request.start', collect);
  onTestFinished(() => void unsubscribe('http.server.request.start', collect));
  rig.agent.respond = (_request, response) => response.end(String(responses[0]!.listenerCount('close')));
  expect((await rig.push(planner)).text).toBe('1');
});
