import { hash, randomUUID } from 'node:crypto';
import type { Name } from '../../core/names.js';
import { unixSeconds } from '../../core/quantities.js';
import type { RefusalCode } from '../../core/refusal.js';
import { fastestEd25519 } from '../../proof/ed25519.js';
import { identityHeaders } from '../../proof/identity-document.js';
import type { KeyPair } from '../../proof/key-file.js';
import { FRESH_SECONDS } from '../../proof/prove.js';
import type { SchemeName } from '../../proof/registry.js';
import { signRequest } from '../../proof/sign-request.js';

export const PUSH_PATH = '/api/ipoll/push';
const MAX_CACHED_SIGNERS = 100;

export interface PreparedRequest {
  method: string;
  path: string;
  headers: Record<string, string>;
  body: Buffer;
}

/** The response that every request must get. For a server that is not a gateway, give only the status. */
export interface Expected {
  /** Defaults to any 2xx. */
  status?: number;
  decision?: 'admit' | 'hold' | 'reject';
  code?: RefusalCode;
}

/** Signed requests. Each can be sent once. */
export interface Workload {
  requests: Iterable<PreparedRequest>;
  /** When the oldest proof goes stale, in milliseconds since the epoch. */
  freshUntil: number;
}

export type SignedScheme = Extract<SchemeName, 'rfc9421' | 'jis' | 'ainternet'>;

export interface Sender extends Pick<KeyPair, 'name' | 'seed' | 'identity'> {
  /** A bearer token, which is sent in place of a signature. */
  token?: string;
}

/** Describes a series of POST requests, each with an I-Poll PUSH as its body. */
export interface Traffic {
  sender(index: number): Sender;
  path(index: number): string;
  recipient: Name;
  /** The gateway name to which RFC 9421 signatures are bound. */
  gateway: Name;
  scheme: SignedScheme;
  /** The size of each body. A body is larger if its envelope alone exceeds this. */
  bodyBytes: number;
}

interface Signer {
  name: Name;
  sign: (message: Buffer) => Buffer;
  body: Buffer;
  /** The same in each of its requests. */
  headers: Record<string, string>;
}

const PROOFS: Record<SignedScheme, (signer: Signer, target: string, tag: Name) => Record<string, string>> = {
  rfc9421: ({ name, sign, body }, target, tag) => signRequest(name, sign, { method: 'POST', target, body, tag }),
  jis({ name, sign }) {
    const challenge = `${randomUUID()}:${unixSeconds()}`;
    const signature = sign(Buffer.from(challenge)).toString('base64');
    return { 'x-agent-id': name, 'x-challenge': challenge, 'x-signature': signature };
  },
  ainternet({ name, sign, body }) {
    const [nonce, timestamp] = [randomUUID(), String(unixSeconds())];
    const signature = sign(Buffer.from(name + nonce + timestamp + hash('sha256', body)));
    return {
      'x-ainternet-domain': name,
      'x-ainternet-nonce': nonce,
      'x-ainternet-timestamp': timestamp,
      'x-ainternet-signature': signature.toString('base64'),
    };
  },
};

function signerFor({ name, seed, identity }: Sender, { recipient, bodyBytes }: Traffic): Signer {
  const json = (content: string): string =>
    JSON.stringify({ from_agent: name, to_agent: recipient, poll_type: 'PUSH', content });
  const content = ''.padEnd(bodyBytes - json('').length, 'cortexgate bench ');
  const headers = { 'content-type': 'application/json', ...identityHeaders(identity) };
  return { name, sign: fastestEd25519().signer(seed), body: Buffer.from(json(content)), headers };
}

/** Yields requests endlessly. Each gets its own signature at the moment that it is taken. */
export function* signedRequests(traffic: Traffic): Generator<PreparedRequest, never> {
  const signers = new Map<Name, Signer>();
  for (let index = 0; ; index++) {
    const [sender, path] = [traffic.sender(index), traffic.path(index)];
    const signer = signers.get(sender.name) ?? signerFor(sender, traffic);
    if (signers.size < MAX_CACHED_SIGNERS) signers.set(sender.name, signer);
    const proof = sender.token
      ? { authorization: `Bearer ${sender.token}` }
      : PROOFS[traffic.scheme](signer, path, traffic.gateway);
    yield { method: 'POST', path, body: signer.body, headers: { ...signer.headers, ...proof } };
  }
}

/** Signs the next `count` requests now, so that signing is not part of the measurement. */
export function signBeforehand(source: Iterator<PreparedRequest, never>, count: number): Workload {
  // A proof's date is rounded down to a whole second.
  const freshUntil = Date.now() + (FRESH_SECONDS - 1) * 1000;
  return { requests: Array.from({ length: count }, () => source.next().value), freshUntil };
}
