import { offlineRequest } from '../../admission/request.js';
import { classifyByRoute, hasOpenAction, routeOf, routingOf } from '../../admission/routes.js';
import { sampleCall } from '../../admission/sample-call.js';
import { ownerOf, type Snapshot } from '../../config/snapshot.js';
import { issuerOf, isVouched } from '../../config/vouched-names.js';
import type { Name } from '../../core/names.js';
import { Refusal } from '../../core/refusal.js';
import { signedRelation } from '../../evidence/documents/records.js';
import type { StoredEvidence } from '../../evidence/kind.js';
import type { Caller } from '../../policy/derive-posture.js';
import { routeName } from '../../protocols/route.js';
import type { CaseFile, PolicyCase } from './case-file.js';
import { decideOffline, type OfflineDecision, refusedOrThrown } from './offline.js';

export interface CaseResult {
  name: string;
  passed: boolean;
  /** Where the case is, and how the decision differs from what it expects. */
  miss?: string;
  /** `policy test --json` prints it under this name. */
  ruling: OfflineDecision;
}

function storedEvidence(snapshot: Snapshot, { actor, evidence }: PolicyCase, now: number): StoredEvidence {
  const { relation, channel, lane, sync_score: score, overrides } = evidence;
  const owner = actor && ownerOf(snapshot, actor);
  const terms = relation && {
    intents: relation.intents,
    byOperator: relation.signed_by.includes('operator'),
    byBothEnds: relation.signed_by.includes('both'),
  };
  return {
    signedRelations: terms && [signedRelation(terms, relation.expired ? now : undefined)],
    channels: channel && [{ scope: channel }],
    lanes: lane === undefined ? undefined : [{ lane }],
    owner: owner && { name: owner, score, overrides },
  };
}

/** Throws if the config would refuse a valid signature of this actor. */
function requireProvable(snapshot: Snapshot, known: readonly Name[], actor: Name, scheme: string): void {
  const { config, keys } = snapshot;
  if (!config.proofs.some((accepted) => accepted === scheme))
    throw new Refusal('malformed_proof', `${scheme} is not under proofs.`);
  if ((scheme === 'bearer') !== (issuerOf(snapshot, actor) !== undefined))
    throw new Refusal('bad_proof', `A bearer token is the proof of an issuer's names, and of no others.`);
  if (!keys.byName.has(actor) && !known.includes(actor) && !isVouched(snapshot, actor))
    throw new Refusal('bad_proof', `${actor} is neither in the config nor under "known" in the cases.`);
}

function targetAndBody(snapshot: Snapshot, request: PolicyCase['request']): { target: string; text?: string } {
  const { service, path, call, args, body = args } = request;
  const text = typeof body === 'string' || body === undefined ? body : JSON.stringify(body);
  if (call === undefined) return { target: path ?? '/', text };
  const route = path && routeName({ service, path });
  const sample = sampleCall(snapshot, routingOf(snapshot, service).routes.routes, { call, args: text, route });
  return { target: sample.target, text: sample.body.toString() };
}

async function decideCase(snapshot: Snapshot, known: readonly Name[], given: PolicyCase): Promise<OfflineDecision> {
  const { actor, proof, evidence, request, at: now = Date.now() } = given;
  const { target, text } = targetAndBody(snapshot, request);
  const method = request.method ?? (text === undefined ? 'GET' : 'POST');
  const head = {
    service: request.service,
    method,
    target,
    headers: Object.entries(request.headers).flat(),
  };
  const streamed = routeOf(offlineRequest(snapshot, head))?.entry.stream ?? false;
  const body = streamed ? undefined : Buffer.from(text ?? '');
  if (body && body.length > snapshot.config.limits.body)
    throw new Refusal('too_large', 'The body is over limits.body.');
  const authenticate = (): Caller | undefined => {
    if (request.service && actor) return { name: actor, bound: true, challenged: false };
    if (!actor) return undefined;
    if (streamed && text && proof === 'ainternet')
      throw new Refusal('malformed_proof', 'An ainternet proof cannot cover a streamed body.');
    requireProvable(snapshot, known, actor, proof === 'bound' ? 'rfc9421' : proof);
    if (proof === 'bearer') return { name: actor, bound: false, challenged: false, bearer: true };
    return { name: actor, bound: proof === 'bound' && !streamed, challenged: evidence.challenge };
  };
  return decideOffline(
    { ...offlineRequest(snapshot, { ...head, body }), airlocked: evidence.airlock },
    { authenticate, isOpen: hasOpenAction, classify: classifyByRoute },
    { evidence: storedEvidence(snapshot, given, now), now, budgetUsed: evidence.budget_used },
  );
}

function differences(expected: PolicyCase['expect'], actual: OfflineDecision): string[] {
  const shown = (found: string | readonly string[] | undefined): string =>
    (typeof found === 'object' ? found.toSorted().join(',') : found) || 'none';
  return (Object.keys(expected) as (keyof typeof expected)[])
    .filter((key) => shown(expected[key]) !== shown(actual[key]))
    .map((key) => `expected ${key} ${shown(expected[key])}, got ${shown(actual[key])}`);
}

/** Decides each case as `mode: enforce` would, with no server and no store. */
export function runCases(snapshot: Snapshot, file: CaseFile): Promise<CaseResult[]> {
  return Promise.all(
    file.cases.map(async (given, index) => {
      const actual = await decideCase(snapshot, file.known, given).catch(refusedOrThrown);
      const found = differences(given.expect, actual);
      const miss = found.length > 0 ? file.locate(index, found.join('; ')) : undefined;
      return { name: given.name, passed: !miss, miss, ruling: actual };
    }),
  );
}
