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
import { denied } from './parse.js';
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

const MAX_PER_SUBJECT = { relation: 32, lane: 32, airlock: 1000 };
const MAX_TOTAL = 50_000;

/** Two agents can sign any number of relations without an operator, so those may use only half of each cap. */
async function makeRoom(transaction: Transaction, record: DocumentRecord): Promise<void> {
  const { type, subject } = record;
  const collection = collectionOf(record);
  const share = type === 'relation' && !record.byOperator ? 0.5 : 1;
  const hasRoom = async (): Promise<boolean> =>
    (await transaction.count(collection, subject)) < MAX_PER_SUBJECT[type] * share &&
    (await transaction.count(collection)) < MAX_TOTAL * share;
  if (await hasRoom()) return;
  // Expired documents are removed only when room is needed, because an expired relation explains a hold.
  for (const old of await transaction.list(collection, { subject }))
    if (old.expiresAt <= Date.now()) await transaction.remove(collection, old);
  if (!(await hasRoom())) throw denied(`there is no room for another about ${subject}; an operator can withdraw some`);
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

  /** Only a document's signatures count, not who posts it. Posting it again changes nothing unless it has more signatures. */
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
