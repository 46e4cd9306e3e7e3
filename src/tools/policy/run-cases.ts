import { classify, hasOpenAction, unsigned } from '../../admission/classify.js';
import { ownerOf, type Snapshot } from '../../config/snapshot.js';
import { headerFields } from '../../core/headers.js';
import type { Name } from '../../core/names.js';
import { Refusal } from '../../core/refusal.js';
import { coveredIntents } from '../../evidence/documents/records.js';
import type { StoredEvidence } from '../../evidence/kind.js';
import { parseTarget } from '../../protocols/target.js';
import type { CaseFile, PolicyCase } from './case-file.js';
import { classifyCall, refused, ruleOn, type Ruling } from './offline.js';

export interface CaseResult {
  name: string;
  passed: boolean;
  /** Where the case is, and how the ruling differs from what it expects. */
  miss?: string;
  ruling: Ruling;
}

function storedEvidence(snapshot: Snapshot, { actor, evidence }: PolicyCase, now: number): StoredEvidence {
  const { relation, channel, lane, sync_score: score, overrides } = evidence;
  const owner = actor && ownerOf(snapshot, actor);
  const [to, byBothEnds] = [snapshot.config.name, relation?.signed_by.includes('both') ?? false];
  const document = {
    type: 'relation',
    id: '',
    subject: actor ?? to,
    to,
    byBothEnds,
    signers: [],
    issuedAt: now,
    expiresAt: now,
  } as const;
  return {
    signedRelations: relation && [
      {
        intents: coveredIntents({
          ...document,
          intents: relation.intents,
          byOperator: relation.signed_by.includes('operator'),
        }),
        consent: byBothEnds ? 5 : 4,
        expiresAt: relation.expired ? now : undefined,
      },
    ],
    channels: channel && [{ scope: channel }],
    lanes: lane === undefined ? undefined : [{ lane }],
    owner: owner && { name: owner, score, overrides },
  };
}

/** What the config would have against a valid signature of this actor. */
function requireProvable({ config, keys }: Snapshot, known: readonly Name[], actor: Name, scheme: string): void {
  if (!config.proofs.some((accepted) => accepted === scheme))
    throw new Refusal('malformed_proof', `${scheme} is not under proofs.`);
  if (!keys.byName.has(actor) && !known.includes(actor))
    throw new Refusal('bad_proof', `${actor} is neither in the config nor under "known" in the cases.`);
}

function rulingOf(snapshot: Snapshot, known: readonly Name[], given: PolicyCase): Ruling {
  const { actor, proof, evidence, request, at: now = Date.now() } = given;
  const text =
    typeof request.body === 'string' || request.body === undefined ? request.body : JSON.stringify(request.body);
  const method = request.method ?? (text === undefined ? 'GET' : 'POST');
  const target = parseTarget(request.path);
  const match = snapshot.routes.soleMatch(method, target.segments);
  const streamed = match?.entry.stream ?? false;
  const body = streamed ? undefined : Buffer.from(text ?? '');
  if (body && body.length > snapshot.config.limits.body)
    throw new Refusal('too_large', 'The body is over limits.body.');
  if (!actor && !hasOpenAction(snapshot, method, match)) throw unsigned();
  if (actor && streamed && text && proof === 'ainternet')
    throw new Refusal('malformed_proof', 'An ainternet proof cannot cover a streamed body.');
  if (actor) requireProvable(snapshot, known, actor, proof === 'bound' ? 'rfc9421' : proof);
  const headers = headerFields(Object.entries(request.headers).flat());
  const classified = classify(snapshot, { method, target, headers, body }, match, actor);
  const circumstances = {
    caller: actor && { name: actor, bound: proof === 'bound' && !streamed, challenged: evidence.challenge },
    evidence: storedEvidence(snapshot, given, now),
    airlocked: evidence.airlock,
    now,
  };
  const ruling = ruleOn(snapshot, classified, circumstances);
  if (ruling.decision === 'reject') return ruling;
  // Each further action of an MCP or A2A call must be admitted by itself, and none can wait.
  for (const operation of classified.call.additionalOperations ?? []) {
    const further = classifyCall(snapshot, { method, target }, match, { operation }, actor);
    if (further.intent === classified.intent) continue;
    const verdict = ruleOn(snapshot, further, { ...circumstances, airlocked: false });
    if (verdict.decision !== 'admit') return verdict;
  }
  return ruling;
}

function differences(expected: PolicyCase['expect'], ruling: Ruling): string[] {
  const shown = (found: string | readonly string[] | undefined): string =>
    (typeof found === 'object' ? found.toSorted().join(',') : found) || 'none';
  return (Object.keys(expected) as (keyof typeof expected)[])
    .filter((key) => shown(expected[key]) !== shown(ruling[key]))
    .map((key) => `expected ${key} ${shown(expected[key])}, got ${shown(ruling[key])}`);
}

/** Decides each case as `mode: enforce` would, with no server and no store. */
export function runCases(snapshot: Snapshot, file: CaseFile): CaseResult[] {
  return file.cases.map((given, index) => {
    let ruling: Ruling;
    try {
      ruling = rulingOf(snapshot, file.known, given);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      ruling = refused(error.code === 'no_route' && !given.actor ? unsigned() : error);
    }
    const found = differences(given.expect, ruling);
    const miss = found.length > 0 ? file.locate(index, found.join('; ')) : undefined;
    return { name: given.name, passed: !miss, miss, ruling };
  });
}
