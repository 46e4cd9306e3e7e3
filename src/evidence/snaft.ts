import { newId } from '../core/ids.js';
import type { Name } from '../core/names.js';
import { Refusal } from '../core/refusal.js';
import type { Signer } from '../proof/keys.js';
import type { Committer } from '../receipts/committer.js';
import type { ReceiptFields } from '../receipts/receipt.js';
import type { Transaction } from '../store/commit.js';
import type { RecordReader } from '../store/records.js';
import { type Channel, CHANNELS, channelStatus } from './channels.js';

const MAX_PER_ACTOR = 32;
const MAX_TOTAL = 20_000;
const PROPOSAL_LIFETIME_MILLISECONDS = 24 * 3_600_000;

export type Proposal = Pick<Channel, 'to' | 'intent' | 'scope' | 'ttl'>;
export type SnaftStep = 'accept' | 'reject' | 'close';

/** Who takes a step: one of the two ends, or an operator on the recipient's behalf. */
interface Party {
  signer: Signer;
  asOperator: boolean;
}

function isLive(channel: Channel, now: number): boolean {
  return ['pending', 'open'].includes(channelStatus(channel, now));
}

async function makeRoom(transaction: Transaction, actor: Name, now: number): Promise<void> {
  const own = await transaction.list(CHANNELS.collection, { subject: actor });
  if (own.length < MAX_PER_ACTOR && (await transaction.count(CHANNELS.collection)) < MAX_TOTAL) return;
  const finished = own.find((channel) => !isLive(channel, now));
  if (!finished) {
    throw new Refusal('rate_limited', 'There are too many proposals and channels. Close one of yours, or wait.', {
      retryAfter: 60,
    });
  }
  await transaction.remove(CHANNELS.collection, finished);
}

/** Returns the same object if the step has been taken already. */
function afterStep(channel: Channel, step: SnaftStep, { signer, asOperator }: Party, now: number): Channel {
  if (step !== 'close' && (signer.name === channel.from.name || !(asOperator || signer.name === channel.to))) {
    throw new Refusal(
      'not_yours',
      `Only ${channel.to}, or an operator other than the proposer, can ${step} this proposal.`,
    );
  }
  const status = channelStatus(channel, now);
  const wanted = ({ accept: 'open', reject: 'rejected', close: 'closed' } as const)[step];
  if (status === wanted) return channel;
  if (status !== 'pending' && !(step === 'close' && status === 'open')) {
    throw new Refusal('conflict', `This proposal is ${status}, so it is too late to ${step} it.`);
  }
  return step === 'accept'
    ? { ...channel, status: wanted, acceptedBy: signer, expiresAt: now + channel.ttl * 1000 }
    : { ...channel, status: wanted, expiresAt: now };
}

/** Someone else's proposal gets the same refusal as one that does not exist. */
function visibleTo({ signer, asOperator }: Party, channel: Channel | undefined): Channel {
  if (channel && (asOperator || signer.name === channel.from.name || signer.name === channel.to)) return channel;
  throw new Refusal('not_found', 'You are party to no proposal with this id.');
}

function receiptOf({ id, from, to, status, scope, ttl }: Channel, by: Name): ReceiptFields {
  return {
    event: 'evidence',
    step: `snaft_${status}`,
    actor: from.name,
    recipient: to,
    by,
    detail: { id, scope, ttl },
  };
}

/** SNAFT is consent from both sides: one proposes, the other accepts, and either can close. */
export class Snaft {
  constructor(
    private readonly store: RecordReader,
    private readonly committer: Committer,
  ) {}

  async propose(from: Signer, proposal: Proposal): Promise<Channel> {
    if (proposal.to === from.name) throw new Refusal('bad_request', 'Consent takes two: propose to someone else.');
    const now = Date.now();
    const expiresAt = now + PROPOSAL_LIFETIME_MILLISECONDS;
    const channel: Channel = { ...proposal, id: newId('sn'), from, status: 'pending', createdAt: now, expiresAt };
    await this.committer.change(async ({ transaction, addReceipt }) => {
      await makeRoom(transaction, from.name, now);
      await transaction.put(CHANNELS.collection, channel);
      addReceipt(receiptOf(channel, from.name));
    });
    return channel;
  }

  take(step: SnaftStep, id: string, party: Party, note?: string): Promise<Channel> {
    return this.committer.change(async ({ transaction, addReceipt }) => {
      const before = visibleTo(party, await transaction.get(CHANNELS.collection, id));
      const after = afterStep(before, step, party, Date.now());
      if (after === before) return before;
      await transaction.put(CHANNELS.collection, { ...after, note });
      addReceipt(receiptOf(after, party.signer.name));
      return { ...after, note };
    });
  }

  async find(id: string, party: Party): Promise<Channel> {
    return visibleTo(party, await this.store.get(CHANNELS.collection, id));
  }

  all(): Promise<Channel[]> {
    return this.store.list(CHANNELS.collection);
  }
}
