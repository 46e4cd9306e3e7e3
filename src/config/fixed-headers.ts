import { z } from 'zod';
import { HOP_BY_HOP } from '../core/headers.js';
import * as value from './values.js';

/** A shorter text turns up in responses by chance, so masking it would damage them. */
export const MIN_SECRET_LENGTH = 8;

const SET_BY_GATEWAY = /^(?:host|expect|content-(?:length|type|encoding)|accept-encoding|cortex-.*)$/;
/** These choose a format or a version, and responses repeat them for good reasons. */
const NEVER_SECRET = /^(?:accept(?:-.*)?|user-agent|.*-(?:version|beta))$/;
const NAMES_CREDENTIAL = /auth|key|token|secret|password|cookie/;

const headerName = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not the name of a header')
  .refine(
    (name) => !HOP_BY_HOP.has(name) && !SET_BY_GATEWAY.test(name),
    'cannot be set: it comes from the request or from the gateway',
  );

/** A secret that was read from a file often ends in a line break, which is trimmed. No message repeats the value. */
const headerText = z
  .string({ error: 'must be text: put it in quotes' })
  .trim()
  .min(1, 'is empty')
  .regex(/^[ -~]*$/, 'must be one line of visible ASCII');

/** Headers that the gateway adds to a request in place of the caller's, by lower-case name. */
export const fixedHeaders = value.mapOf(headerName, headerText);

export type FixedHeaders = ReadonlyMap<string, string>;

/** The parts of a value that are a credential by themselves: a token after its scheme, a password, a cookie's value. */
function partsOf(name: string, text: string): string[] {
  const [, scheme = '', token] = /^(\w+) +(.+)$/.exec(text) ?? [];
  if (token !== undefined && scheme.toLowerCase() === 'basic') {
    const pair = Buffer.from(token, 'base64').toString('latin1');
    const [user = '', password = ''] = pair.split(/:(.*)/s);
    return [token, password.length < MIN_SECRET_LENGTH ? user : password];
  }
  if (!NAMES_CREDENTIAL.test(name)) return [text];
  const parameters = [...text.matchAll(/=["']?([^\s"',;=][^\s"',;]*)/g)].map(([, parameter = '']) => parameter);
  return [text, token ?? '', ...parameters];
}

/** The texts that no response may show. */
export function secretsOf(headers: FixedHeaders): string[] {
  const parts = [...headers].flatMap(([name, text]) => (NEVER_SECRET.test(name) ? [] : partsOf(name, text)));
  return [...new Set(parts)].filter((part) => part.length >= MIN_SECRET_LENGTH);
}

/** The headers that look like credentials and are too short to be masked, as when a variable is set but empty. */
export function unmaskedCredentials(headers: FixedHeaders): string[] {
  const isShort = (text: string): boolean => text.replace(/^\w+ +/, '').length < MIN_SECRET_LENGTH;
  return [...headers].filter(([name, text]) => NAMES_CREDENTIAL.test(name) && isShort(text)).map(([name]) => name);
}
