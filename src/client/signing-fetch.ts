import { Agent, fetch as undiciFetch, type RequestInit as UndiciInit } from 'undici';
import { requireName } from '../core/names.js';
import { connector } from '../network/connector.js';
import { portableEd25519 } from '../proof/ed25519.js';
import { identityHeaders } from '../proof/identity-document.js';
import { signRequest } from '../proof/sign-request.js';
import type { KeyPair } from './key-pairs.js';

export interface SigningOptions {
  key: KeyPair;
  /** The `name` in the gateway's config. Signatures are bound to it, so no other gateway accepts them. */
  gateway: string;
  /** PEM certificates to trust, in place of the system's. */
  ca?: string | string[];
  /** Supplies the nonce for each signature, instead of a random one. */
  nonce?: () => Promise<string>;
}

export type Send = (url: string, init?: RequestInit) => Promise<Response>;

export function unsignedFetch({ ca }: Pick<SigningOptions, 'ca'>): Send {
  const dispatcher = new Agent({ connect: connector({ ca }) });
  return async (url, init) => {
    const response: unknown = await undiciFetch(url, { ...(init as UndiciInit), dispatcher, redirect: 'manual' });
    return response as Response;
  };
}

/**
 * A `fetch` that gives each request a fresh, bound RFC 9421 signature. The body is buffered, since its digest is
 * signed. Redirects are returned and never followed, because their target would receive a proof that is still valid.
 */
export function signingFetch({ key, gateway, ca, nonce }: SigningOptions): typeof fetch {
  const tag = requireName(gateway);
  const sign = portableEd25519.signer(Buffer.from(key.seed));
  const send = unsignedFetch({ ca });
  return async (input, init) => {
    const request = new Request(input, init);
    const { method } = request;
    const url = new URL(request.url);
    const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
    const target = url.pathname + url.search;
    const proof = signRequest(key.name, sign, { method, target, body, tag, nonce: await nonce?.() });
    const headers = { ...Object.fromEntries(request.headers), ...proof, ...identityHeaders(key.identity) };
    // A Request's own signal stops following the caller's once the Request is garbage-collected.
    const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined);
    return send(url.href, { method, headers, body, signal });
  };
}
