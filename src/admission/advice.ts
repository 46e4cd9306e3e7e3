import { servesRecipient, type Snapshot } from '../config/snapshot.js';
import { issuerOf } from '../config/vouched-names.js';
import type { Name } from '../core/names.js';
import { digitsOf, joinFloors, type Posture } from '../core/posture.js';
import { isGuardedClass, isStricter } from '../policy/autonomy.js';
import { classesOf } from '../policy/evaluate.js';
import { type Expression, readsAny } from '../policy/expression.js';
import type { Intent } from '../policy/intent.js';
import type { Finding, RuleSet } from '../policy/rules.js';
import type { Verdict } from '../policy/verdict.js';
import { acceptsBoundProofs } from '../proof/registry.js';
import { readValues } from '../protocols/request-values.js';
import { BUILT_IN_ROUTES } from '../protocols/route-table.js';
import type { Route } from '../protocols/route.js';
import { assess } from './admit.js';
import type { Evaluator } from './evaluator.js';
import { wrongRecipient } from './refusals.js';
import { type Action, type Classification, offlineRequest, type ReceivedRequest } from './request.js';
import { classifyByRoute, ruleSetsOf } from './routes.js';
import { type NamedCall, requireJsonArguments, sampleCall } from './sample-call.js';

interface Asked {
  /** Absent for a caller without a proof. */
  actor: Name | undefined;
  recipient: Name;
  /** JSON text. Without it, the rules that read `args` are left out. */
  args?: string;
  /** A floor on top of the action's own. */
  floor?: Posture;
  withoutRules?: boolean;
}

export type Question = Asked & ({ intent: Intent } | NamedCall);

export interface AdvisedVerdict extends Verdict {
  /** The rules and budgets that were left out because they read more of a request, and that would tighten the tier. */
  mayTighten: string[];
}

/** A hypothetical request. */
interface Sample {
  request: ReceivedRequest;
  classification: Classification;
  streamed?: boolean;
}

/** Only the gateway's own agent calls services. */
function serviceRoutesOf({ config, services }: Snapshot, actor: Name | undefined): Route[] {
  return actor === config.name ? [...services.values()].flatMap(({ routes }) => routes.routes) : [];
}

function sampleOfIntent(snapshot: Snapshot, { actor, intent, recipient, args }: Asked & { intent: Intent }): Sample {
  requireJsonArguments(args);
  const carries = ({ actions }: Route): boolean => actions.includes(intent.action);
  const inbound = [...BUILT_IN_ROUTES, ...snapshot.routes.routes].filter(carries);
  const routes = inbound.length > 0 ? inbound : serviceRoutesOf(snapshot, actor).filter(carries);
  const onAllRoutes = (test: (route: Route) => boolean): boolean => routes.length > 0 && routes.every(test);
  const onlyReads = ({ methods }: Route): boolean => methods?.every((method) => method === 'GET') ?? false;
  const holdable = !onAllRoutes((route) => (onlyReads(route) && !route.waits) || route.stream === true);
  const action = { intent, holdable, gatewayRead: intent.servedBy === 'gateway' && onAllRoutes(onlyReads) };

  const request = offlineRequest(snapshot, { method: 'GET', target: '/', service: routes[0]?.service });
  const withBody = { ...request.http, target: request.target, body: Buffer.from(args ?? ''), parameters: {}, actor };
  const reads = ruleSetsOf(snapshot, action).map((ruleSet) => ruleSet.reads);
  const { values } = readValues({ ...withBody, maxJsonDepth: snapshot.config.limits.json_depth }, {}, reads);
  const streamed = onAllRoutes(({ stream }) => stream === true);
  return { request, classification: { actions: [action], call: {}, values, recipient }, streamed };
}

function sampleOfCall(snapshot: Snapshot, question: Asked & NamedCall): Sample {
  const routes = [...snapshot.routes.routes, ...serviceRoutesOf(snapshot, question.actor)];
  const { route, ...parts } = sampleCall(snapshot, routes, question);
  const request = { ...offlineRequest(snapshot, parts), match: { entry: route, parameters: {} } };
  return { request, classification: classifyByRoute({ ...request, identity: undefined }) };
}

/** Takes the rules that read what the question does not give out of the actions, and adds them to `leftOut`. */
function actionsAsAsked(snapshot: Snapshot, { actions }: Classification, asked: Asked, leftOut: Finding[]): Action[] {
  const isUnknown = (expression: Expression | undefined): boolean =>
    expression !== undefined &&
    (readsAny(expression, ['method', 'path', 'params', 'query']) ||
      (asked.args === undefined && readsAny(expression, ['args'])));
  const narrowed = (ruleSet: RuleSet): RuleSet => {
    const { rules, budget } = ruleSet;
    const unknown = rules.filter(({ condition }) => isUnknown(condition));
    leftOut.push(...unknown, ...(budget && isUnknown(budget.sum) ? [budget] : []));
    return {
      ...ruleSet,
      rules: rules.filter((rule) => !unknown.includes(rule)),
      budget: isUnknown(budget?.sum) ? undefined : budget,
    };
  };
  return actions.map((action) => ({
    ...action,
    intent: asked.floor ? { ...action.intent, floor: joinFloors(action.intent.floor, asked.floor) } : action.intent,
    ruleSets: asked.withoutRules ? [] : ruleSetsOf(snapshot, action).map(narrowed),
  }));
}

/** The signature is taken to be fresh, and bound only where an action needs that. */
function isBound({ request: { snapshot, service }, streamed }: Sample, action: Action): boolean {
  const { requireBound, floor, servedBy } = action.intent;
  const needsBinding = requireBound || digitsOf(floor).M === 9 || classesOf(action).some(isGuardedClass);
  const takesBoundProofs = servedBy === 'admin' || acceptsBoundProofs(snapshot.config.proofs);
  return service !== undefined || (needsBinding && takesBoundProofs && !streamed);
}

/**
 * What enforcement would decide now. It spends nothing, so it takes no account of rate limits or Airlock attestations.
 * Throws a `Refusal` for a call that has no route, and for arguments that rules cannot judge.
 */
export async function advise(evaluator: Evaluator, snapshot: Snapshot, question: Question): Promise<AdvisedVerdict> {
  const { actor, recipient } = question;
  const sample = 'intent' in question ? sampleOfIntent(snapshot, question) : sampleOfCall(snapshot, question);
  const leftOut: Finding[] = [];
  const actions = actionsAsAsked(snapshot, sample.classification, question, leftOut) as [Action, ...Action[]];
  const bearer = actor && issuerOf(snapshot, actor) && true;
  const bound = !bearer && actions.some((action) => isBound(sample, action));
  const assessment = await assess(sample.request, {
    authenticate: () => actor && { name: actor, bound, challenged: false, bearer },
    isOpen: () => true,
    classify: () => ({ ...sample.classification, actions, recipient }),
    evaluator,
  });
  if (!assessment.evaluation) throw assessment.refusal;
  const { verdict } = assessment.evaluation;
  if (!servesRecipient(snapshot, recipient)) {
    const { reason } = wrongRecipient(recipient);
    return { ...verdict, decision: 'reject', gaps: [], needs: [], findings: [], reason, mayTighten: [] };
  }
  const stricter = leftOut.filter(({ tier }) => isStricter(tier, verdict.tier ?? 'act_and_tell'));
  const mayTighten = verdict.decision === 'reject' ? [] : [...new Set(stricter.map(({ name }) => name))];
  return { ...verdict, mayTighten };
}
