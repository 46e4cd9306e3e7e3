// Single signed calls, for the measurements that need a response's content or the admin port.
import { type Dispatcher, request } from 'undici';
import { fastestEd25519 } from '../src/proof/ed25519.js';
import { signRequest } from '../src/proof/sign-request.js';
import { PUSH_PATH, type Sender } from '../src/tools/load/workload.js';
import { AGENT, OPERATOR, publicKeyOf } from './actors.js';
import type { Gateway } from './gateway.js';

export const WITH_OPERATOR = { operators: { [OPERATOR.name]: { public_key: publicKeyOf(OPERATOR) } } };

/** Throws unless the status is 2xx. The caller must read the body. */
export async function open(
  origin: string,
  { name, seed }: Sender,
  method: string,
  target: string,
  json?: object,
): Promise<Dispatcher.ResponseData> {
  const body = json && Buffer.from(JSON.stringify(json));
  const proof = signRequest(name, fastestEd25519().signer(seed), { method, target, body, tag: AGENT });
  const headers = { ...proof, 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const response = await request(origin + target, { method, headers, body, bodyTimeout: 0 });
  if (response.statusCode < 300) return response;
  throw new Error(`${method} ${target} got ${response.statusCode}: ${await response.body.text()}`);
}

export async function call<Body>(...given: Parameters<typeof open>): Promise<Body> {
  return (await (await open(...given)).body.json()) as Body;
}

export function admin<Body>({ adminUrl }: Gateway, method: string, path: string, json?: object): Promise<Body> {
  return call(adminUrl, OPERATOR, method, `/admin${path}`, json);
}

/** Throws unless the gateway decides so. Returns the id of the hold, if it is one. */
export async function push({ url }: Gateway, sender: Sender, decision: 'admit' | 'hold'): Promise<string> {
  const message = { from_agent: sender.name, to_agent: AGENT, content: 'x'.repeat(950) };
  const { headers, body } = await open(url, sender, 'POST', PUSH_PATH, message);
  const { id = '' } = (await body.json()) as { id?: string };
  if (headers['cortex-decision'] !== decision) throw new Error(`a message of ${sender.name} got no ${decision}`);
  return id;
}

/** Runs `act` this many times, `atOnce` at a time. */
export async function repeat(times: number, atOnce: number, act: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const loop = async (): Promise<void> => {
    while (next < times) await act(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, loop));
}
