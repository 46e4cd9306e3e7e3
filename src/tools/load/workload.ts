import { hash, randomUUID } from 'node:crypto';
import type { Name } from '../../core/names.js';
import { unixSeconds } from '../../core/quantities.js';
import type { RefusalCode } from '../../core/refusal.js';
import { fastestEd25519 } from '../../proof/ed25519.js';
import type { KeyPair } from '../../proof/key-file.js';
import { FRESH_SECONDS } from '../../proof/prove.js';
import type { SchemeName } from '../../proof/scheme.js';
import { signRequest } from '../../proof/sign-request.js';

export const PUSH_PATH = '/api/ipoll/push';
const MOST_SIGNERS_KEPT = 100;

export interface PreparedRequest {
  method: string;
  path: string;
  headers: Record<string, string>;
  body: Buffer;
}

/** What every answer must be. A peer that is not a gateway gives only a status. */
export interface Expected {
  /** Any 2xx, if it is left out. */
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

export type Sender = Pick<KeyPair, 'name' | 'seed'>;

/** POSTs whose body is an I-Poll PUSH. */
export interface Traffic {
  sender(index: number): Sender;
  path(index: number): string;
  recipient: Name;
  /** To which RFC 9421 signatures are bound. */
  gateway: Name;
  scheme: SchemeName;
  /** Of each body; more where the names alone need more. */
  bodyBytes: number;
}

interface Author {
  name: Name;
  sign: (message: Buffer) => Buffer;
  body: Buffer;
}

const PROOFS: Record<SchemeName, (author: Author, target: string, tag: Name) => Record<string, string>> = {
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

function authorOf({ name, seed }: Sender, { recipient, bodyBytes }: Traffic): Author {
  const json = (content: string): string =>
    JSON.stringify({ from_agent: name, to_agent: recipient, poll_type: 'PUSH', content });
  const content = ''.padEnd(bodyBytes - json('').length, 'cortexgate bench ');
  return { name, sign: fastestEd25519().signer(seed), body: Buffer.from(json(content)) };
}

/** Requests without end, each with a signature of its own that is made when the request is taken. */
export function* signedRequests(traffic: Traffic): Generator<PreparedRequest, never> {
  const authors = new Map<Name, Author>();
  for (let index = 0; ; index++) {
    const [sender, path] = [traffic.sender(index), traffic.path(index)];
    const author = authors.get(sender.name) ?? authorOf(sender, traffic);
    if (authors.size < MOST_SIGNERS_KEPT) authors.set(sender.name, author);
    const proof = PROOFS[traffic.scheme](author, path, traffic.gateway);
    yield { method: 'POST', path, body: author.body, headers: { 'content-type': 'application/json', ...proof } };
  }
}

/** Takes the next `count` now, so that signing is no part of what is measured. */
export function signBeforehand(source: Iterator<PreparedRequest, never>, count: number): Workload {
  // A proof's date is rounded down to a whole second.
  const freshUntil = Date.now() + (FRESH_SECONDS - 1) * 1000;
  return { requests: Array.from({ length: count }, () => source.next().value), freshUntil };
}
