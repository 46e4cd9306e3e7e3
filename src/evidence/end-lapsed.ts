import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Name } from '../core/names.js';
import type { Committer } from '../receipts/committer.js';
import type { RecordReader } from '../store/records.js';
import type { Replicas } from '../store/store.js';
import type { Context, EvidenceKind } from './kind.js';
import { EVIDENCE_KINDS } from './kinds.js';

const PAGE_SIZE = 200;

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
 * Permanently ends the evidence that is no longer valid. Decisions already ignore it; this keeps it from counting again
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
      page = await store.list(kind.collection, { after, limit: PAGE_SIZE });
      for (const record of page) {
        const current = context();
        // A record that cannot be checked now, as when a hub is down, is left for the next time.
        const valid = await kind.isValid(record, current).catch(() => true);
        // The record may be valid under a config that other replicas have and this one does not have yet.
        if (!valid && (await store.replicasAgree(current.snapshot.hash))) await end(kind, record, committer);
      }
      await nextTurn();
    } while (page.length === PAGE_SIZE);
  }
}
