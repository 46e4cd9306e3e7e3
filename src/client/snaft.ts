import { pollWhile, type WaitOptions } from './polling.js';
import type { Transport } from './transport.js';

export interface ProposalOptions {
  /** What it is for, in words. */
  intent?: string;
  /** What it allows; `execute:task` by default. */
  scope?: readonly string[];
  /** Seconds for which it is open once accepted; 300 by default. */
  ttl?: number;
}

/** A proposal, which is a channel while it is `open`. */
export interface Proposal extends Required<ProposalOptions> {
  proposal_id: string;
  status: 'pending' | 'open' | 'rejected' | 'closed' | 'expired';
  from: string;
  to: string;
  created_at: string;
  expires_at: string;
  accepted_by?: string;
  note?: string;
}

/** Consent from both sides. Only the recipient accepts or rejects; either end closes. */
export class Snaft {
  constructor(private readonly transport: Transport) {}

  propose(to: string, { intent, scope, ttl }: ProposalOptions = {}): Promise<Proposal> {
    return this.transport.call('POST', '/api/snaft/propose', { to, intent, scope, ttl });
  }

  /** Lists the pending proposals that are addressed to the signer. */
  async incoming(): Promise<Proposal[]> {
    return (await this.transport.call<{ proposals: Proposal[] }>('GET', '/api/snaft/incoming')).proposals;
  }

  accept(id: string, note?: string): Promise<Proposal> {
    return this.step('accept', id, note);
  }

  reject(id: string, note?: string): Promise<Proposal> {
    return this.step('reject', id, note);
  }

  close(id: string, note?: string): Promise<Proposal> {
    return this.step('close', id, note);
  }

  status(id: string): Promise<Proposal> {
    return this.transport.call('GET', `/api/snaft/status/${encodeURIComponent(id)}`);
  }

  /** Returns the proposal once it is no longer pending, or its current state after `timeout` seconds. */
  wait(id: string, options?: WaitOptions): Promise<Proposal> {
    return pollWhile(
      () => this.status(id),
      ({ status }) => status === 'pending',
      options,
    );
  }

  private step(step: string, id: string, note?: string): Promise<Proposal> {
    return this.transport.call('POST', `/api/snaft/${step}/${encodeURIComponent(id)}`, { note });
  }
}
