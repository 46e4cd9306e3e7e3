import { parseJson } from '../core/text.js';
import { isPlainObject } from '../protocols/json-body.js';
import type { UrlMap } from './public-url.js';
import { type ResponseFilter, rewriteBody } from './response-filters.js';

const MAX_CARD_BYTES = 1024 * 1024;
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
const WHOLE_URL = /^(?:http|ws)s?:\/\/\S+$/i;

/** Over JSON-RPC, the extended card is the response's `result`. */
function isSigned(value: unknown): boolean {
  const card = isPlainObject(value) ? (value.result ?? value) : undefined;
  return isPlainObject(card) && Array.isArray(card.signatures) && card.signatures.length > 0;
}

/**
 * Changes the URLs in an A2A agent card. Versions and extensions keep them in many fields, so every string that is a
 * URL is mapped, and all other bytes stay. A change would break a card's signature, so `onSigned` is called instead.
 */
export function rewriteCard(map: UrlMap, onSigned?: () => void): ResponseFilter {
  return rewriteBody(MAX_CARD_BYTES, (text) => {
    const value = parseJson(text);
    if (value === undefined) return undefined;
    const changed = text.replace(JSON_STRING, (literal) => {
      const written = JSON.parse(literal) as string;
      const url = WHOLE_URL.test(written) ? map(written) : undefined;
      return url === undefined || url === written ? literal : JSON.stringify(url);
    });
    if (changed === text) return undefined;
    if (!isSigned(value)) return changed;
    onSigned?.();
    return undefined;
  });
}
