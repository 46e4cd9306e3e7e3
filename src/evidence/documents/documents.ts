import type { Snapshot } from '../../config/snapshot.js';
import type { Name } from '../../core/names.js';
import { Refusal } from '../../core/refusal.js';
import type { SignedDocument } from '../../proof/documents.js';
import type { ChangeContext, Committer } from '../../receipts/committer.js';
import type { ReceiptFields } from '../../receipts/receipt.js';
import type { Transaction } from '../../store/commit.js';
import type { RecordReader } from '../../store/records.js';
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

function receiptOf(step: string, { type, id, subject, signers }: DocumentRecord, by?: Name): ReceiptFields {
  const detail = { id, type, signers: signers.map(({ name }) => name) };
  return { event: 'evidence', step: `document_${step}`, actor: subject, by, detail };
}

/** Returns false if another request has spent the attestation first. */
export async function spendAirlock(
  { transaction, addReceipt }: ChangeContext,
  record: AirlockDocument,
): Promise<boolean> {
  if (!(await transaction.get(AIRLOCKS.collection, AIRLOCKS.collection.id(record)))) return false;
  await endDocument(transaction, record);
  addReceipt(receiptOf('spent', record));
  return true;
}

/** The signed documents that the gateway has accepted. */
export class Documents {
  constructor(
    private readonly store: RecordReader,
    private readonly directory: Directory,
    private readonly committer: Committer,
  ) {}

  /** Whoever posts a document adds nothing to it: only its signatures count. Posting it again changes nothing, unless it has more of them. */
  async submit(snapshot: Snapshot, document: SignedDocument, by: Name): Promise<DocumentRecord> {
    const record = await checkDocument(document, { snapshot, directory: this.directory });
    const collection = collectionOf(record);
    return this.committer.change(async ({ transaction, addReceipt }) => {
      await requireNotEnded(transaction, record);
      const earlier = await transaction.get(collection, collection.id(record));
      const names = new Set(record.signers.map(({ name }) => name));
      if (earlier && (names.size <= earlier.signers.length || earlier.signers.some(({ name }) => !names.has(name))))
        return earlier;
      if (!earlier) await makeRoom(transaction, record);
      await transaction.put(collection, record);
      addReceipt(receiptOf('accepted', record, by));
      return record;
    });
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
    await this.committer.change(async ({ transaction, addReceipt }) => {
      await endDocument(transaction, record);
      addReceipt(receiptOf('withdrawn', record, by));
    });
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
      if (usable && (await AIRLOCKS.isValid(record, { snapshot, directory: this.directory }))) return record;
    }
    return undefined;
  }
}
