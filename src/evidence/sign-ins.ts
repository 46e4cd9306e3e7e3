import type { PublicKey, Signer } from '../proof/keys.js';
import type { Context, EvidenceKind } from './kind.js';

/** A one-time link to the console or, once it has a `browserKey`, the sign-in that it became. */
export interface SignIn {
  /** For a link, the SHA-256 of its token. The token itself is never stored. */
  id: string;
  person: Signer;
  browserKey?: PublicKey;
  /** The id of the passkey that it was made with. */
  passkey?: string;
  createdAt: number;
  expiresAt: number;
}

export async function maySignIn(person: Signer, { snapshot, directory }: Context): Promise<boolean> {
  const { operators, owners } = snapshot.config;
  return (operators.has(person.name) || owners.has(person.name)) && directory.isValid(snapshot, person);
}

export const SIGN_INS: EvidenceKind<SignIn> = {
  collection: {
    kind: 'sign_in',
    id: ({ id }) => id,
    subject: ({ person }) => person.name,
    discardAt: ({ expiresAt }) => expiresAt,
  },
  isValid: ({ person }, context) => maySignIn(person, context),
};
