import type { Name } from '../core/names.js';
import type { RefusalCode } from '../core/refusal.js';
import { fastestEd25519 } from '../proof/ed25519.js';
import type { KeyPair } from '../proof/key-file.js';
import { FRESH_SECONDS } from '../proof/prove.js';
import { signRequest } from '../proof/sign-request.js';

export interface PreparedRequest {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: Buffer;
}

/** What every answer must be. What is left out is not checked: a peer that is not a gateway gives only a status. */
export interface Expected {
  status: number;
  decision?: 'admit' | 'hold' | 'reject';
  code?: RefusalCode;
}

/** Requests that are signed beforehand, so that signing is no part of what is measured. Each can be sent once. */
export interface Workload {
  requests: readonly PreparedRequest[];
  /** When the oldest proof goes stale, in milliseconds since the epoch. */
  freshUntil: number;
}

export interface Pushes {
  /** They take turns. */
  senders: readonly KeyPair[];
  recipient: Name;
  /** Of each body; more where the names alone need more. */
  bodyBytes: number;
}

const PUSH = { method: 'POST', path: '/api/ipoll/push' };

function pushBody(sender: Name, recipient: Name, bytes: number): Buffer {
  const json = (content: string): string =>
    JSON.stringify({ from_agent: sender, to_agent: recipient, poll_type: 'PUSH', content });
  return Buffer.from(json('x'.repeat(Math.max(0, bytes - json('').length))));
}

/** `count` I-Poll PUSHes, each with a bound RFC 9421 signature of its own. */
export function signPushes({ senders, recipient, bodyBytes }: Pushes, count: number): Workload {
  // A proof's date is rounded down to a whole second.
  const freshUntil = Date.now() + (FRESH_SECONDS - 1) * 1000;
  const makers = senders.slice(0, count).map(({ name, seed }) => {
    const sign = fastestEd25519().signer(seed);
    const body = pushBody(name, recipient, bodyBytes);
    return (): PreparedRequest => {
      const proof = signRequest(name, sign, { method: PUSH.method, target: PUSH.path, body, tag: recipient });
      return { ...PUSH, body, headers: { 'content-type': 'application/json', ...proof } };
    };
  });
  const requests = Array.from({ length: count }, (_, index) => makers[index % makers.length]?.() ?? []).flat();
  return { requests, freshUntil };
}
