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
import { relationsOf, type RelationView } from './relations.js';
import { type Role, roleOf, visibleActors } from '../roles.js';
import type { Directory } from '../../../evidence/directory.js';
import type { Evaluator } from '../../../admission/evaluator.js';
import type { RecordReader } from '../../../store/records.js';
import type { EvidenceReader } from '../../../store/records.js';

export interface ActorParts {
  directory: Directory;
  evaluator: Evaluator;
  store: RecordReader & EvidenceReader & Pick<HoldReader, 'actorsWithHolds'>;
}

const MAX_PAGE_SIZE = 50;

/** One row of the permission matrix. */
export interface ActorView extends PermissionsAnswer {
  revoked: boolean;
  owner?: Name;
  role?: Role;
  relations: RelationView[];
}

async function viewActor(request: EndpointRequest, parts: ActorParts, name: Name): Promise<ActorView> {
  const { snapshot } = request;
  const actor = (await parts.directory.isActive(snapshot, name)) ? name : undefined;
  return {
    ...(await permissionsOf(request, parts, name, actor)),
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

export const ACTORS_ENDPOINT: AdminEndpoint<ActorParts> = {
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
