import { randomBytes } from 'node:crypto';
import type { Snapshot } from '../../config/snapshot.js';
import type { Name } from '../../core/names.js';
import { Refusal } from '../../core/refusal.js';
import { throttle } from '../../core/throttle.js';
import { isVoucher, type KeyHolder, type Signer } from '../../proof/keys.js';
import type { Committer } from '../../receipts/committer.js';
import type { ReceiptFields } from '../../receipts/receipt.js';
import type { Transaction } from '../../store/commit.js';
import type { RecordReader } from '../../store/records.js';
import type { Directory } from '../directory.js';
import {
  ACTIVE_CLAIMS,
  type Claim,
  CLAIMED_KEYS,
  collectionOfClaim,
  PENDING_CLAIMS,
  type Verification,
} from './records.js';

const MAX_PENDING = 1000;
const MAX_ACTIVE = 10_000;
const LIFETIME_MILLISECONDS = { pending: 86_400_000, review: 7 * 86_400_000 };

export function newToken(): string {
  return randomBytes(16).toString('hex');
}

async function claimOf(reader: RecordReader, name: Name): Promise<Claim | undefined> {
  const claim = (await reader.get(ACTIVE_CLAIMS, name)) ?? (await reader.get(PENDING_CLAIMS, name));
  return claim && (claim.expiresAt ?? Infinity) > Date.now() ? claim : undefined;
}

function notFree(): Refusal {
  return new Refusal('conflict', 'This name, or this key, is not free. Claim another name, with a key of its own.');
}

/** A name that the store mentions is not free, because its claimant would inherit those records. */
async function requireFreeInStore(reader: RecordReader, { name, key }: Signer): Promise<void> {
  const pending = await claimOf(reader, name);
  if ((pending && pending.key !== key) || (await reader.mentions(name)) || (await reader.get(CLAIMED_KEYS, key)))
    throw notFree();
}

async function activate(transaction: Transaction, claim: Claim): Promise<Claim> {
  await requireFreeInStore(transaction, claim);
  if ((await transaction.count(ACTIVE_CLAIMS)) >= MAX_ACTIVE)
    throw new Refusal('denied', 'This gateway has no room for more claimed names.');
  const active: Claim = { ...claim, status: 'active', expiresAt: undefined };
  await transaction.remove(PENDING_CLAIMS, claim);
  await transaction.put(CLAIMED_KEYS, { key: claim.key, name: claim.name });
  return active;
}

function receiptOf(step: string, { name, key, status, verifications }: Claim, by?: Name): ReceiptFields {
  const verified = verifications.map(({ channel, controls }) => `${channel}:${controls}`);
  return { event: 'evidence', step: `claim_${step}`, actor: name, by, detail: { public_key: key, status, verified } };
}

/** Names that callers bind to keys of their own. A claimed name earns an identity, and no relation. */
export class Claims {
  /** Anyone can make a key, so this limits what all claimants together add to the receipts and the replay memory. */
  readonly mayAcceptClaimant = throttle(50);

  constructor(
    private readonly store: RecordReader,
    private readonly directory: Directory,
    private readonly committer: Committer,
  ) {}

  find(name: Name): Promise<Claim | undefined> {
    return claimOf(this.store, name);
  }

  async all(): Promise<Claim[]> {
    const pending = (await this.store.list(PENDING_CLAIMS)).filter(({ expiresAt = 0 }) => expiresAt > Date.now());
    return [...pending, ...(await this.store.list(ACTIVE_CLAIMS))];
  }

  async requireFree(snapshot: Snapshot, claimant: KeyHolder): Promise<void> {
    if (!claimant.name.endsWith('.aint'))
      throw new Refusal('denied', 'Only a .aint name can be claimed. Other families come from the config.');
    if (!(await this.directory.isUnused(snapshot, claimant))) throw notFree();
    await requireFreeInStore(this.store, claimant);
  }

  /** Starting again with the same key returns the existing claim. */
  start({ name, key }: Signer, profile: Pick<Claim, 'description' | 'capabilities'>): Promise<Claim> {
    if (isVoucher(key)) throw notFree();
    const claimant = { name, key };
    const now = Date.now();
    const expiresAt = now + LIFETIME_MILLISECONDS.pending;
    const fresh: Claim = {
      ...claimant,
      ...profile,
      status: 'pending',
      token: newToken(),
      verifications: [],
      history: [],
      createdAt: now,
      expiresAt,
    };
    return this.committer.change(async ({ transaction, addReceipt }) => {
      await requireFreeInStore(transaction, claimant);
      const earlier = await claimOf(transaction, claimant.name);
      if (earlier) return earlier;
      if ((await transaction.count(PENDING_CLAIMS)) >= MAX_PENDING) {
        throw new Refusal('rate_limited', 'Too many claims are waiting. Try again later.', { retryAfter: 600 });
      }
      await transaction.put(PENDING_CLAIMS, fresh);
      addReceipt(receiptOf('started', fresh));
      return fresh;
    });
  }

  async complete(snapshot: Snapshot, claimant: Signer): Promise<Claim> {
    const claim = await this.find(claimant.name);
    if (claim?.status === 'pending') await this.requireFree(snapshot, claim);
    return this.change('completed', claimant, undefined, (claim, transaction) => {
      if (claim.status !== 'pending') return claim;
      if (snapshot.config.claims === 'open') return activate(transaction, claim);
      return { ...claim, status: 'review', expiresAt: Date.now() + LIFETIME_MILLISECONDS.review };
    });
  }

  /** `key`, where given, is the key that the operator saw. */
  async approve(snapshot: Snapshot, wanted: Pick<Signer, 'name'> & Partial<Signer>, by: Name): Promise<Claim> {
    const seen = await this.find(wanted.name);
    if (seen?.status === 'review') await this.requireFree(snapshot, seen);
    return this.change('approved', { ...wanted, key: wanted.key ?? seen?.key }, by, (claim, transaction) => {
      if (claim.status === 'pending') throw new Refusal('conflict', 'The claimant has not completed this claim yet.');
      return claim.status === 'active' ? claim : activate(transaction, claim);
    });
  }

  addVerification(claimant: Signer, fact: Verification): Promise<Claim> {
    return this.change('verified', claimant, undefined, (claim) => ({
      ...claim,
      verifications: [...claim.verifications.filter(({ channel }) => channel !== fact.channel), fact],
    }));
  }

  /** Rejects a pending claim, or removes an active name from the directory. */
  /** With `inReviewWith`, it removes the claim only if that still waits for review, with this key. */
  remove(name: Name, by: Name, inReviewWith?: string): Promise<Claim> {
    return this.committer.change(async ({ transaction, addReceipt }) => {
      const claim = await claimOf(transaction, name);
      if (!claim) throw new Refusal('not_found', `There is no claim on ${name}.`);
      if (inReviewWith !== undefined && (claim.status !== 'review' || claim.key !== inReviewWith))
        throw new Refusal(
          'conflict',
          `The claim on ${name} has just been approved or replaced, so it was not rejected.`,
        );
      await transaction.remove(collectionOfClaim(claim), claim);
      // A pending claim does not reserve its key, which may belong to another name by now.
      if (claim.status === 'active') await transaction.remove(CLAIMED_KEYS, { key: claim.key, name });
      addReceipt(receiptOf('removed', claim, by));
      return claim;
    });
  }

  /** Updates the claim that has this name and key. If `update` returns the same object, nothing is stored. */
  change(
    step: string,
    { name, key }: Pick<Signer, 'name'> & Partial<Signer>,
    by: Name | undefined,
    update: (claim: Claim, transaction: Transaction) => Claim | Promise<Claim>,
  ): Promise<Claim> {
    return this.committer.change(async ({ transaction, addReceipt }) => {
      const claim = await claimOf(transaction, name);
      if (!claim || claim.key !== key) throw new Refusal('not_found', `There is no claim on ${name} with this key.`);
      const changed = await update(claim, transaction);
      if (changed === claim) return claim;
      await transaction.put(collectionOfClaim(changed), changed);
      addReceipt(receiptOf(step, changed, by));
      return changed;
    });
  }
}
