import { type Dictionary, type InnerList, type Item, parseDictionary } from 'structured-headers';
import { malformed } from './scheme.js';

/** `name` is the header's, for the refusal. */
export function dictionaryIn(name: string, value: string): Dictionary {
  try {
    return parseDictionary(value);
  } catch {
    throw malformed(`The ${name} header is not a structured dictionary (RFC 8941).`);
  }
}

export function bytesOf(member: Item | InnerList | undefined): Buffer | undefined {
  return member?.[0] instanceof ArrayBuffer ? Buffer.from(member[0]) : undefined;
}
