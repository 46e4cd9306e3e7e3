import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { raw } from '../support/http.js';
import { Rig } from '../support/rig.js';

/** Opens every path except `/secret`, so that a misrouted request reaches the agent and fails the test. */
export function openExceptSecret(config) {
  config.policy.intents = { docs: { required_posture: '#00000' }, secret: {} };
  config.policy.routes = [
    { path: '/secret/**', action: 'secret' },
    { path: '/live/**', action: 'docs', stream: true },
    { path: '/**', action: 'docs' },
  ];
  config.limits.drain_timeout = 0.2;
}

export const head = (line: string, ...fields: string[]) =>
  `${[`${line} HTTP/1.1`, 'Host: gateway', ...fields].join('\r\n')}\r\n\r\n`;

export const statusesIn = (responses: string) => responses.match(/(?<=HTTP\/1\.1 )\d{3}/g)?.map(Number) ?? [];

/** Checks that these bytes get one rejection with this code, and that the agent gets nothing. */
export async function expectBytesRefused(rig: Rig, bytes: string, code = 'bad_request') {
  const responses = await raw(rig.url, Buffer.from(bytes, 'latin1'));
  expect
    .soft(responses.match(/(?<="decision":"reject","code":")\w+/g), JSON.stringify(bytes.slice(0, 200)))
    .toEqual([code]);
  expect.soft(rig.agent.received.splice(0)).toEqual([]);
}

/** Starts a gateway whose agent is a raw TCP server, which records the bytes of each connection. */
export async function startWithRawAgent(onData: (socket, soFar: string) => unknown) {
  const connections: { bytes: string; closed: boolean }[] = [];
  const server = createServer((socket) => {
    const connection = { bytes: '', closed: false };
    connections.push(connection);
    socket.on('error', () => undefined).on('close', () => (connection.closed = true));
    socket.on('data', (chunk) => onData(socket, (connection.bytes += chunk.toString('latin1'))));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const rig = await Rig.start((config) => {
    openExceptSecret(config);
    config.upstream = `http://127.0.0.1:${(server.address() as any).port}`;
  });
  return { rig, connections };
}
