import type { IncomingHttpHeaders } from 'node:http';
import { connectionOptions, type HeaderFields, headerValue, HOP_BY_HOP } from '../../core/headers.js';
import { orRefusal } from '../../core/refusal.js';
import { mapHeaderUrls, type ResponseHeaders } from '../../upstream/response-headers.js';
import { PROOF_HEADERS } from '../../proof/prove.js';
import { isPlainObject } from '../../protocols/json-body.js';

/** `accept-encoding` is dropped so that the gateway can read an inbox or an agent card in the response. */
const NOT_SENT = ['host', 'content-length', 'expect', 'content-digest', 'accept-encoding', 'sec-fetch-mode'];
const NEVER_SENT = new Set([...HOP_BY_HOP, ...PROOF_HEADERS, ...NOT_SENT]);

/** One destination under its two addresses: its own, and the one by which the agent reaches it. */
export interface Mapping {
  remote: string;
  local: string;
}

/** The agent's headers without any proof or claim of its own, as alternating names and values. */
export function peerHeaders(headers: HeaderFields): string[] {
  const thisHopOnly = connectionOptions(headerValue(headers, 'connection'));
  return [...headers].flatMap(([name, values]) => {
    const read = name.replace(/[^a-z0-9-]/g, '-');
    const dropped = NEVER_SENT.has(read) || /^(?:cortex|x-forwarded)-/.test(read) || thisHopOnly.has(name);
    return dropped ? [] : values.flatMap((value) => [name, value]);
  });
}

/** Returns undefined for a URL that is not under the destination's URL. */
function localUrl({ remote, local }: Mapping, url: string, relativeTo?: string): string | undefined {
  const href = URL.parse(url, relativeTo)?.href;
  const rest = href?.startsWith(remote) ? href.slice(remote.length) : undefined;
  return rest !== undefined && /^(?:$|[/?#])/.test(rest) ? local + rest : undefined;
}

/** A `Location` that leaves the peer is dropped: a client would follow it, perhaps back into this listener as a call to another. */
export function callerHeaders(fromPeer: IncomingHttpHeaders, mapping: Mapping, requested: string): ResponseHeaders {
  const thisHopOnly = connectionOptions(fromPeer.connection?.toString());
  const { location, 'content-length': length, ...others } = fromPeer;
  const headers: ResponseHeaders = {};
  for (const [name, value] of Object.entries(others))
    if (value !== undefined && !HOP_BY_HOP.has(name) && !thisHopOnly.has(name)) headers[name] = value;
  mapHeaderUrls(headers, (url) => localUrl(mapping, url, requested));
  const local = typeof location === 'string' ? localUrl(mapping, location, requested) : undefined;
  if (local) headers.location = local;
  if (length !== undefined) headers['content-length'] = length;
  return headers;
}

/** An A2A client calls the URLs in the agent card, so these must lead through the listener. A signed card cannot be changed. */
export function localCard(bytes: Buffer, mapping: Mapping): Buffer {
  const card = orRefusal((): unknown => JSON.parse(bytes.toString()));
  if (card instanceof Error || !isPlainObject(card)) return bytes;
  if (Array.isArray(card.signatures) && card.signatures.length > 0) return bytes;
  const places = [card, card.supportedInterfaces, card.supported_interfaces, card.additionalInterfaces].flat();
  for (const place of places.filter(isPlainObject))
    if (typeof place.url === 'string') place.url = localUrl(mapping, place.url) ?? place.url;
  return Buffer.from(JSON.stringify(card));
}
