import { z } from 'zod';
import { InputError } from '../core/input-error.js';
import { isPattern, requireNameOrPattern } from '../core/name-patterns.js';
import { familyOf } from '../core/names.js';
import { parseNameTemplate } from '../proof/name-template.js';
import { isLoopback } from './outbound-schema.js';
import { relationSchema } from './policy-schema.js';
import * as value from './values.js';

export const publicKeyField = { public_key: value.publicKey.describe('Ed25519, in base64, hex, PEM or JWK.') };

export const nameOrPattern = z.string().transform(value.parsedBy(requireNameOrPattern));

export const attesterSchema = z
  .strictObject({
    ...publicKeyField,
    attests: value.listOf(value.oneOf(['lane', 'airlock', 'identity'])),
    names: value
      .listOf(nameOrPattern.refine((name) => isPattern(name) || familyOf(name) === 'aint', 'must end in .aint'))
      .optional()
      .describe('With identity: the names and patterns that it may vouch for.'),
    other_keys: value
      .listOf(value.publicKey)
      .optional()
      .describe('More keys that may sign its identity documents, while its key is rotated.'),
  })
  .superRefine(({ attests, names, other_keys }, context) => {
    if (attests.includes('identity') && !names?.length)
      context.addIssue({ code: 'custom', message: 'attests identity, so it needs names, as in ["*.agents.aint"]' });
    if (!attests.includes('identity') && (names ?? other_keys))
      context.addIssue({ code: 'custom', message: 'has names or other_keys, so attests must hold identity' });
  });

export const actorSchema = z.strictObject({
  public_key: value.publicKey
    .optional()
    .describe('Ed25519, in base64, hex, PEM or JWK. Without it, an attester or an issuer vouches for the name.'),
  owner: value.name.optional(),
  relation: relationSchema.optional(),
});

export type ActorConfig = z.output<typeof actorSchema>;

/** Whoever can change a key set on its way can make any token, so plain HTTP is for loopback only. */
export function isProtectedUrl(text: string): boolean {
  const url = URL.parse(text);
  if (!url || url.username || url.password) return false;
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url.hostname.replace(/^\[|\]$/g, '')));
}

export function isUrl(text: string): boolean {
  return /^[a-z][a-z0-9+.-]*:\/\//i.test(text);
}

function parseKeySetSource(text: string): string {
  if (isUrl(text) && !isProtectedUrl(text))
    throw new InputError('must be a file, or an https:// URL with no user name; http:// is for loopback only');
  return text;
}

export const issuerSchema = z
  .strictObject({
    issuer: value.text.describe("The tokens' iss claim, exactly."),
    audience: value
      .listOf(value.text)
      .refine((audiences) => audiences.length > 0, 'must name at least one audience')
      .describe("A token's aud claim must hold one of these."),
    name: z
      .string({ error: 'must be a name with a claim in braces, in quotes, as in "{sub}.corp.aint"' })
      .transform(value.parsedBy(parseNameTemplate))
      .describe('How claims make a name, as in "{sub}.corp.aint".'),
    jwks: value.text
      .transform(value.parsedBy(parseKeySetSource))
      .optional()
      .describe("The issuer's key set: a URL or a file. By default it is found by discovery."),
    scopes: value.listOf(value.text).default([]).describe('The scopes that MCP clients are told to ask for.'),
  })
  .refine(({ issuer, jwks }) => jwks !== undefined || isProtectedUrl(issuer), {
    path: ['issuer'],
    error: 'must be an https:// URL, where its keys can be discovered, unless jwks says where they are',
  });

export type IssuerConfig = z.output<typeof issuerSchema>;
