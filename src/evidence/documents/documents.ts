import type { Snapshot } from '../../config/snapshot.js';
import type { Name } from '../../core/names.js';
import { Refusal } from '../../core/refusal.js';
import type { SignedDocument } from '../../proof/documents.js';
import type { Committer } from '../../receipts/committer.js';
import type { Store, Transaction } from '../../store/store.js';
import type { Directory } from '../directory.js';
import { checkDocument } from './check.js';
import { denied } from './envelope.js';
import {
  type AirlockDocument,
  airlockPrefix,
  AIRLOCKS,
  collectionOf,
  type DocumentRecord,
  DOCUMENTS,
  endDocument,
  ENDED_DOCUMENTS,
  RELATION_CUTOFFS,
} from './records.js';

const CAPS = { standing: { perSubject: 32, inAll: 50_000 }, airlock: { perSubject: 1000, inAll: 50_000 } };

/** Two agents can sign all the relations they like, so theirs may fill only half of the room. */
async function makeRoom(transaction: Transaction, record: DocumentRecord): Promise<void> {
  const collection = collectionOf(record);
  const { perSubject, inAll } = CAPS[record.type === 'airlock' ? 'airlock' : 'standing'];
  const share = record.type === 'relation' && !record.byOperator ? 0.5 : 1;
  const own = await transaction.list(collection, { subject: record.subject });
  if (own.length < perSubject * share && (await transaction.count(collection)) < inAll * share) return;
  // Only now: while it is kept, an expired relation explains why its subject falls short.
  const expired = own.filter(({ expiresAt }) => expiresAt <= Date.now());
  for (const old of expired) await transaction.remove(collection, old);
  if (own.length - expired.length >= perSubject * share || (await transaction.count(collection)) >= inAll * share) {
    throw denied(`there is no room for another about ${record.subject}; an operator can withdraw some`);
  }
}

async function requireNotEnded(transaction: Transaction, record: DocumentRecord): Promise<void> {
  if (await transaction.get(ENDED_DOCUMENTS, record.id))
    throw denied('it was spent or withdrawn, and cannot be posted again');
  if (record.type !== 'relation') return;
  const cutoff = await transaction.get(RELATION_CUTOFFS, record.subject);
  if (cutoff && !(record.byOperator && record.issuedAt > cutoff.at)) {
    throw denied(
      `an operator ended the relation of ${record.subject}, and only a document that an operator signs later counts`,
    );
  }
}

/** The signed documents that the gateway has accepted. */
export class Documents {
  constructor(
    private readonly store: Store,
    private readonly directory: Directory,
    private readonly committer: Committer,
  ) {}

  /** Whoever posts a document adds nothing to it: only its signatures count. Posting it again changes nothing, unless it has more of them. */
  async submit(snapshot: Snapshot, document: SignedDocument, by: Name): Promise<DocumentRecord> {
    const record = await checkDocument(document, { snapshot, directory: this.directory });
    const collection = collectionOf(record);
    const kept = await this.store.transaction(async (transaction) => {
      await requireNotEnded(transaction, record);
      const earlier = await transaction.get(collection, collection.id(record));
      const names = new Set(record.signers.map(({ name }) => name));
      if (earlier && (names.size <= earlier.signers.length || earlier.signers.some(({ name }) => !names.has(name))))
        return earlier;
      if (!earlier) await makeRoom(transaction, record);
      await transaction.put(collection, record);
      return record;
    });
    if (kept === record) await this.record('accepted', record, by);
    return kept;
  }

  async all(subject?: Name): Promise<DocumentRecord[]> {
    return [
      ...(await this.store.list(DOCUMENTS.collection, { subject })),
      ...(await this.store.list(AIRLOCKS.collection, { subject })),
    ];
  }

  async withdraw(id: string, by: Name): Promise<DocumentRecord> {
    const record =
      (await this.store.get(DOCUMENTS.collection, id)) ??
      (await this.store.list(AIRLOCKS.collection)).find((found) => found.id === id);
    if (!record) throw new Refusal('not_found', 'There is no document with this id.');
    await this.store.transaction((transaction) => endDocument(transaction, record));
    await this.record('withdrawn', record, by);
    return record;
  }

  async findAirlock(
    snapshot: Snapshot,
    subject: Name,
    audience: Name,
    bodySha256: string,
  ): Promise<AirlockDocument | undefined> {
    const prefix = airlockPrefix(subject, audience, bodySha256);
    for (const record of await this.store.list(AIRLOCKS.collection, { subject, after: prefix, limit: 32 })) {
      const usable = AIRLOCKS.collection.id(record).startsWith(prefix) && Date.now() < record.expiresAt;
      if (usable && (await AIRLOCKS.stands(record, { snapshot, directory: this.directory }))) return record;
    }
    return undefined;
  }

  /** False where another request has spent it first. `alongside` is done in the same atomic step. */
  async spendAirlock(
    record: AirlockDocument,
    alongside?: (transaction: Transaction) => Promise<void>,
  ): Promise<boolean> {
    const spent = await this.store.transaction(async (transaction) => {
      if (!(await transaction.get(AIRLOCKS.collection, AIRLOCKS.collection.id(record)))) return false;
      await endDocument(transaction, record);
      await alongside?.(transaction);
      return true;
    });
    if (spent) await this.record('spent', record);
    return spent;
  }

  private async record(step: string, { type, id, subject, signers }: DocumentRecord, by?: Name): Promise<void> {
    const detail = { id, type, signers: signers.map(({ name }) => name) };
    await this.committer.record({ event: 'evidence', step: `document_${step}`, actor: subject, by, detail });
  }
}
