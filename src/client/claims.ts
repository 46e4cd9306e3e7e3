import type { Transport } from './transport.js';

export type VerificationChannel = 'dns' | 'https' | 'github';

interface Verification {
  channel: VerificationChannel;
  /** The domain, the origin or the GitHub account. */
  controls: string;
  at: string;
}

export interface ClaimState {
  domain: string;
  /** `review`: completed, and waiting for an operator. */
  status: 'pending' | 'review' | 'active';
  public_key: string;
  /** What to publish for `verify`. */
  verify_text: string;
  description: string;
  capabilities: readonly string[];
  verifications: Verification[];
  history: { public_key: string; until: string; rotated_by: string; verifications: Verification[] }[];
  created_at: string;
  expires_at?: string;
}

/** Claims the signer's name for the signer's key. */
export class Claims {
  constructor(private readonly transport: Transport) {}

  start(about: { description?: string; capabilities?: readonly string[] } = {}): Promise<ClaimState> {
    const { name, key } = this.transport.options.key;
    return this.transport.call('POST', '/api/ains/claim/start', { ...about, domain: name, public_key: key });
  }

  complete(): Promise<ClaimState> {
    return this.transport.call('POST', '/api/ains/claim/complete', {});
  }

  /** `where` is a domain or a gist's URL. The gateway records the result, which grants no permission. */
  verify(channel: VerificationChannel, where: string): Promise<ClaimState> {
    return this.transport.call('POST', '/api/ains/claim/verify', { channel, evidence: where });
  }

  status(): Promise<ClaimState> {
    return this.transport.call('GET', `/api/ains/claim/status/${this.transport.options.key.name}`);
  }
}
