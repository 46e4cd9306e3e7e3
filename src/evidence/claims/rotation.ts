import { z } from 'zod';
import * as value from '../../config/values.js';
import type { Name } from '../../core/names.js';
import { Refusal } from '../../core/refusal.js';
import { DOCUMENT_KINDS, type SignedDocument } from '../../proof/documents.js';
import { denied, parseDocument, period } from '../documents/parse.js';
import type { Context } from '../kind.js';
import { type Claims, newToken } from './claims.js';
import { type Claim, CLAIMED_KEYS } from './records.js';

const successionSchema = z.object({
  ...period,
  kind: z.literal(DOCUMENT_KINDS.succession),
  subject: value.name,
  old_key: value.publicKey,
  new_key: value.publicKey,
  signatures: z.object({ old: z.string(), new: z.string() }),
});

/** Moves a claimed name to a new key. Both keys sign the document, which cannot be replayed because no key is accepted twice. */
export async function rotateClaim(
  claims: Claims,
  document: SignedDocument,
  by: Name,
  { snapshot, directory }: Context,
): Promise<Claim> {
  const parsed = parseDocument(document, successionSchema);
  const { subject, old_key: oldKey, new_key: newKey, signatures } = parsed.fields;
  if (snapshot.keys.byName.has(subject))
    throw new Refusal('conflict', `The key of ${subject} is in the config. Change it there.`);
  if (!parsed.isSignedBy(signatures.old, oldKey) || !parsed.isSignedBy(signatures.new, newKey)) {
    throw denied('both the old and the new key must have signed it');
  }
  if (!(await directory.isValid(snapshot, { name: subject, key: oldKey })))
    throw denied(`old_key is not the key in force for ${subject}`);
  const isReserved = await directory.isReservedKey(snapshot, newKey);

  return claims.change('rotated', { name: subject, key: oldKey }, by, async (claim, transaction) => {
    if (isReserved || (await transaction.get(CLAIMED_KEYS, newKey))) throw denied('new_key is, or once was, in use');
    await transaction.put(CLAIMED_KEYS, { key: newKey, name: subject });
    const past = { key: oldKey, until: Date.now(), by, verifications: claim.verifications };
    return { ...claim, key: newKey, token: newToken(), verifications: [], history: [...claim.history, past] };
  });
}
