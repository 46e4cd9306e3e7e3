import type { Attestation, RelationDocument } from './documents.js';
import { requestChallenge, type Transport } from './transport.js';

export interface AcceptedDocument {
  id: string;
  kind: string;
  subject: string;
  signers: string[];
  /** Such as `C5`, `T3` or `one admission`. */
  earns: string;
  issued_at: string;
  expires_at: string;
  to?: string;
  /** What a relation really covers: without an operator's signature, only messages. */
  intents?: readonly string[];
  body_sha256?: string;
}

export class Evidence {
  constructor(private readonly transport: Transport) {}

  /** Any known actor may post a document, as only its signatures count. A bad one throws `denied`, with the reason. */
  post(document: RelationDocument | Attestation): Promise<AcceptedDocument> {
    return this.transport.call('POST', '/api/cortex/evidence', document);
  }

  /** Gets a nonce for a request that you sign yourself. The `challenge` option does this for every request. */
  challenge(): Promise<string> {
    return requestChallenge(this.transport, this.transport.options.key.name);
  }
}
