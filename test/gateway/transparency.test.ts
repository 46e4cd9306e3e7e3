import { once } from 'node:events';
import { request } from 'node:http';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { signAs } from '../protocols/support.js';
import { planner, stranger, worker } from '../support/actors.js';
import { raw } from '../support/http.js';
import { Rig } from '../support/rig.js';

const head = (status, ...fields) => [`HTTP/1.1 ${status}`, ...fields, '', ''].join('\r\n');
const OK = `${head('200 OK', 'Content-Length: 2')}ok`;
const CONTINUE = head('100 Continue');
const HINTS = head(
  '103 Early Hints',
  'Link: <https://cdn.example/a.css>; rel=preload, <https://cdn.example/b.js>; rel=preload',
);
const CHUNKED = 'Transfer-Encoding: chunked';
const ZIPPED = gzipSync('ok').toString('latin1');
const CLOSE = null;

/** What the agent writes, piece by piece; the status and body that this stands for; and the request's method. */
const EXCHANGES: Record<string, [pieces: (string | null)[], status: number, body: string, method?: string]> = {
  'a plain response': [[OK], 200, 'ok'],
  'an unrequested 100': [[CONTINUE, OK], 200, 'ok'],
  'a 100 in one packet with the response': [[CONTINUE + OK], 200, 'ok'],
  'a 100 that arrives byte by byte': [[...CONTINUE.split(''), OK], 200, 'ok'],
  'a 100 with headers and no reason': [[head('100 ', 'Server: a') + OK], 200, 'ok'],
  'several interim responses': [[HINTS + CONTINUE + head('102 Processing') + CONTINUE + OK], 200, 'ok'],
  'an unknown interim status': [[head('150 Soon', 'X-Step: 1'), OK], 200, 'ok'],
  'a 100 before an error': [[CONTINUE, head('422 No', 'Content-Length: 0')], 422, ''],
  'a body that looks like a 100': [[head('200 OK', `Content-Length: ${CONTINUE.length}`), CONTINUE], 200, CONTINUE],
  'a 204': [[head('204 No Content')], 204, ''],
  'a 204 with a length of 0': [[head('204 No Content', 'Content-Length: 0')], 204, ''],
  'a 205': [[head('205 Reset Content', 'Content-Length: 0')], 205, ''],
  'a 304 that states a length': [[head('304 Not Modified', 'ETag: "a"', 'Content-Length: 90')], 304, '', 'GET'],
  'a 304 that states a coding': [[head('304 Not Modified', CHUNKED, 'Content-Encoding: gzip')], 304, '', 'GET'],
  'a HEAD with a length': [[head('200 OK', 'Content-Length: 90')], 200, '', 'HEAD'],
  'a HEAD in chunks, after a 100': [[CONTINUE, head('200 OK', CHUNKED)], 200, '', 'HEAD'],
  trailers: [[head('200 OK', CHUNKED, 'Trailer: X-Sum'), '2\r\nok\r\n', '0\r\nX-Sum: 7\r\n\r\n'], 200, 'ok'],
  'unannounced trailers and no body': [[`${head('200 OK', CHUNKED)}0\r\nX-A: 1\r\nX-A: 2\r\n\r\n`], 200, ''],
  'chunk extensions': [[`${head('200 OK', CHUNKED)}1;a=b\r\no\r\n1\r\nk\r\n0\r\n\r\n`], 200, 'ok'],
  'framing by close': [[head('200 OK'), 'o', 'k', CLOSE], 200, 'ok'],
  'framing by close, after a 100': [[`${CONTINUE}${head('200 OK', 'Connection: close')}ok`, CLOSE], 200, 'ok'],
  'framing by close, with no body': [[head('200 OK'), CLOSE], 200, ''],
  'framing by close, in HTTP/1.0': [[`HTTP/1.0 200 OK\r\n\r\n${'a'.repeat(60_000)}`, CLOSE], 200, 'a'.repeat(60_000)],
  'an offer to upgrade': [
    [`${head('200 OK', 'Connection: Upgrade', 'Upgrade: h2c', 'Content-Length: 2')}ok`],
    200,
    'ok',
  ],
  'repeated headers': [[head('200 OK', 'Set-Cookie: a', 'Set-Cookie: b', 'Server: a', 'Server: b'), CLOSE], 200, ''],
  'an unknown status': [[head('299 ', 'Content-Length: 0')], 299, ''],
  compression: [[head('200 OK', 'Content-Encoding: gzip'), ZIPPED, CLOSE], 200, 'ok'],
};

const TRUNCATED = {
  'a short body': [`${head('200 OK', 'Content-Length: 9')}ok`, CLOSE],
  'a missing last chunk': [`${head('200 OK', CHUNKED)}2\r\nok\r\n`, CLOSE],
};

/** A gateway in front of an agent that responds to each request with the bytes last given to `script`. */
async function start() {
  const agent = { url: '', requests: 0, pieces: [] as (string | null)[] };
  const respond = async (socket: Socket) => {
    agent.requests += 1;
    for (const piece of agent.pieces) {
      await sleep(2);
      if (piece === CLOSE) socket.end();
      else socket.write(piece, 'latin1');
    }
  };
  const server = createServer({ noDelay: true }, (socket) => {
    socket.on('data', (chunk) => chunk.includes(' HTTP/1.1\r\n') && void respond(socket)).on('error', () => undefined);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  agent.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const rig = await Rig.start((config, rig) => {
    config.upstream = agent.url;
    config.policy.intents.use = {};
    config.policy.routes = [
      { path: '/buffered', action: 'use' },
      { path: '/streamed', action: 'use', stream: true },
    ];
    signAs(worker, config, rig, { planner: agent.url });
  });
  return { rig, agent, script: (pieces) => (agent.pieces = pieces) };
}

const OF_ONE_HOP = /^(?:cortex-.*|connection|keep-alive|transfer-encoding|upgrade|date)$/;
const endToEnd = (fields) => Object.fromEntries(Object.entries(fields).filter(([name]) => !OF_ONE_HOP.test(name)));

/** All that a client can learn from an exchange, but for a 100, which answers an `Expect` of one hop. */
async function observe(url, method = 'POST') {
  const outgoing = request(url, { method, headers: planner.jis(), agent: false }).end(method === 'POST' ? 'a' : '');
  const interim: unknown[] = [];
  outgoing.on(
    'information',
    ({ statusCode, headers }) => statusCode > 100 && interim.push([statusCode, { ...headers }]),
  );
  const [response] = await once(outgoing, 'response');
  let body = '';
  response.on('data', (chunk) => (body += chunk.toString('latin1'))).on('error', () => undefined);
  await new Promise((resolve) => response.once('close', resolve));
  const { statusCode: status, complete, headersDistinct, trailersDistinct } = response;
  return { interim, status, headers: endToEnd(headersDistinct), body, trailers: { ...trailersDistinct }, complete };
}

const PATHS = {
  'a buffered route': (rig: Rig) => `${rig.url}/buffered`,
  'a streamed route': (rig: Rig) => `${rig.url}/streamed`,
  'the outbound listener': (rig: Rig) => `${rig.gateway!.outboundUrl}/peers/planner/x`,
};

test.each(Object.entries(PATHS))('a caller sees the same through %s as directly', async (_path, urlOf) => {
  const { rig, agent, script } = await start();
  for (const [name, [pieces, status, , method]] of Object.entries(EXCHANGES)) {
    script(pieces);
    const direct = await observe(agent.url, method);
    expect(direct, name).toMatchObject({ status, complete: true });
    expect(await observe(urlOf(rig), method), name).toEqual(direct);
  }
  expect(agent.requests).toBe(2 * Object.keys(EXCHANGES).length);
  for (const [name, pieces] of Object.entries(TRUNCATED)) {
    script(pieces);
    expect(await observe(urlOf(rig)), name).toMatchObject({ status: 200, complete: false });
  }
  script([head('101 Switching Protocols', 'Connection: Upgrade', 'Upgrade: other'), CLOSE]);
  expect((await observe(urlOf(rig))).status).toBe(502);
});

test('a hold is delivered once, and its response stored, however that is framed', async () => {
  const { rig, agent, script } = await start();
  const exchanges = Object.entries(EXCHANGES).filter(([, [, , , method]]) => method !== 'HEAD');
  for (const [name, [pieces, status, body]] of exchanges) {
    script(pieces);
    const { id } = (await rig.push(stranger)).json;
    await rig.admin('POST', `/holds/${id}/approve`);
    const stored = async () => (await rig.bound(stranger, 'GET', `/api/cortex/holds/${id}`)).json.response;
    await expect.poll(stored, { message: name }).toEqual({ status, body });
  }
  expect(agent.requests).toBe(exchanges.length);
});

test.each(['/buffered', '/streamed'])('%s drops what a caller must not get', async (path) => {
  const { rig, script } = await start();
  const forged = 'Cortex-Decision: forged';
  script([
    head('103 Early Hints', forged),
    `${head('200 OK', CHUNKED, 'Trailer: X')}2\r\nok\r\n0\r\n${forged}\r\n\r\n`,
  ]);
  expect(await observe(rig.url + path)).toMatchObject({ interim: [[103, {}]], body: 'ok' });
  expect(JSON.stringify(await observe(rig.url + path))).not.toContain('forged');

  const proof = Object.entries(planner.jis()).map(([name, value]) => `${name}: ${value}\r\n`);
  const old = await raw(rig.url, `GET ${path} HTTP/1.0\r\n${proof.join('')}\r\n`);
  expect(old).toMatch(/^HTTP\/1.1 200 [^]*\r\n\r\nok$/);
});
