import { z } from 'zod';
import * as value from '../../config/values.js';
import { InputError } from '../../core/input-error.js';
import { type Name, parseName } from '../../core/names.js';

/** The audience of the token that a sidecar shows. The API server accepts no such token for itself. */
export const TOKEN_AUDIENCE = 'cortexgate-injector';
export const IDENTITY_PATH = '/identity';

export const identityRequestSchema = z.object({ public_key: value.publicKey });

export const identityResponseSchema = z.object({
  attester: z.object({ name: value.name, public_key: value.publicKey }),
  /** Absent if the pod's name is revoked. */
  document: z
    .object({
      kind: z.string(),
      subject: z.string(),
      public_key: z.string(),
      issuer: z.string(),
      issued_at: z.int(),
      expires_at: z.int(),
      sig: z.string(),
    })
    .optional(),
  revoked: z.array(z.object({ name: value.name, reason: z.string() })),
  /** Seconds until the sidecar should ask again. */
  renew_in: z.number().positive().max(3600),
});

export type IdentityResponse = z.output<typeof identityResponseSchema>;
export type MeshRevocation = IdentityResponse['revoked'][number];

/** A namespace has no dot, so two service accounts never get the same name. Throws an `InputError` if there is none. */
export function nameOfAccount(account: string, namespace: string): Name {
  if (account === 'default')
    throw new InputError(
      'an identity needs a serviceAccountName of its own, because "default" is shared by other pods',
    );
  const written = `${account}.${namespace}.aint`;
  const name = parseName(written);
  if (name) return name;
  throw new InputError(`${written} cannot be an agent's name: choose another service account or namespace`);
}
