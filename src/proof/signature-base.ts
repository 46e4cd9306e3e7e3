import { type Parameters, serializeParameters } from 'structured-headers';
import { headerValue } from '../core/headers.js';
import { quoted } from '../core/text.js';
import { malformed, type SignedRequest } from './scheme-interface.js';

type SignedParts = Pick<SignedRequest, 'method' | 'target' | 'origin' | 'headers'>;

/** One member of the Signature-Input header. */
export interface SignatureInput {
  /** The names of the covered components, in their order. That of a derived component or a header never needs escaping. */
  covered: readonly string[];
  parameters: Parameters;
}

function splitTarget(target: string): { path: string; query: string } {
  const mark = target.indexOf('?');
  return mark < 0 ? { path: target, query: '' } : { path: target.slice(0, mark), query: target.slice(mark + 1) };
}

const DERIVED_COMPONENTS = new Map<string, (request: SignedParts) => string | undefined>([
  ['@method', ({ method }) => method],
  ['@target-uri', ({ origin, target }) => origin + target],
  ['@authority', ({ origin }) => URL.parse(origin)?.host],
  ['@scheme', ({ origin }) => origin.slice(0, origin.indexOf(':'))],
  ['@request-target', ({ target }) => target],
  ['@path', ({ target }) => splitTarget(target).path],
  ['@query', ({ target }) => `?${splitTarget(target).query}`],
]);

/** The components that the gateway requires a signature to cover. The client library covers exactly these. */
export function requiredComponents(target: string, body: Uint8Array | undefined): string[] {
  const required = ['@method', '@path'];
  if (splitTarget(target).query !== '') required.push('@query');
  if (body?.length) required.push('content-digest');
  return required;
}

function componentLine(request: SignedParts, name: string): string {
  const value = name.startsWith('@') ? DERIVED_COMPONENTS.get(name)?.(request) : headerValue(request.headers, name);
  if (value === undefined) throw malformed(`The signature covers ${quoted(name)}, which this request does not have.`);
  return `"${name}": ${value}\n`;
}

export function serializeInput({ covered, parameters }: SignatureInput): string {
  return `(${covered.map((name) => `"${name}"`).join(' ')})${serializeParameters(parameters)}`;
}

/** The bytes that an RFC 9421 signature signs (section 2.5). Signer and verifier both build them here. */
export function signatureBase(request: SignedParts, input: SignatureInput): Buffer {
  const lines = input.covered.map((name) => componentLine(request, name)).join('');
  // Node decodes header bytes as Latin-1, so encoding as Latin-1 restores the bytes that were sent.
  return Buffer.from(`${lines}"@signature-params": ${serializeInput(input)}`, 'latin1');
}
