import { type Dictionary, parseDictionary, serializeDictionary } from 'structured-headers';
import { type HeaderFields, headerValue } from '../core/headers.js';
import type { Name } from '../core/names.js';
import { SCHEMES } from './registry.js';
import { isTaggedFor, rfc9421 } from './schemes/rfc9421.js';

function membersOf(headers: HeaderFields, name: string): Dictionary {
  try {
    return parseDictionary(headerValue(headers, name) ?? '');
  } catch {
    return new Map();
  }
}

function ownLabels(headers: HeaderFields, gateway: Name): string[] {
  const inputs = [...membersOf(headers, 'signature-input')];
  return inputs.flatMap(([label, [, parameters]]) => (isTaggedFor(gateway, parameters) ? label : []));
}

/**
 * The proof headers that are no part of a proof for this gateway: RFC 9421 signatures of which none has the gateway's
 * tag, and a header such as `X-Signature` without the rest of its scheme.
 */
function otherHeaderNames(headers: HeaderFields, gateway: Name): string[] {
  return SCHEMES.flatMap((scheme) => {
    const isOwn =
      scheme === rfc9421 ? ownLabels(headers, gateway).length > 0 : scheme.headers.every((name) => headers.has(name));
    return isOwn ? [] : scheme.headers;
  });
}

/** The headers that the gateway verifies, on a route that leaves other signatures to the agent. */
export function withoutOtherSignatures(headers: HeaderFields, gateway: Name): HeaderFields {
  const others = otherHeaderNames(headers, gateway);
  return new Map([...headers].filter(([name]) => !others.includes(name)));
}

/** The proof headers that the agent gets on such a route. The gateway's own RFC 9421 signature is taken out of them. */
export function otherSignatures(headers: HeaderFields, gateway: Name): HeaderFields {
  const others = new Map(otherHeaderNames(headers, gateway).map((name) => [name, headers.get(name) ?? []]));
  const own = ownLabels(headers, gateway);
  for (const name of own.length > 0 ? rfc9421.headers : []) {
    const members = [...membersOf(headers, name)].filter(([label]) => !own.includes(label));
    if (members.length > 0) others.set(name, [serializeDictionary(new Map(members))]);
  }
  return others;
}
