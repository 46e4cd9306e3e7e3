import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Name } from '../core/names.js';
import type { Committer } from '../receipts/committer.js';
import type { Store } from '../store/store.js';
import type { Context, EvidenceKind } from './kind.js';
import { EVIDENCE_KINDS } from './kinds.js';

const PAGE = 200;

async function end<T>(kind: EvidenceKind<T>, record: T, store: Store, committer: Committer): Promise<void> {
  const { collection } = kind;
  const id = collection.id(record);
  const ended = await store.transaction(async (transaction) => {
    if (JSON.stringify(await transaction.get(collection, id)) !== JSON.stringify(record)) return false;
    await (kind.end?.(transaction, record) ?? transaction.remove(collection, record));
    return true;
  });
  if (!ended) return;
  await committer.record({
    event: 'evidence',
    step: `${collection.kind}_lapsed`,
    actor: collection.subject(record) as Name,
    detail: { id },
  });
}

/**
 * Ends for good the evidence that no longer stands. Decisions ignore it already; this keeps it from coming back
 * when a revocation is lifted or a config edit is undone.
 */
export async function endLapsedEvidence(store: Store, committer: Committer, context: () => Context): Promise<void> {
  for (const kind of EVIDENCE_KINDS) {
    let page: unknown[] = [];
    do {
      const after = page.length > 0 ? kind.collection.id(page.at(-1)) : undefined;
      page = await store.list(kind.collection, { after, limit: PAGE });
      for (const record of page) {
        // A record that cannot be checked now, as when a hub is down, is left for the next time.
        const current = context();
        const stands = await kind.stands(record, current).catch(() => true);
        // So is one that may rest on a config which has reached other replicas, and not yet this one.
        if (!stands && (await store.replicasAgree(current.snapshot.hash))) await end(kind, record, store, committer);
      }
      await nextTurn();
    } while (page.length === PAGE);
  }
}
