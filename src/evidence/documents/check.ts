import { z } from 'zod';
import { servesRecipient } from '../../config/snapshot.js';
import * as value from '../../config/values.js';
import { type Name, parseName } from '../../core/names.js';
import { MESSAGE_ACTIONS } from '../../policy/intent.js';
import { DOCUMENT_KINDS, type SignedDocument } from '../../proof/documents.js';
import type { Signer } from '../../proof/keys.js';
import type { Context } from '../kind.js';
import { denied, type ParsedDocument, parseDocument, period } from './parse.js';
import { type DocumentBase, type DocumentRecord, mayAttest, type RelationDocument } from './records.js';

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

/** The key comes from the directory, never the document. An unknown name and a wrong signature get the same message. */
async function signerOf(
  parsed: ParsedDocument<unknown>,
  name: Name,
  signature: string,
  { snapshot, directory }: Context,
): Promise<Signer> {
  const signer = await directory.lookUp(snapshot, name);
  if (signer && parsed.isSignedBy(signature, signer.key)) return signer;
  throw denied(`the signature of ${name} does not verify with the key that the directory has for that name`);
}

function requireServed(recipient: Name, { snapshot }: Context): void {
  if (!servesRecipient(snapshot, recipient)) throw denied(`it is for ${recipient}, whom this gateway does not serve`);
}

async function checkRelation(document: SignedDocument, context: Context): Promise<RelationDocument> {
  const parsed = parseDocument(document, relationSchema);
  const { from, to, intents, surfaces, signatures } = parsed.fields;
  if (from === to) throw denied('a relation is between two different names');
  if (surfaces && !surfaces.some((surface) => parseName(surface) === to))
    throw denied(`its surfaces do not name ${to}`);
  const isOperator = (name: Name): boolean => context.snapshot.config.operators.has(name);
  const signers: Signer[] = [];
  for (const [name, signature] of signatures) {
    if (name === from || name === to || isOperator(name))
      signers.push(await signerOf(parsed, name, signature, context));
  }
  const byOperator = signers.some(({ name }) => isOperator(name));
  const byBothEnds = signatures.has(from) && signatures.has(to);
  if (!byOperator && !byBothEnds) throw denied(`it needs the signature of an operator, or of both ${from} and ${to}`);
  requireServed(to, context);
  return { type: 'relation', ...parsed.common, subject: from, to, intents, byOperator, byBothEnds, signers };
}

async function checkAttestation(
  type: 'lane' | 'airlock',
  parsed: ParsedDocument<{ subject: Name; issuer: Name; sig: string }>,
  context: Context,
): Promise<DocumentBase> {
  const { subject, issuer, sig } = parsed.fields;
  const signer = await signerOf(parsed, issuer, sig, context);
  if (!mayAttest(context.snapshot, issuer, type))
    throw denied(`${issuer} is not configured under attesters with "${type}"`);
  return { ...parsed.common, subject, signers: [signer] };
}

async function checkByKind(document: SignedDocument, context: Context): Promise<DocumentRecord> {
  switch (document.kind) {
    case DOCUMENT_KINDS.relation:
      return checkRelation(document, context);
    case DOCUMENT_KINDS.lane: {
      const parsed = parseDocument(document, laneSchema);
      return { type: 'lane', ...(await checkAttestation('lane', parsed, context)), lane: parsed.fields.lane };
    }
    case DOCUMENT_KINDS.airlock: {
      const parsed = parseDocument(document, airlockSchema);
      const { audience, body_sha256: bodySha256 } = parsed.fields;
      const record = await checkAttestation('airlock', parsed, context);
      requireServed(audience, context);
      return { type: 'airlock', ...record, audience, bodySha256 };
    }
    default:
      throw denied(`its kind must be ${DOCUMENT_KINDS.relation}, ${DOCUMENT_KINDS.lane} or ${DOCUMENT_KINDS.airlock}`);
  }
}

/** Checks a document's form, dates, signatures and signers' roles. Throws `denied` with the reason. */
export async function checkDocument(document: SignedDocument, context: Context): Promise<DocumentRecord> {
  const record = await checkByKind(document, context);
  // Otherwise whoever is given the name later would inherit this evidence.
  if (!(await context.directory.isActive(context.snapshot, record.subject)))
    throw denied(`${record.subject} is not in the directory`);
  return record;
}
