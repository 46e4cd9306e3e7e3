import type { Name } from '../../core/names.js';
import { isoTime } from '../../core/quantities.js';
import { DOCUMENT_KINDS } from '../../proof/documents.js';
import { coveredIntents, type DocumentRecord } from './records.js';

export interface DocumentView {
  id: string;
  kind: string;
  subject: Name;
  signers: Name[];
  /** Such as `C5`, `T3` or `one admission`. */
  earns: string;
  issued_at: string;
  expires_at: string;
  /** The recipient that it applies to. A lane applies to all. */
  to?: Name;
  intents?: readonly string[];
  body_sha256?: string;
}

function fieldsOfType(record: DocumentRecord): Pick<DocumentView, 'earns' | 'to' | 'intents' | 'body_sha256'> {
  switch (record.type) {
    case 'relation':
      return { earns: record.byBothEnds ? 'C5' : 'C4', to: record.to, intents: coveredIntents(record) };
    case 'lane':
      return { earns: `T${record.lane}` };
    case 'airlock':
      return { earns: 'one admission', to: record.audience, body_sha256: record.bodySha256 };
  }
}

export function viewDocument(record: DocumentRecord): DocumentView {
  const { id, type, subject, signers, issuedAt, expiresAt } = record;
  const times = { issued_at: isoTime(issuedAt), expires_at: isoTime(expiresAt) };
  return {
    id,
    kind: DOCUMENT_KINDS[type],
    subject,
    signers: signers.map(({ name }) => name),
    ...fieldsOfType(record),
    ...times,
  };
}
