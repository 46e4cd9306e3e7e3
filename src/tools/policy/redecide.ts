import { noRoute } from '../../admission/refusals.js';
import { type Classification, offlineRequest, type ReceivedRequest } from '../../admission/request.js';
import { classifyCall, routeOf, ruleSetsOf } from '../../admission/routes.js';
import { ownerOf, servesRecipient, type Snapshot } from '../../config/snapshot.js';
import { isVouchedBy } from '../../config/vouched-names.js';
import { familyOf, type Name } from '../../core/names.js';
import { orRefusal, Refusal, type RefusalCode } from '../../core/refusal.js';
import type { StoredEvidence } from '../../evidence/kind.js';
import { configuredScore } from '../../evidence/owner-settings.js';
import { relationBasis } from '../../evidence/relations.js';
import { classesOf, isOpen } from '../../policy/evaluate.js';
import type { RuleSet } from '../../policy/rules.js';
import { plainValues, type RequestValues } from '../../protocols/request-values.js';
import { type Call, isRead } from '../../protocols/route.js';
import type { Receipt } from '../../receipts/receipt.js';
import { KeptValues } from './kept-values.js';
import { decideOffline, type OfflineDecision, refused, refusedOrThrown } from './offline.js';
import { type ReplayedBudgets, ReplayedRules } from './replayed-rules.js';

export interface ReplayContext {
  candidate: Snapshot;
  /** The config in force, where it can be read. It shows which entries the candidate edits. */
  current?: Snapshot;
  /** Names that the receipts show to have been claimed. */
  claimed: ReadonlySet<Name>;
  budgets: ReplayedBudgets;
  /** The rule sets that have been judged for earlier receipts of the same request. */
  judged: Set<RuleSet>;
}

/** A receipt has too little to decide on. Reports group by the message, so it must not name one receipt. */
export class Undecidable extends Error {}

export type DecisionReceipt = Receipt & Required<Pick<Receipt, 'actor' | 'decision' | 'method' | 'path'>>;

const UNDER_ANY_CONFIG: readonly (RefusalCode | undefined)[] = ['sender_mismatch', 'not_yours'];
const BEFORE_EVIDENCE: readonly (RefusalCode | undefined)[] = ['no_route', 'wrong_recipient'];
const BY_POLICY: readonly (RefusalCode | undefined)[] = [undefined, 'below_floor', 'denied', ...BEFORE_EVIDENCE];

/** No receipt says whether an MCP or A2A call had an id. All but these are taken to have had one. */
const NEVER_AWAITED: readonly (string | undefined)[] = ['notification', 'response', 'DELETE'];

function requireKnown({ candidate, claimed }: ReplayContext, { actor, vouched_by: voucher }: DecisionReceipt): void {
  const { config, keys } = candidate;
  if (voucher) {
    if (isVouchedBy(candidate, voucher, actor)) return;
    throw new Refusal('bad_proof', `In the candidate config, ${voucher} does not vouch for ${actor}.`);
  }
  if (keys.byName.has(actor) || claimed.has(actor)) return;
  if (familyOf(actor) === 'aint' && (config.ains.hub !== undefined || config.claims !== 'closed'))
    throw new Undecidable('the actor is not in the candidate, and may have a key from a claim or the hub');
  throw new Refusal('bad_proof', `${actor} is not in the candidate config.`);
}

/** The recorded call takes the place of the body, which no receipt holds. */
function classifyAgain(request: ReceivedRequest, receipt: DecisionReceipt): Classification {
  const { method, action, operation, recipient, declared_class: declaredClass } = receipt;
  const { config, intents } = request.snapshot;
  const call: Call = { operation, recipient, declaredClass };
  const intent = intents.get(action ?? '');
  if (intent?.servedBy === 'admin')
    return { actions: [{ intent, holdable: false, gatewayRead: isRead(method) }], call: {}, recipient: config.name };
  const route = routeOf(request)?.entry;
  if (!route) throw noRoute();
  if ((route.adapter || route.actions.length > 1) && operation === undefined)
    throw new Undecidable('its route takes the action from the body, and no operation was recorded');
  const awaited = route.adapter && !NEVER_AWAITED.includes(operation) ? { digest: () => '' } : undefined;
  return classifyCall(request, route, { ...call, awaited });
}

/** What was set through the admin API wins over the file only until that entry is edited. */
function evidenceUnder(
  { candidate, current = candidate }: ReplayContext,
  { actor, evidence }: DecisionReceipt,
): StoredEvidence {
  const stored: StoredEvidence = { ...evidence };
  const { owner } = stored;
  if (relationBasis(current, actor) !== relationBasis(candidate, actor)) stored.relation = undefined;
  if (owner && configuredScore(current, owner.name) !== configuredScore(candidate, owner.name))
    stored.owner = { ...owner, score: undefined };
  return stored;
}

function requireEvidence(
  { candidate, current }: ReplayContext,
  receipt: DecisionReceipt,
  { actions: [action], recipient }: Classification,
): void {
  const { actor, code } = receipt;
  if (!servesRecipient(candidate, recipient)) return;
  const hasClass = classesOf(action).length > 0;
  if (BEFORE_EVIDENCE.includes(code) && (hasClass || !isOpen(action.intent, candidate.settings)))
    throw new Undecidable('it now reaches the policy, but was refused before its evidence was read');
  const owner = ownerOf(candidate, actor);
  if (hasClass && owner && current?.config.owners.has(owner) && owner !== ownerOf(current, actor))
    throw new Undecidable('the actor has another owner now, whose settings were not recorded');
}

function requestOf(snapshot: Snapshot, { method, path, service, airlocked }: DecisionReceipt): ReceivedRequest {
  return { ...offlineRequest(snapshot, { method, target: path, service }), airlocked };
}

/** The rule sets that the gateway applied, if the config that it then had is at hand. */
function ruleSetsThen({ candidate, current }: ReplayContext, receipt: DecisionReceipt): RuleSet[] {
  const snapshot = [current, candidate].find((config) => config?.hash === receipt.policy);
  if (!snapshot?.ruleSets.size || BEFORE_EVIDENCE.includes(receipt.code)) return [];
  const then = orRefusal(() => classifyAgain(requestOf(snapshot, receipt), receipt));
  const actions = then instanceof Refusal ? [] : then.actions.filter(({ intent }) => intent.action === receipt.action);
  return actions.flatMap((action) => ruleSetsOf(snapshot, action));
}

function rulesFor(
  context: ReplayContext,
  receipt: DecisionReceipt,
  request: ReceivedRequest,
  { actions, route }: Classification,
): { rules: ReplayedRules; values: RequestValues } {
  const { candidate, budgets, judged } = context;
  const ruleSets = ruleSetsThen(context, receipt);
  const kept = new KeptValues(
    receipt.shown,
    ruleSets.flatMap(({ show }) => show),
  );
  const parameters = (route && routeOf(request)?.parameters) ?? {};
  const values = { ...plainValues({ method: receipt.method, target: request.target, parameters }), ...kept.variables };
  const owner = ownerOf(candidate, receipt.actor) ?? '';
  const variables = { actor: receipt.actor, owner, now: new Date(receipt.at), ...values };
  return {
    rules: new ReplayedRules(candidate, actions, { receipt, ruleSets, kept, variables }, budgets, judged),
    values,
  };
}

/** Takes the rule sets of an approved action as judged and, if it `spends`, counts it toward the candidate's budgets. */
export function noteApproved(context: ReplayContext, receipt: DecisionReceipt, spends: boolean): void {
  try {
    const request = requestOf(context.candidate, receipt);
    rulesFor(context, receipt, request, classifyAgain(request, receipt)).rules.spend(spends, true);
  } catch (error) {
    // Its own decision is then reported as refused or undecided.
    if (!(error instanceof Refusal || error instanceof Undecidable)) throw error;
  }
}

/** What the candidate would have decided at the receipt's own time. Throws `Undecidable` rather than guess. */
export async function redecide(context: ReplayContext, receipt: DecisionReceipt): Promise<OfflineDecision> {
  const { actor, action, code, decision, path, scheme } = receipt;
  const { candidate } = context;
  if (code && UNDER_ANY_CONFIG.includes(code))
    return refused({ code, reason: 'No config allows what it said.' }, action);
  if (!BY_POLICY.includes(code))
    throw new Undecidable(`it was refused as ${code}, which rests on its body or on the load`);
  if (receipt.step !== undefined || (receipt.hold !== undefined && decision !== 'hold'))
    throw new Undecidable('it followed an earlier hold');
  if (path.endsWith('…')) throw new Undecidable('its path was too long to be recorded whole');
  if (action === 'owner_admin' || (action === undefined && code === 'denied'))
    throw new Undecidable('it was an admin request of someone who is no operator');
  if (code === 'denied' && receipt.tier !== 'never')
    throw new Undecidable('it was denied by something other than the policy, such as a withheld tool');
  try {
    const request = requestOf(candidate, receipt);
    const classification = classifyAgain(request, receipt);
    const { actions, route, call } = classification;
    if (scheme && actions[0].intent.servedBy !== 'admin' && !candidate.config.proofs.includes(scheme))
      throw new Refusal('malformed_proof', `${scheme} is not under proofs.`);
    requireKnown(context, receipt);
    requireEvidence(context, receipt, classification);
    const identity = {
      name: actor,
      bound: receipt.bound === true && !route?.stream,
      challenged: !!receipt.challenged,
      bearer: scheme === 'bearer' || undefined,
    };
    const { rules, values } = rulesFor(context, receipt, request, classification);
    const decideIf = (unknownApply: boolean): Promise<OfflineDecision> =>
      decideOffline(
        request,
        {
          authenticate: () => identity,
          classify: () => ({ ...classification, actions: rules.actionsIf(unknownApply), values }),
        },
        { evidence: evidenceUnder(context, receipt), now: Date.parse(receipt.at) },
      );
    // Rules only tighten, so if the two extremes agree, the rules that cannot be judged make no difference.
    const replayed = await decideIf(false);
    if (rules.unknown.length > 0 && (await decideIf(true)).decision !== replayed.decision) {
      rules.spend(replayed.decision === 'admit' ? undefined : false, false);
      throw new Undecidable(rules.whyUnknown());
    }
    rules.spend(replayed.decision === 'admit', replayed.decision === decision);
    if (call.awaited && decision === 'reject' && code !== 'denied' && replayed.decision === 'hold')
      throw new Undecidable('it was an MCP or A2A call that may have been unable to wait');
    return replayed;
  } catch (error) {
    return refusedOrThrown(error);
  }
}
