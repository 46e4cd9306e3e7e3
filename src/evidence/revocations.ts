import type { Name } from '../core/names.js';
import { isoTime } from '../core/quantities.js';
import { Refusal } from '../core/refusal.js';
import type { PublicKey, Signer } from '../proof/keys.js';
import type { ChangeContext, Committer } from '../receipts/committer.js';
import type { ReceiptFields } from '../receipts/receipt.js';
import type { Collection, EvidenceReader, RecordReader } from '../store/records.js';

/** Blocks a name under any later key, and its key under any later name. */
export interface Revocation {
  name: Name;
  key?: PublicKey;
  reason: string;
  by: Name;
  at: number;
  /** Set if it was stored while receipts could not be written. Its receipt is written later, from this record. */
  unreceipted?: true;
}

const REVOCATIONS: Collection<Revocation> = {
  kind: 'revocation',
  id: ({ name }) => name,
  subject: ({ name }) => name,
  isEvidence: () => true,
};

function receiptOf({ name, reason, by, at }: Revocation, late: boolean): ReceiptFields {
  const detail = { reason, happened_at: late ? isoTime(at) : undefined };
  return { event: 'evidence', step: 'revoked', actor: name, by, detail };
}

/** Safe to repeat: a revocation that has been stored with its receipt, or lifted since, is left alone. */
async function put(
  { transaction, addReceipt }: ChangeContext,
  revocation: Revocation,
  receipt: 'now' | 'late' | 'none',
): Promise<void> {
  const earlier = await transaction.getForUpdate(REVOCATIONS, revocation.name);
  const isStored = earlier?.at === revocation.at;
  if (isStored && !earlier.unreceipted) return;
  // It waited in the store for its receipt, and has since been lifted or replaced.
  if (!isStored && revocation.unreceipted) return;
  if (!isStored && earlier?.unreceipted) {
    if (receipt === 'none') throw new Error('an earlier revocation of this name still waits for its receipt');
    addReceipt(receiptOf(earlier, true));
  }
  const unreceipted = receipt === 'none' || undefined;
  await transaction.put(REVOCATIONS, { ...revocation, key: earlier?.key ?? revocation.key, unreceipted });
  if (!unreceipted) addReceipt(receiptOf(revocation, receipt === 'late'));
}

/**
 * The revoked names and keys. Every request checks them, so they are cached until evidence changes.
 * A revocation is the one change that does not wait for its receipt: a full disk must not keep a leaked key valid.
 */
export class Revocations {
  private cached: { revision: number; list: Promise<{ all: Revocation[]; revoked: Set<string> }> } | undefined;
  /** In force in this process, and not yet in the store. */
  private readonly unsaved = new Set<Revocation>();

  constructor(
    private readonly store: RecordReader & EvidenceReader,
    private readonly committer: Committer,
    private readonly onError: (error: unknown) => void,
  ) {}

  async isRevoked({ name, key }: Partial<Signer>): Promise<boolean> {
    for (const entry of this.unsaved) if (entry.name === name || (key && entry.key === key)) return true;
    const { revoked } = await this.stored();
    return revoked.has(name ?? '') || revoked.has(key ?? '');
  }

  async list(): Promise<Revocation[]> {
    const all = [...(await this.store.list(REVOCATIONS)), ...this.unsaved];
    return [...new Map(all.map((revocation) => [revocation.name, revocation])).values()];
  }

  /** Takes effect at once, and never throws. What could not be written is left for `saveOutstanding`. */
  add(revocation: Revocation): Promise<{ stored: boolean; receipted: boolean }> {
    this.unsaved.add(revocation);
    return this.save(revocation, 'now');
  }

  async saveOutstanding(): Promise<void> {
    for (const revocation of [...this.unsaved]) await this.save(revocation, 'late');
    for (const revocation of (await this.stored()).all) if (revocation.unreceipted) await this.save(revocation, 'late');
  }

  /** Returns false if the name was not revoked. With `at`, it lifts only the revocation that was made then. */
  async lift(name: Name, by: Name, at?: number): Promise<boolean> {
    await this.saveOutstanding();
    return this.committer.change(async ({ transaction, addReceipt }) => {
      const revocation = await transaction.getForUpdate(REVOCATIONS, name);
      if ([...this.unsaved].some((entry) => entry.name === name) || revocation?.unreceipted)
        throw new Error('the revocation is not fully recorded yet');
      if (!revocation) return false;
      if (at !== undefined && at !== revocation.at)
        throw new Refusal('conflict', `Nothing was lifted, because ${revocation.by} has revoked ${name} again since.`);
      await transaction.remove(REVOCATIONS, revocation);
      addReceipt({ event: 'evidence', step: 'revocation_lifted', actor: name, by });
      return true;
    });
  }

  private async save(revocation: Revocation, when: 'now' | 'late'): Promise<{ stored: boolean; receipted: boolean }> {
    // Every replica writes late receipts, so those take turns. A new revocation waits only for a change of the same name.
    const locking = when === 'now' ? 'none' : 'exclusive';
    const attempt = async (receipt: typeof when | 'none'): Promise<boolean> => {
      try {
        await this.committer.change(async (context) => {
          if (revocation.unreceipted ?? this.unsaved.has(revocation)) await put(context, revocation, receipt);
        }, locking);
        return true;
      } catch (error) {
        this.onError(error);
        return false;
      }
    };
    const receipted = await attempt(when);
    const stored = receipted || (revocation.unreceipted ?? (await attempt('none')));
    if (stored) this.unsaved.delete(revocation);
    return { stored, receipted };
  }

  private stored(): Promise<{ all: Revocation[]; revoked: Set<string> }> {
    const revision = this.store.revision();
    if (this.cached?.revision !== revision) {
      const list = this.store
        .list(REVOCATIONS)
        .then((all) => ({ all, revoked: new Set(all.flatMap(({ name, key }) => [name, key ?? name])) }));
      list.catch(() => (this.cached = undefined));
      this.cached = { revision, list };
    }
    return this.cached.list;
  }
}
