import { expect } from 'vitest';
import { operator, planner } from '../support/actors.js';
import { localConfig } from '../kubernetes/pods.js';
import { messageFrom, PUSH } from '../support/rig.js';
import { sh } from './guest.js';

/** The packed package, as `npm install --global` leaves it. */
export const PACKAGE = '/usr/local/lib/node_modules/cortexgate';
export const PAYMENTS_KEY = 'a-key-for-the-test-service';
export const PROXY_PASSWORD = 'a-password-for-the-test-proxy';

export const quote = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;
export const writeFile = (path, text) => sh(`install -D -m 644 /dev/stdin ${path}`, text);
export const eventually = (read) => expect.poll(read, { timeout: 600_000, interval: 5000 });

export const gatewayConfig = (more = {}) =>
  localConfig({ operators: { [operator.name]: { public_key: operator.publicKey } }, ...more });

/** A request from the guest itself. A failed connection has the status 0. */
export async function curl(url, headers = {}, body?: object) {
  const flags = Object.entries(headers).map(([name, value]) => `-H ${quote(`${name}: ${value}`)}`);
  if (body) flags.push(`--json ${quote(JSON.stringify(body))}`);
  const output = await sh(`curl -s -m 120 -w '\\n%{http_code}' ${flags.join(' ')} ${quote(url)} || true`);
  const text = output.slice(0, output.lastIndexOf('\n'));
  return { ...(text.startsWith('{') ? JSON.parse(text) : { text }), status: Number(output.slice(-3)) };
}

export const push = (origin, actor = planner, headers: object = actor.jis()) =>
  curl(origin + PUSH, headers, JSON.parse(messageFrom(actor)));

/** The command, for a container of the agent's image, that makes these calls and prints their results. */
export const calling = (...calls) => `node /programs/call.js ${quote(JSON.stringify(calls))}`;

/** A certificate that is its own authority, for the HTTPS service of a scenario. */
export async function certificateFor(host) {
  const request = `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=service`;
  const pems = await sh(`${request} -addext subjectAltName=DNS:${host} -keyout - -out -`);
  const at = pems.indexOf('-----BEGIN CERTIFICATE');
  return { KEY: pems.slice(0, at), CERT: pems.slice(at) };
}

export const paymentsService = (host) => ({
  url: `https://${host}:8000`,
  headers: { Authorization: 'Bearer ${PAYMENTS_KEY}' },
  routes: [{ path: '/**', action: 'allow' }],
});
