import { z } from 'zod';
import { advise, type AdvisedVerdict, type Question } from '../../../admission/advice.js';
import * as value from '../../../config/values.js';
import { isVouched } from '../../../config/vouched-names.js';
import { familyOf, type Name } from '../../../core/names.js';
import { bandOf, legacyLabelOf, meetsFloor } from '../../../core/posture.js';
import { Refusal } from '../../../core/refusal.js';
import { viewClaim } from '../../../evidence/claims/records.js';
import type { Advice, CheckAnswer, PermissionsAnswer, ResolveAnswer, ResolvedRecord } from '../../../policy/advice.js';
import { isGuardedClass } from '../../../policy/autonomy.js';
import { BUILT_IN_INTENTS, type Intent, newIntent } from '../../../policy/intent.js';
import type { KeyHolder } from '../../../proof/keys.js';
import { type EndpointRequest, type Endpoint, ok } from '../../endpoint.js';
import type { Directory } from '../../../evidence/directory.js';
import type { Claims } from '../../../evidence/claims/claims.js';
import type { Evaluator } from '../../../admission/evaluator.js';

export interface CortexParts {
  directory: Directory;
  claims: Claims;
  evaluator: Evaluator;
}

const MAX_CALL_LENGTH = 2100;
const UNKNOWN_OR_HIDDEN =
  'This name is unknown, or you may not ask about it. Sign the question as that actor, an operator or the agent.';

function mayAskAbout({ snapshot: { config }, signer }: EndpointRequest, name: Name): boolean {
  if (config.discovery === 'open') return true;
  return (
    signer !== undefined && (signer.name === name || signer.name === config.name || config.operators.has(signer.name))
  );
}

/** A name that is hidden from this caller is never looked up, so nothing about the answer can differ from an unknown name's. */
async function visibleActor(
  request: EndpointRequest,
  { directory }: CortexParts,
  name: Name,
): Promise<Name | undefined> {
  return mayAskAbout(request, name) && (await directory.isActive(request.snapshot, name)) ? name : undefined;
}

/** The config's own actions are not shown to an outsider who has proven nothing. */
function mayKnowAction({ snapshot, signer }: EndpointRequest, action: string): boolean {
  return (
    snapshot.config.discovery === 'open' ||
    signer !== undefined ||
    BUILT_IN_INTENTS.some((intent) => intent.action === action)
  );
}

const checkQuery = z.object({
  agent: value.name.optional(),
  action: value.text.max(MAX_CALL_LENGTH),
  target: value.name.optional(),
  required_posture: value.floor.optional(),
  args: z.string().optional(),
  route: value.text.optional(),
});

/** The names of rules are kept from an asker who may not know the actor. */
function adviceOf(verdict: AdvisedVerdict, actor: Name | undefined): Advice {
  const { decision, posture, reason, needs, gaps, findings, mayTighten } = verdict;
  const rules = actor && { rule: findings[0]?.name, may_tighten: mayTighten.length > 0 ? mayTighten : undefined };
  return { decision, route_posture: posture, reason, needs, gaps, ...rules };
}

/** Returns the reason if no route has the call. */
async function adviseOnCall(
  request: EndpointRequest,
  { evaluator }: CortexParts,
  question: Question,
): Promise<AdvisedVerdict | string> {
  try {
    return await advise(evaluator, request.snapshot, question);
  } catch (error) {
    if (error instanceof Refusal && error.code === 'no_route') return error.reason;
    throw error;
  }
}

async function check(request: EndpointRequest, parts: CortexParts): Promise<CheckAnswer> {
  const { snapshot } = request;
  const query = request.query(checkQuery);
  const { agent = request.signer?.name, target = snapshot.config.name, required_posture: floor, args, route } = query;
  if (!agent) throw new Refusal('bad_request', 'Say whom the question is about, with ?agent=.');
  const actor = await visibleActor(request, parts, agent);
  const question = { actor, recipient: target, floor, args };
  const answer = (action: string, verdict: AdvisedVerdict): CheckAnswer => ({
    agent,
    action,
    allowed: verdict.decision === 'admit',
    ...adviceOf(verdict, actor),
    reason: actor || verdict.decision === 'admit' ? verdict.reason : UNKNOWN_OR_HIDDEN,
    required_posture: verdict.floor,
    band: bandOf(verdict.posture),
  });

  // No action has a slash or a colon. Other calls, such as `SendMessage`, are tried if no action has their name.
  const looksLikeCall = /[/:]/.test(query.action);
  const action = looksLikeCall ? query.action : request.query(z.object({ action: value.action })).action;
  const mayKnow = mayKnowAction(request, action);
  const intent = mayKnow && route === undefined ? snapshot.intents.get(action) : undefined;
  if (intent) return answer(action, await advise(parts.evaluator, snapshot, { ...question, intent }));
  const onCall = mayKnow ? await adviseOnCall(request, parts, { ...question, call: query.action, route }) : undefined;
  if (typeof onCall === 'object') return answer(query.action, onCall);

  const unknown = { ...newIntent(action), ...(floor && { floor }) };
  const verdict = await advise(parts.evaluator, snapshot, {
    actor,
    recipient: target,
    intent: unknown,
    withoutRules: true,
  });
  const isCall = looksLikeCall || route !== undefined;
  if (floor && !isCall) return answer(action, verdict);
  const reason = (isCall && onCall) || `${action} is not an action here. Give required_posture to ask about a floor.`;
  return { ...answer(action, { ...verdict, decision: 'reject', reason, needs: [], gaps: [] }), required_posture: null };
}

/** `actor` is absent for a name that is unknown or hidden. */
export async function permissionsOf(
  request: EndpointRequest,
  { evaluator }: Pick<CortexParts, 'evaluator'>,
  agent: Name,
  actor: Name | undefined,
): Promise<PermissionsAnswer> {
  const { snapshot } = request;
  const rows = [];
  for (const intent of snapshot.intents.values()) {
    if (mayKnowAction(request, intent.action))
      rows.push({
        action: intent.action,
        ...(await advise(evaluator, snapshot, { actor, intent, recipient: snapshot.config.name })),
      });
  }
  const posture = rows.find(({ action }) => action === 'ipoll_push')?.posture ?? '#00000';
  return {
    agent,
    route_posture: posture,
    band: bandOf(posture),
    legacy_label: legacyLabelOf(posture),
    actions: Object.fromEntries(rows.map(({ action, decision }) => [action, decision === 'admit'])),
    required_posture: Object.fromEntries(rows.map(({ action, floor }) => [action, floor])),
    details: Object.fromEntries(rows.map((row) => [row.action, adviceOf(row, actor)])),
    reason: actor ? undefined : UNKNOWN_OR_HIDDEN,
  };
}

async function recordOf(
  { name, key }: KeyHolder,
  { snapshot }: EndpointRequest,
  { claims }: CortexParts,
): Promise<ResolvedRecord> {
  const common = { domain: name, agent: name.replace(/\.aint$/, ''), status: 'active', public_key: key } as const;
  if (snapshot.keys.byName.has(name)) return { ...common, source: 'config' };
  const claim = await claims.find(name);
  if (claim?.status !== 'active') return { ...common, source: 'hub' };
  const { description, capabilities, verifications } = viewClaim(claim);
  return { ...common, source: 'claim', description, capabilities, verifications };
}

function withoutClass(intent: Intent): Intent {
  return { ...intent, class: undefined, requireBound: intent.requireBound || isGuardedClass(intent.class ?? '') };
}

async function resolve(request: EndpointRequest, parts: CortexParts): Promise<ResolveAnswer> {
  const { snapshot } = request;
  const name = request.nameParameter('name');
  const { action } = request.query(z.object({ action: value.action.default('ipoll_push') }));
  const intent = mayKnowAction(request, action) ? snapshot.intents.get(action) : undefined;
  if (!intent) throw new Refusal('bad_request', `${action} is not an action here.`);
  const visible = name === snapshot.config.name || mayAskAbout(request, name);
  const signer = visible ? await parts.directory.lookUp(snapshot, name) : undefined;
  if (!signer) {
    const isVouchedFor = visible && isVouched(snapshot, name) && (await parts.directory.isActive(snapshot, name));
    const reason = isVouchedFor
      ? 'This name has no key on record: an attester or an issuer vouches for it.'
      : UNKNOWN_OR_HIDDEN;
    return { status: 'not_found', reason };
  }
  // The action's class and rules are left out: resolving a name must not reveal an owner's tiers or a budget's use.
  const { posture, floor, reason, gaps } = await advise(parts.evaluator, snapshot, {
    actor: name,
    intent: withoutClass(intent),
    withoutRules: true,
    recipient: snapshot.config.name,
  });
  return {
    status: 'found',
    domain: name,
    public_key: signer.key,
    action,
    route_posture: posture,
    required_posture: floor,
    route_posture_ok:
      meetsFloor(posture, floor, snapshot.settings) && (intent.families?.includes(familyOf(name)) ?? true),
    reason,
    gaps,
    record: await recordOf(signer, request, parts),
  };
}

export const CORTEX_ENDPOINTS: Endpoint<CortexParts>[] = [
  {
    methods: ['GET'],
    path: '/api/cortex/check',
    handle: async (request, parts) => ok(await check(request, parts)),
  },
  {
    methods: ['GET'],
    path: '/api/ains/resolve/{name}',
    handle: async (request, parts) => ok(await resolve(request, parts)),
  },
  {
    methods: ['GET'],
    path: '/api/cortex/permissions/{name}',
    async handle(request, parts) {
      const agent = request.nameParameter('name');
      return ok(await permissionsOf(request, parts, agent, await visibleActor(request, parts, agent)));
    },
  },
];
