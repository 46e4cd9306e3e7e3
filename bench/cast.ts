// The actors of a run, what they send, and the gateway's config that lists them.
import { hash, randomUUID } from 'node:crypto';
import sodium from 'sodium-native';
import { stringify } from 'yaml';
import { requireName } from '../src/core/names.js';
import { PUSH_PATH, type Sender, type Traffic } from '../src/tools/load/workload.js';

export const USUAL = { actors: 10, routes: 10 };
const AGENT = requireName('worker.aint');
const SECRET = randomUUID();
/** A prime: stepping by it reaches every actor or route, and spreads even a short run over the whole list. */
const STRIDE = 7919;

const named = (name: string): Sender => ({ name: requireName(name), seed: hash('sha256', SECRET + name, 'buffer') });
export const caller = (index: number): Sender => named(`caller-${index}.aint`);
/** Listed, but without a relation. */
export const STRANGER = named('stranger.aint');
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

export const PUSHES: Traffic = {
  sender: fromActors(USUAL.actors),
  path: () => PUSH_PATH,
  recipient: AGENT,
  gateway: AGENT,
  scheme: 'rfc9421',
  bodyBytes: 1024,
};

export interface Setup {
  actors?: number;
  routes?: number;
  strangers?: Sender[];
  /** Whatever is left out has its default: receipts, replay memory, metrics and logs are on. */
  settings?: object;
}

export const actorYaml = (sender: Sender, related = true): string =>
  `  ${sender.name}:\n    public_key: ed25519:${publicKeyOf(sender)}\n` +
  (related ? `    relation:\n      intents:\n        - '*'\n` : '');

/** Block YAML. It ends with the actors, so that another can be appended. */
export function configYaml(upstream: string, setup: Setup): string {
  const { actors = USUAL.actors, strangers = [], settings } = setup;
  const routes = Array.from({ length: setup.routes ?? USUAL.routes }, (_, index) => ({
    method: 'POST',
    path: `/tools/tool-${index}/runs/{id}`,
    action: `tool_${index}`,
  }));
  const intents = Object.fromEntries(routes.map(({ action }) => [action, { required_posture: '#24358' }]));
  const policy = { waive_timing: true, intents, routes };
  return [
    stringify({ name: AGENT, upstream, listen: '127.0.0.1:0', admin: '127.0.0.1:0', ...settings, policy }),
    'actors:\n',
    ...strangers.map((stranger) => actorYaml(stranger, false)),
    Array.from({ length: actors }, (_, index) => actorYaml(caller(index))).join(''),
  ].join('');
}
