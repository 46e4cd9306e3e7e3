import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Name } from '../core/names.js';
import type { Committer } from '../receipts/committer.js';
import type { RecordReader } from '../store/records.js';
import type { Replicas } from '../store/store.js';
import type { Context, EvidenceKind } from './kind.js';
import { EVIDENCE_KINDS } from './kinds.js';

const PAGE = 200;

function end<T>(kind: EvidenceKind<T>, record: T, committer: Committer): Promise<void> {
  const { collection } = kind;
  const [id, actor] = [collection.id(record), collection.subject(record) as Name];
  return committer.change(async ({ transaction, addReceipt }) => {
    if (JSON.stringify(await transaction.get(collection, id)) !== JSON.stringify(record)) return;
    await (kind.end?.(transaction, record) ?? transaction.remove(collection, record));
    addReceipt({ event: 'evidence', step: `${collection.kind}_lapsed`, actor, detail: { id } });
  });
}

/**
 * Ends for good the evidence that is no longer valid. Decisions ignore it already; this keeps it from coming back
 * when a revocation is lifted or a config edit is undone.
 */
export async function endLapsedEvidence(
  store: RecordReader & Replicas,
  committer: Committer,
  context: () => Context,
): Promise<void> {
  for (const kind of EVIDENCE_KINDS) {
    let page: unknown[] = [];
    do {
      const after = page.length > 0 ? kind.collection.id(page.at(-1)) : undefined;
      page = await store.list(kind.collection, { after, limit: PAGE });
      for (const record of page) {
        // A record that cannot be checked now, as when a hub is down, is left for the next time.
        const current = context();
        const valid = await kind.isValid(record, current).catch(() => true);
        // So is one that may rest on a config which has reached other replicas, and not yet this one.
        if (!valid && (await store.replicasAgree(current.snapshot.hash))) await end(kind, record, committer);
      }
      await nextTurn();
    } while (page.length === PAGE);
  }
}
