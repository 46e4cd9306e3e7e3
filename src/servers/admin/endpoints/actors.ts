import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import { ownerOf, type Snapshot } from '../../../config/snapshot.js';
import { isVouched } from '../../../config/vouched-names.js';
import { isExact } from '../../../core/name-patterns.js';
import { type Name, parseName } from '../../../core/names.js';
import type { HoldReader } from '../../../store/hold.js';
import { ACTIVE_CLAIMS } from '../../../evidence/claims/records.js';
import { type EndpointRequest, ok } from '../../endpoint.js';
import { permissionsOf } from '../../proxy/endpoints/cortex.js';
import type { PermissionsAnswer } from '../../../policy/advice.js';
import { type AdminEndpoint, pageQuery, pageWithin } from './admin-endpoint.js';
import { relationsOf, relationsVersion, type RelationView } from './relations.js';
import { isLastOperator, type RevocationView, viewRevocation } from './revocations.js';
import { Refusal } from '../../../core/refusal.js';
import type { Revocations } from '../../../evidence/revocations.js';
import { maySee, type Role, roleOf, visibleActors } from '../roles.js';
import type { Directory } from '../../../evidence/directory.js';
import type { Evaluator } from '../../../admission/evaluator.js';
import type { RecordReader } from '../../../store/records.js';
import type { EvidenceReader } from '../../../store/records.js';

export interface ActorParts {
  directory: Directory;
  evaluator: Evaluator;
  revocations: Revocations;
  store: RecordReader & EvidenceReader & Pick<HoldReader, 'actorsWithHolds' | 'countHolds'>;
}

const MAX_PAGE_SIZE = 50;

/** One row of the permission matrix. */
export interface ActorView extends PermissionsAnswer {
  revoked: boolean;
  owner?: Name;
  role?: Role;
  relations: RelationView[];
}

/** One actor, with what a person should know before changing it. */
export interface ActorDetail extends ActorView {
  /** Changes with its relations. */
  version: string;
  waiting_holds: number;
  revocation?: RevocationView;
  /** It cannot be revoked. */
  last_operator: boolean;
  attester: boolean;
}

/** Cortex answers for a revoked name as for a caller with no proof, to hide it. Here the real cause may be told. */
function explainRevoked(permissions: PermissionsAnswer): PermissionsAnswer {
  const reason = `${permissions.agent} is revoked, so every request that it signs is refused. An operator can lift that.`;
  const refused = { decision: 'reject', reason, needs: [], gaps: [] } as const;
  const actions = Object.entries(permissions.details);
  return {
    ...permissions,
    actions: Object.fromEntries(actions.map(([action]) => [action, false])),
    details: Object.fromEntries(actions.map(([action, advice]) => [action, { ...advice, ...refused }])),
    reason,
  };
}

async function viewActor(request: EndpointRequest, parts: ActorParts, name: Name): Promise<ActorView> {
  const { snapshot } = request;
  const actor = (await parts.directory.isActive(snapshot, name)) ? name : undefined;
  const permissions = await permissionsOf(request, parts, name, actor);
  return {
    ...(actor ? permissions : explainRevoked(permissions)),
    revoked: actor === undefined,
    owner: ownerOf(snapshot, name),
    role: roleOf(snapshot, name),
    relations: await relationsOf(name, snapshot, parts),
  };
}

/** A pattern covers endless names. Those shown are the ones that are listed, that have holds, or that are searched for. */
async function vouchedNames(snapshot: Snapshot, store: ActorParts['store'], search: string): Promise<Name[]> {
  const listed = [...snapshot.config.actors.keys()].filter(isExact);
  const withHolds = snapshot.keys.patterns.length > 0 ? await store.actorsWithHolds() : [];
  const searched = parseName(search) === search ? [search as Name] : [];
  return [...listed, ...withHolds, ...searched].filter((name) => isVouched(snapshot, name));
}

const listQuery = z.object({ ...pageQuery, search: z.string().trim().toLowerCase().default('') });

const LIST_ACTORS: AdminEndpoint<ActorParts> = {
  methods: ['GET'],
  path: '/admin/actors',
  query: listQuery,
  ownersToo: true,
  async handle(request, parts) {
    const { search, after, limit } = request.query(listQuery);
    const claimed = async (): Promise<Name[]> => (await parts.store.list(ACTIVE_CLAIMS)).map(({ name }) => name);
    const names = (await visibleActors(request, parts.store)) ?? [
      ...new Set([
        ...request.snapshot.keys.byName.keys(),
        ...(await claimed()),
        ...(await vouchedNames(request.snapshot, parts.store, search)),
      ]),
    ];
    const matching = names.filter((name) => name.includes(search));
    const { items, next } = pageWithin(matching, { after, limit: Math.min(limit, MAX_PAGE_SIZE) }, (name) => name);
    const actors: ActorView[] = [];
    for (const name of items) {
      actors.push(await viewActor(request, parts, name));
      await nextTurn();
    }
    return ok({ actors, total: matching.length, next });
  },
};

const SHOW_ACTOR: AdminEndpoint<ActorParts> = {
  methods: ['GET'],
  path: '/admin/actors/{name}',
  ownersToo: true,
  async handle(request, parts) {
    const [{ snapshot }, { store, directory, revocations }] = [request, parts];
    const name = request.nameParameter('name');
    if (!maySee(request, name) || !(await directory.isOnRecord(snapshot, name)))
      throw new Refusal('not_found', 'There is no actor with this name.');
    const version = await relationsVersion(store, snapshot, name);
    const view = await viewActor(request, parts, name);
    const revocation = view.revoked ? (await revocations.list()).find((entry) => entry.name === name) : undefined;
    return ok({
      ...view,
      version,
      waiting_holds: await store.countHolds('held', [name]),
      revocation: revocation && viewRevocation(revocation),
      last_operator: await isLastOperator(request, directory, name),
      attester: snapshot.config.attesters.has(name),
    } satisfies ActorDetail);
  },
};

export const ACTOR_ENDPOINTS = [LIST_ACTORS, SHOW_ACTOR];
