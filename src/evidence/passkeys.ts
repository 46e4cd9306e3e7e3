import { sha256Hex } from '../core/hash.js';
import type { Signer } from '../proof/keys.js';
import type { EvidenceKind } from './kind.js';
import { maySignIn } from './sign-ins.js';

/** A WebAuthn credential with which a person signs in to the console. It ends with the key that they had then. */
export interface Passkey {
  id: string;
  person: Signer;
  label: string;
  /** Where the console was when the passkey was added. Its host is the relying party's id. */
  origin: string;
  /** In base64url, as is the COSE `publicKey`. */
  credentialId: string;
  publicKey: string;
  counter: number;
  /** When the newest challenge that it has answered was issued. It can answer no earlier one. */
  lastChallengeAt: number;
  createdAt: number;
  usedAt?: number;
}

export const passkeyId = (credentialId: string): string => `pk_${sha256Hex(credentialId).slice(0, 24)}`;

export const PASSKEYS: EvidenceKind<Passkey> = {
  collection: { kind: 'passkey', id: ({ id }) => id, subject: ({ person }) => person.name },
  isValid: ({ person }, context) => maySignIn(person, context),
};
