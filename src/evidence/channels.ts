import type { Name } from '../core/names.js';
import { isoTime } from '../core/quantities.js';
import type { Signer } from '../proof/keys.js';
import type { EvidenceKind } from './kind.js';

const READABLE_AFTER_END_MILLISECONDS = 3_600_000;

/** A SNAFT proposal, which becomes a channel once it is accepted. */
export interface Channel {
  id: string;
  from: Signer;
  to: Name;
  intent: string;
  scope: readonly string[];
  /** How many seconds the channel stays open once accepted. */
  ttl: number;
  status: 'pending' | 'open' | 'rejected' | 'closed';
  createdAt: number;
  expiresAt: number;
  acceptedBy?: Signer;
  note?: string;
}

type ChannelStatus = Channel['status'] | 'expired';

export function channelStatus({ status, expiresAt }: Channel, now: number): ChannelStatus {
  return (status === 'pending' || status === 'open') && now >= expiresAt ? 'expired' : status;
}

export const CHANNELS: EvidenceKind<Channel> = {
  collection: {
    kind: 'channel',
    id: ({ id }) => id,
    subject: ({ from }) => from.name,
    isEvidence: ({ acceptedBy }) => acceptedBy !== undefined,
    discardAt: ({ expiresAt }) => expiresAt + READABLE_AFTER_END_MILLISECONDS,
  },
  async isValid({ from, to, acceptedBy, status }, { snapshot, directory }) {
    if (status === 'rejected' || status === 'closed') return true;
    if (!(await directory.isValid(snapshot, from))) return false;
    if (!acceptedBy) return true;
    return acceptedBy.name === to
      ? directory.isValid(snapshot, acceptedBy)
      : directory.isValidOperator(snapshot, acceptedBy);
  },
  contribute({ to, status, scope, expiresAt }, evidence, recipient) {
    if (status === 'open' && to === recipient) (evidence.channels ??= []).push({ scope, expiresAt });
  },
  end: (transaction, channel) =>
    transaction.put(CHANNELS.collection, {
      ...channel,
      status: 'closed',
      expiresAt: Date.now(),
      note: 'A key behind it is no longer valid.',
    }),
};

export interface ChannelView {
  proposal_id: string;
  status: ChannelStatus;
  from: Name;
  to: Name;
  intent: string;
  scope: readonly string[];
  ttl: number;
  created_at: string;
  expires_at: string;
  accepted_by?: Name;
  note?: string;
}

export function viewChannel(channel: Channel): ChannelView {
  const { id, from, to, intent, scope, ttl, createdAt, expiresAt, acceptedBy, note } = channel;
  return {
    proposal_id: id,
    status: channelStatus(channel, Date.now()),
    from: from.name,
    to,
    intent,
    scope,
    ttl,
    created_at: isoTime(createdAt),
    expires_at: isoTime(expiresAt),
    accepted_by: acceptedBy?.name,
    note,
  };
}
