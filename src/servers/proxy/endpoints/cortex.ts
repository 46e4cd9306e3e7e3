import { z } from 'zod';
import { advise } from '../../../admission/advice.js';
import * as value from '../../../config/values.js';
import { familyOf, type Name } from '../../../core/names.js';
import { bandOf, joinFloors, legacyLabelOf, meetsFloor, type Posture } from '../../../core/posture.js';
import { Refusal } from '../../../core/refusal.js';
import { viewClaim } from '../../../evidence/claims/records.js';
import type { CheckAnswer, PermissionsAnswer, ResolveAnswer, ResolvedRecord } from '../../../policy/advice.js';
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
  action: value.action,
  target: value.name.optional(),
  required_posture: value.floor.optional(),
});

async function check(request: EndpointRequest, parts: CortexParts): Promise<CheckAnswer> {
  const { snapshot } = request;
  const {
    agent = request.signer?.name,
    action,
    target = snapshot.config.name,
    required_posture: asked,
  } = request.query(checkQuery);
  if (!agent) throw new Refusal('bad_request', 'Say whom the question is about, with ?agent=.');
  const actor = await visibleActor(request, parts, agent);
  const known = mayKnowAction(request, action) ? snapshot.intents.get(action) : undefined;
  const floor: Posture | undefined = known && asked ? joinFloors(known.floor, asked) : (known?.floor ?? asked);
  const intent = { ...(known ?? newIntent(action)), ...(floor && { floor }) };
  const verdict = await advise(parts.evaluator, snapshot, { actor, intent, recipient: target });
  const { decision, reason, needs, gaps } = floor
    ? verdict
    : {
        decision: 'reject' as const,
        reason: `${action} is not an action here. Give required_posture to ask about a floor.`,
        needs: [],
        gaps: [],
      };
  return {
    agent,
    action,
    allowed: decision === 'admit',
    decision,
    reason: actor || decision === 'admit' ? reason : UNKNOWN_OR_HIDDEN,
    route_posture: verdict.posture,
    required_posture: floor ?? null,
    band: bandOf(verdict.posture),
    needs,
    gaps,
  };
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
    details: Object.fromEntries(
      rows.map(({ action, decision, posture: route_posture, reason, needs, gaps }) => [
        action,
        { decision, route_posture, reason, needs, gaps },
      ]),
    ),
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
  if (!signer) return { status: 'not_found', reason: UNKNOWN_OR_HIDDEN };
  // The action's class is left out, because resolving a name must not reveal an owner's score or tiers.
  const { posture, floor, reason, gaps } = await advise(parts.evaluator, snapshot, {
    actor: name,
    intent: withoutClass(intent),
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
