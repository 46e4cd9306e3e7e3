import { type InnerList, type Item, serializeInnerList } from 'structured-headers';
import { headerValue } from '../core/headers.js';
import { quoted } from '../core/text.js';
import { malformed, type SignedRequest } from './scheme.js';

export type SignedParts = Pick<SignedRequest, 'method' | 'target' | 'origin' | 'headers'>;

export function splitTarget(target: string): { path: string; query: string } {
  const mark = target.indexOf('?');
  return mark < 0 ? { path: target, query: '' } : { path: target.slice(0, mark), query: target.slice(mark + 1) };
}

const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;

const DERIVED = new Map<string, (request: SignedParts) => string | undefined>([
  ['@method', ({ method }) => method],
  ['@target-uri', ({ origin, target }) => origin + target],
  ['@authority', ({ origin }) => URL.parse(origin)?.host],
  ['@scheme', ({ origin }) => origin.slice(0, origin.indexOf(':'))],
  ['@request-target', ({ target }) => target],
  ['@path', ({ target }) => splitTarget(target).path],
  ['@query', ({ target }) => `?${splitTarget(target).query}`],
]);

function componentLine(request: SignedParts, [name, parameters]: Item): string {
  if (typeof name !== 'string' || parameters.size > 0) {
    throw malformed('Covered components must be plain quoted names; component parameters are not supported.');
  }
  const value = name.startsWith('@') ? DERIVED.get(name)?.(request) : headerValue(request.headers, name);
  if (value === undefined) throw malformed(`The signature covers ${quoted(name)}, which this request does not have.`);
  // A derived component's or a header's name has nothing in it to escape.
  return `"${name}": ${value}\n`;
}

/** As the library writes it, at a fraction of the cost where the values are plain strings and integers, as they nearly always are. */
function signatureParameters(input: InnerList, names: string): string {
  let text = `(${names})`;
  for (const [key, value] of input[1]) {
    if (typeof value === 'string' && NEEDS_NO_ESCAPE.test(value)) text += `;${key}="${value}"`;
    else if (typeof value === 'number' && Number.isInteger(value)) text += `;${key}=${value}`;
    else return serializeInnerList(input);
  }
  return text;
}

/** The bytes that an RFC 9421 signature signs (section 2.5). Signer and verifier both build them here. */
export function signatureBase(request: SignedParts, input: InnerList): Buffer {
  const covered = new Set<unknown>();
  let base = '';
  let names = '';
  for (const component of input[0]) {
    const name = component[0] as string;
    if (covered.has(name)) throw malformed('The signature covers a component twice.');
    covered.add(name);
    base += componentLine(request, component);
    names += names ? ` "${name}"` : `"${name}"`;
  }
  // Node reads header bytes as Latin-1, so this gives back the bytes that were sent.
  return Buffer.from(`${base}"@signature-params": ${signatureParameters(input, names)}`, 'latin1');
}
