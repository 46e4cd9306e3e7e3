import { createPublicKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { causeOf, InputError } from '../core/input-error.js';
import { parseJson } from '../core/text.js';
import { isUrl } from './identity-schema.js';
import type { Config } from './schema.js';
import type { Report } from './yaml-file.js';

const keySetSchema = z.object({ keys: z.array(z.looseObject({ kty: z.string() })) });

/** RFC 7517 says to pass over a key of any other type. */
const KEY_TYPES = ['RSA', 'EC', 'OKP'];

function requireReadable(key: { kty: string }, position: number): void {
  try {
    createPublicKey({ key, format: 'jwk' });
  } catch {
    throw new InputError(`key ${position} is not a valid ${key.kty} public key: copy it from the issuer again`);
  }
}

function readKeySet(file: string): string {
  const text = readFileSync(file, 'utf8').trim();
  if (text.includes('\0')) throw new InputError('save it as UTF-8');
  const json = parseJson(text);
  if (json === undefined) throw new InputError('it must be JSON, with no comment or trailing comma');
  const { data } = keySetSchema.safeParse(json);
  if (!data) throw new InputError('it must be a JSON Web Key Set, as in {"keys": [{"kty": "RSA", …}]}');
  if (data.keys.some((key) => 'd' in key || key.kty === 'oct')) throw new InputError('it must hold public keys only');
  if (data.keys.length > 0 && !data.keys.some(({ kty }) => KEY_TYPES.includes(kty)))
    throw new InputError('it has no key whose kty is RSA, EC or OKP');
  for (const [index, key] of data.keys.entries()) if (KEY_TYPES.includes(key.kty)) requireReadable(key, index + 1);
  return text;
}

/** The text of each key set that is a file, by the label of its issuer. Each file is added to `files`. */
export function loadKeySets(config: Config, folder: string, report: Report, files: string[]): Record<string, string> {
  const texts = Object.create(null) as Record<string, string>;
  for (const [label, { jwks }] of config.issuers) {
    if (jwks === undefined || isUrl(jwks)) continue;
    const file = resolve(folder, jwks);
    files.push(file);
    try {
      texts[label] = readKeySet(file);
    } catch (error) {
      report(['issuers', label, 'jwks'], `cannot use ${file}: ${causeOf(error)}`);
    }
  }
  return texts;
}
