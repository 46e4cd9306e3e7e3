import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import type { Name } from '../../../core/names.js';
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
  store: RecordReader & EvidenceReader;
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
  const actor = (await parts.directory.lookUp(snapshot, name))?.name;
  return {
    ...(await permissionsOf(request, parts, name, actor)),
    revoked: actor === undefined,
    owner: snapshot.config.actors.get(name)?.owner,
    role: roleOf(snapshot, name),
    relations: await relationsOf(name, snapshot, parts),
  };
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
    const names = visibleActors(request) ?? [
      ...new Set([...request.snapshot.keys.byName.keys(), ...(await claimed())]),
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
