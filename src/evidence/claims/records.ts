import type { Name } from '../../core/names.js';
import { isoTime } from '../../core/quantities.js';
import type { PublicKey } from '../../proof/keys.js';
import type { Collection } from '../../store/records.js';

export const VERIFICATION_CHANNELS = ['dns', 'https', 'github'] as const;
export type VerificationChannel = (typeof VERIFICATION_CHANNELS)[number];

/** Records that the holder of the key published the verification text. No decision reads it. */
export interface Verification {
  channel: VerificationChannel;
  /** The domain, the origin or the GitHub account. */
  controls: string;
  at: number;
}

export interface Claim {
  name: Name;
  key: PublicKey;
  /** `review`: completed, and waiting for an operator. Only an active claim is in the directory. */
  status: 'pending' | 'review' | 'active';
  /** Makes the text to publish unique to this claim and key. It is no secret, and allows nothing. */
  token: string;
  description: string;
  capabilities: readonly string[];
  verifications: readonly Verification[];
  /** Earlier keys, oldest first, each with what had been verified under it. */
  history: readonly { key: PublicKey; until: number; by: Name; verifications: readonly Verification[] }[];
  createdAt: number;
  /** Absent once the claim is active. */
  expiresAt?: number;
}

/** Anyone can make a pending claim, so these have their own cap and do not invalidate the decision cache. */
export const PENDING_CLAIMS: Collection<Claim> = {
  kind: 'pending_claim',
  id: ({ name }) => name,
  subject: () => '',
  discardAt: ({ expiresAt }) => expiresAt,
};

export const ACTIVE_CLAIMS: Collection<Claim> = {
  kind: 'claim',
  id: ({ name }) => name,
  subject: ({ name }) => name,
  isEvidence: () => true,
};

/** Every key that an active claim has or had, so that no key gets a second name or is reused after rotation. */
export const CLAIMED_KEYS: Collection<{ key: PublicKey; name: Name }> = {
  kind: 'claimed_key',
  id: ({ key }) => key,
  subject: ({ name }) => name,
};

export function collectionOfClaim({ status }: Claim): Collection<Claim> {
  return status === 'active' ? ACTIVE_CLAIMS : PENDING_CLAIMS;
}

export function verifyTextOf({ name, token }: Claim): string {
  return `ainternet-verify:${name}:${token}`;
}

interface VerificationView extends Omit<Verification, 'at'> {
  at: string;
}

export interface ClaimView {
  domain: Name;
  status: Claim['status'];
  public_key: PublicKey;
  claim_token: string;
  verify_text: string;
  description: string;
  capabilities: readonly string[];
  verifications: VerificationView[];
  history: { public_key: PublicKey; until: string; rotated_by: Name; verifications: VerificationView[] }[];
  created_at: string;
  expires_at?: string;
}

export function viewClaim(claim: Claim): ClaimView {
  const { name, status, key, token, description, capabilities, history, createdAt, expiresAt } = claim;
  const viewVerifications = (verifications: readonly Verification[]): VerificationView[] =>
    verifications.map((fact) => ({ ...fact, at: isoTime(fact.at) }));
  return {
    domain: name,
    status,
    public_key: key,
    claim_token: token,
    verify_text: verifyTextOf(claim),
    description,
    capabilities,
    verifications: viewVerifications(claim.verifications),
    history: history.map((past) => ({
      public_key: past.key,
      until: isoTime(past.until),
      rotated_by: past.by,
      verifications: viewVerifications(past.verifications),
    })),
    created_at: isoTime(createdAt),
    expires_at: expiresAt === undefined ? undefined : isoTime(expiresAt),
  };
}
