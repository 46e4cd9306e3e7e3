import { andThen, type Eventually } from '../core/eventually.js';
import type { Name } from '../core/names.js';
import type { PublicKey, Signer } from '../proof/keys.js';
import type { Collection, Store } from '../store/store.js';

/** Bars a name, whatever key it is given later, and the key that it had, whatever name that is given later. */
export interface Revocation {
  name: Name;
  key?: PublicKey;
  reason: string;
  by: Name;
  at: number;
}

const REVOCATIONS: Collection<Revocation> = {
  kind: 'revocation',
  id: ({ name }) => name,
  subject: ({ name }) => name,
  isEvidence: () => true,
};

/** Every request asks about revocation, so the whole list is kept in memory and read again when evidence changes. */
export class Revocations {
  private loaded: { revision: number; barred: Eventually<Set<string>> } | undefined;
  /** In force here, and not yet in the store. */
  private readonly unsaved = new Map<Name, Revocation>();

  constructor(private readonly store: Store) {}

  bars({ name, key }: Partial<Signer>): Eventually<boolean> {
    return andThen(this.barred(), (barred) => {
      if (barred.has(name ?? '') || barred.has(key ?? '')) return true;
      return (
        this.unsaved.size > 0 &&
        [...this.unsaved.values()].some((entry) => entry.name === name || (key && entry.key === key))
      );
    });
  }

  async list(): Promise<Revocation[]> {
    const stored = await this.store.list(REVOCATIONS);
    return [...stored.filter(({ name }) => !this.unsaved.has(name)), ...this.unsaved.values()];
  }

  /** Takes effect at once, even if this then throws because the store cannot be written. */
  async add(revocation: Revocation): Promise<void> {
    this.unsaved.set(revocation.name, revocation);
    await this.save();
  }

  async save(): Promise<void> {
    for (const revocation of this.unsaved.values()) {
      await this.store.transaction(async (transaction) => {
        const earlier = await transaction.get(REVOCATIONS, revocation.name);
        await transaction.put(REVOCATIONS, { ...revocation, key: earlier?.key ?? revocation.key });
      });
      this.unsaved.delete(revocation.name);
    }
  }

  /** False where the name was not revoked. */
  async lift(name: Name): Promise<boolean> {
    await this.save();
    return this.store.transaction(async (transaction) => {
      const revocation = await transaction.get(REVOCATIONS, name);
      if (revocation) await transaction.remove(REVOCATIONS, revocation);
      return revocation !== undefined;
    });
  }

  private barred(): Eventually<Set<string>> {
    const revision = this.store.revision();
    if (this.loaded?.revision !== revision) {
      const barred = this.store
        .list(REVOCATIONS)
        .then((all) => new Set(all.flatMap(({ name, key }) => [name, key ?? name])));
      const loading: Revocations['loaded'] = (this.loaded = { revision, barred });
      barred.then(
        (all) => (loading.barred = all),
        () => (this.loaded = undefined),
      );
    }
    return this.loaded.barred;
  }
}
