import { z } from 'zod';
import { servesRecipient } from '../../config/snapshot.js';
import * as value from '../../config/values.js';
import { type Name, parseName } from '../../core/names.js';
import { MESSAGE_ACTIONS } from '../../policy/intent.js';
import { DOCUMENT_KINDS, documentId, type SignedDocument } from '../../proof/documents.js';
import type { Signer } from '../../proof/keys.js';
import type { Context } from '../kind.js';
import { denied, type Envelope, openEnvelope, period } from './envelope.js';
import type { DocumentRecord, RelationDocument } from './records.js';

const relationSchema = z.object({
  ...period,
  from: value.name,
  to: value.name,
  intents: z
    .array(value.actionOrAll)
    .max(64)
    .default([...MESSAGE_ACTIONS]),
  surfaces: z.array(z.string()).optional(),
  signatures: value.mapOf(value.name, z.string()),
});

const attested = { ...period, subject: value.name, issuer: value.name, sig: z.string() };
const laneSchema = z.object({ ...attested, lane: z.int().min(1).max(5) });
const airlockSchema = z.object({
  ...attested,
  audience: value.name,
  body_sha256: z
    .string()
    .toLowerCase()
    .regex(/^[0-9a-f]{64}$/, 'must be a SHA-256 in hex'),
  verdict: z.literal('pass'),
});

/** The key comes from the directory, whatever the document says. An unknown name and a wrong signature read alike. */
async function signerOf(
  envelope: Envelope<unknown>,
  name: Name,
  signature: string,
  { snapshot, directory }: Context,
): Promise<Signer> {
  const signer = await directory.lookUp(snapshot, name);
  if (signer && envelope.isSignedBy(signature, signer.key)) return signer;
  throw denied(`the signature of ${name} does not verify with the key that the directory has for that name`);
}

function requireServed(recipient: Name, { snapshot }: Context): void {
  if (!servesRecipient(snapshot, recipient)) throw denied(`it is for ${recipient}, whom this gateway does not serve`);
}

async function checkRelation(document: SignedDocument, context: Context): Promise<RelationDocument> {
  const envelope = openEnvelope(document, relationSchema);
  const { from, to, intents, surfaces, signatures } = envelope.fields;
  if (from === to) throw denied('a relation is between two different names');
  if (surfaces && !surfaces.some((surface) => parseName(surface) === to))
    throw denied(`its surfaces do not name ${to}`);
  const isOperator = (name: Name): boolean => context.snapshot.config.operators.has(name);
  const signers: Signer[] = [];
  for (const [name, signature] of signatures) {
    if (name === from || name === to || isOperator(name))
      signers.push(await signerOf(envelope, name, signature, context));
  }
  const byOperator = signers.some(({ name }) => isOperator(name));
  const byBothEnds = signatures.has(from) && signatures.has(to);
  if (!byOperator && !byBothEnds) throw denied(`it needs the signature of an operator, or of both ${from} and ${to}`);
  requireServed(to, context);
  const { issuedAt, expiresAt } = envelope;
  return {
    type: 'relation',
    id: documentId(document),
    subject: from,
    to,
    intents,
    byOperator,
    byBothEnds,
    signers,
    issuedAt,
    expiresAt,
  };
}

async function checkAttestation<Type extends 'lane' | 'airlock'>(
  type: Type,
  document: SignedDocument,
  envelope: Envelope<z.output<z.ZodObject<typeof attested>>>,
  context: Context,
): Promise<Pick<DocumentRecord, 'id' | 'subject' | 'signers' | 'issuedAt' | 'expiresAt'> & { type: Type }> {
  const { fields, issuedAt, expiresAt } = envelope;
  const signer = await signerOf(envelope, fields.issuer, fields.sig, context);
  if (!context.snapshot.config.attesters.get(signer.name)?.attests.includes(type)) {
    throw denied(`${signer.name} is not configured under attesters with "${type}"`);
  }
  return { type, id: documentId(document), subject: fields.subject, signers: [signer], issuedAt, expiresAt };
}

async function checkByKind(document: SignedDocument, context: Context): Promise<DocumentRecord> {
  switch (document.kind) {
    case DOCUMENT_KINDS.relation:
      return checkRelation(document, context);
    case DOCUMENT_KINDS.lane: {
      const envelope = openEnvelope(document, laneSchema);
      return { ...(await checkAttestation('lane', document, envelope, context)), lane: envelope.fields.lane };
    }
    case DOCUMENT_KINDS.airlock: {
      const envelope = openEnvelope(document, airlockSchema);
      const { audience, body_sha256: bodySha256 } = envelope.fields;
      const record = await checkAttestation('airlock', document, envelope, context);
      requireServed(audience, context);
      return { ...record, audience, bodySha256 };
    }
    default:
      throw denied(`its kind must be ${DOCUMENT_KINDS.relation}, ${DOCUMENT_KINDS.lane} or ${DOCUMENT_KINDS.airlock}`);
  }
}

/** Checks a document's form, dates, signatures and signers' roles. Throws `denied` with the reason. */
export async function checkDocument(document: SignedDocument, context: Context): Promise<DocumentRecord> {
  const record = await checkByKind(document, context);
  // Evidence about a name that nobody has would wait for whoever took it.
  if (!(await context.directory.lookUp(context.snapshot, record.subject)))
    throw denied(`${record.subject} is not in the directory`);
  return record;
}
