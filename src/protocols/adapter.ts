import { sha256Hex } from '../core/hash.js';
import type { Refusal } from '../core/refusal.js';
import { canonicalJson, type Omissions } from './canonical-json.js';
import type { RouteRequest } from './route.js';

export const PROTOCOLS = ['mcp', 'a2a'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** What the gateway has to tell a caller in place of the server's answer. */
export type Notice = {
  /** For a model or a person to read. */
  text: string;
  /** The gateway's usual body, for a program to read. */
  detail: object;
} & ({ refusal: Refusal; hold?: undefined } | { hold: string; refusal?: undefined });

export interface RenderedResponse {
  status: number;
  headers?: Record<string, string>;
  body: unknown;
}

/** The request that a notice answers. It may be malformed in any way. */
export type RawRequest = Pick<RouteRequest, 'method' | 'target' | 'headers' | 'body' | 'maxJsonDepth'>;

/** A protocol whose callers wait for their answer, and understand it only in that protocol's own form. */
export interface ProtocolAdapter {
  protocol: Protocol;
  render(asked: RawRequest, notice: Notice): RenderedResponse;
}

/** What makes two requests the same call. It is slow for a large body, so it is worked out only when asked for. */
export function callDigest(
  { method, target, headers, body }: RouteRequest,
  omissions: Omissions,
  decisiveHeaders: readonly string[] = [],
): () => string {
  let digest: string | undefined;
  const compute = (): string => {
    const head = JSON.stringify([method, target.raw, decisiveHeaders.map((name) => headers.get(name))]);
    return sha256Hex(head + (body.length > 0 ? canonicalJson(new TextDecoder().decode(body), omissions) : ''));
  };
  return () => (digest ??= compute());
}
