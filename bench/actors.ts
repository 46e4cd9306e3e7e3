// The actors of a benchmark run, and the requests that they send.
import { hash, randomUUID } from 'node:crypto';
import sodium from 'sodium-native';
import { requireName } from '../src/core/names.js';
import { PUSH_PATH, type Sender, type Traffic } from '../src/tools/load/workload.js';

export const DEFAULT_SIZE = { actors: 10, routes: 10 };
export const AGENT = requireName('worker.aint');
const SECRET = randomUUID();
/** Stepping by a prime reaches every actor or route, and spreads even a short run over the whole list. */
const STRIDE = 7919;

const named = (name: string): Sender => ({ name: requireName(name), seed: hash('sha256', SECRET + name, 'buffer') });
export const caller = (index: number): Sender => named(`caller-${index}.aint`);
/** An actor that is in the config but has no relation, so its messages are held. */
export const STRANGER = named('stranger.aint');
export const stranger = (index: number): Sender => named(`stranger-${index}.aint`);
export const WORKER = named(AGENT);
export const OPERATOR = named('root.saint');
/** Uses a caller's name with the wrong key. */
export const FORGER: Sender = { name: caller(0).name, seed: named('forger.aint').seed };

export function publicKeyOf({ seed }: Sender): string {
  const key = Buffer.allocUnsafe(sodium.crypto_sign_PUBLICKEYBYTES);
  sodium.crypto_sign_seed_keypair(key, Buffer.allocUnsafe(sodium.crypto_sign_SECRETKEYBYTES), seed);
  return key.toString('base64');
}

export const fromActors = (actors: number) => (index: number) => caller((index * STRIDE) % actors);
/** The offset keeps an actor from always taking the same route. */
export const toRoutes = (routes: number) => (index: number) =>
  `/tools/tool-${(index * STRIDE + Math.floor(index / routes)) % routes}/runs/${index}`;

export const DEFAULT_TRAFFIC: Traffic = {
  sender: fromActors(DEFAULT_SIZE.actors),
  path: () => PUSH_PATH,
  recipient: AGENT,
  gateway: AGENT,
  scheme: 'rfc9421',
  bodyBytes: 1024,
};
