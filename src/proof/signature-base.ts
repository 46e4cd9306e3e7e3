import { type Parameters, serializeParameters } from 'structured-headers';
import { headerValue } from '../core/headers.js';
import { quoted } from '../core/text.js';
import type { CoveredComponents } from './covered-components.js';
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

function componentLine(request: SignedParts, name: string): string {
  const value = name.startsWith('@') ? DERIVED.get(name)?.(request) : headerValue(request.headers, name);
  if (value === undefined) throw malformed(`The signature covers ${quoted(name)}, which this request does not have.`);
  // A derived component's or a header's name has nothing in it to escape.
  return `"${name}": ${value}\n`;
}

/** As the library writes them, at a fraction of the cost where the values are plain strings and integers, as they nearly always are. */
function parametersText(parameters: Parameters): string {
  let text = '';
  for (const [key, value] of parameters) {
    if (typeof value === 'string' && NEEDS_NO_ESCAPE.test(value)) text += `;${key}="${value}"`;
    else if (typeof value === 'number' && Number.isInteger(value)) text += `;${key}=${value}`;
    else return serializeParameters(parameters);
  }
  return text;
}

/** The bytes that an RFC 9421 signature signs (section 2.5). Signer and verifier both build them here. */
export function signatureBase(request: SignedParts, covered: CoveredComponents, parameters: Parameters): Buffer {
  let base = '';
  for (const name of covered.names) base += componentLine(request, name);
  // Node reads header bytes as Latin-1, so this gives back the bytes that were sent.
  return Buffer.from(`${base}"@signature-params": ${covered.text}${parametersText(parameters)}`, 'latin1');
}
