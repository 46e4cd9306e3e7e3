import type { Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import type { Collection, RecordReader } from '../store/records.js';
import type { Committer } from './committer.js';

interface Ownership {
  at: number;
  /** Each owner's agents. */
  agents: [owner: Name, agents: readonly string[]][];
}

const OWNERSHIP: Collection<Ownership> = { kind: 'owners_at_upgrade', id: () => '', subject: () => '' };

/**
 * Version 0.1.0 named no owner in a receipt or a finished hold. That history belongs to whoever owned each agent when a
 * later version first used the store, so that it does not follow an agent that moves afterwards.
 */
export class OwnersAtUpgrade {
  private readonly atStart: Ownership;
  private stored: Ownership | undefined;

  constructor(
    private readonly store: RecordReader,
    private readonly committer: Committer,
    { agents }: Snapshot,
  ) {
    this.atStart = { at: Date.now(), agents: [...agents] };
  }

  /** Stores the owners that this gateway started with, unless an earlier start has stored its own. */
  async save(): Promise<Ownership> {
    this.stored ??= await this.store.get(OWNERSHIP, '');
    return (this.stored ??= await this.committer.change(async ({ transaction }) => {
      const earlier = await transaction.get(OWNERSHIP, '');
      if (!earlier) await transaction.put(OWNERSHIP, this.atStart);
      return earlier ?? this.atStart;
    }));
  }

  /** The time of the upgrade, and the agents that this owner had then. */
  async of(owner: Name): Promise<{ at: number; agents: readonly string[] }> {
    const { at, agents } = await this.save();
    return { at, agents: agents.find(([name]) => name === owner)?.[1] ?? [] };
  }
}
