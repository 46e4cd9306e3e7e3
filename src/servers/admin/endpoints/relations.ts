import { z } from 'zod';
import { relationSchema } from '../../../config/policy-schema.js';
import type { Snapshot } from '../../../config/snapshot.js';
import { isPattern, type NamePattern } from '../../../core/name-patterns.js';
import type { Name } from '../../../core/names.js';
import { isoTime } from '../../../core/quantities.js';
import { Refusal } from '../../../core/refusal.js';
import { coveredIntents, DOCUMENTS } from '../../../evidence/documents/records.js';
import {
  configuredRelation,
  endRelations,
  GRANTS,
  RELATION_SETTINGS,
  relationBasis,
} from '../../../evidence/relations.js';
import { type EndpointRequest, ok } from '../../endpoint.js';
import { isLive, type Relation } from '../../../policy/facts.js';
import { type AdminEndpoint, pageWithin, plainListQuery } from './admin-endpoint.js';
import { requireUnchanged, versionField, versionOf } from '../versions.js';
import type { Committer } from '../../../receipts/committer.js';
import type { Directory } from '../../../evidence/directory.js';
import type { RecordReader } from '../../../store/records.js';
import type { EvidenceReader } from '../../../store/records.js';

export interface RelationParts {
  committer: Committer;
  directory: Directory;
  store: RecordReader & EvidenceReader;
}

export interface RelationView {
  actor: Name | NamePattern;
  /** `approval` is a hold that was approved for a while. */
  source: 'config' | 'admin' | 'approval' | 'document';
  status: 'active' | 'expired' | 'ended';
  intents: readonly string[];
  expires?: string;
  by?: Name;
}

function viewRelation(
  actor: Name | NamePattern,
  source: RelationView['source'],
  relation: Omit<Relation, 'consent'> | null,
  by?: Name,
): RelationView {
  if (!relation) return { actor, source, status: 'ended', intents: [], by };
  const expires = relation.expiresAt === undefined ? undefined : isoTime(relation.expiresAt);
  return {
    actor,
    source,
    status: isLive(relation, Date.now()) ? 'active' : 'expired',
    intents: relation.intents,
    expires,
    by,
  };
}

export async function relationsOf(
  actor: Name | NamePattern,
  snapshot: Snapshot,
  { store }: Pick<RelationParts, 'store'>,
): Promise<RelationView[]> {
  if (isPattern(actor)) {
    const relation = snapshot.config.actors.get(actor)?.relation;
    return relation ? [viewRelation(actor, 'config', { intents: relation.intents, expiresAt: relation.expires })] : [];
  }
  const recordsOf = await store.evidenceAbout(actor);
  const setting = recordsOf(RELATION_SETTINGS.collection).find(({ basis }) => basis === relationBasis(snapshot, actor));
  const configured = configuredRelation(snapshot, actor);
  const granted = setting
    ? viewRelation(actor, 'admin', setting.relation, setting.by)
    : configured && viewRelation(actor, 'config', configured);
  const approvals = recordsOf(GRANTS.collection).map(({ action, expiresAt, by }) =>
    viewRelation(actor, 'approval', { intents: [action], expiresAt }, by.name),
  );
  const documents = recordsOf(DOCUMENTS.collection).flatMap((record) =>
    record.type === 'relation'
      ? viewRelation(actor, 'document', { intents: coveredIntents(record), expiresAt: record.expiresAt })
      : [],
  );
  return [...(granted ? [granted] : []), ...approvals, ...documents];
}

export async function relationsVersion(reader: RecordReader, snapshot: Snapshot, actor: Name): Promise<string> {
  const documents = await reader.list(DOCUMENTS.collection, { subject: actor });
  return versionOf(
    relationBasis(snapshot, actor),
    await reader.get(RELATION_SETTINGS.collection, actor),
    await reader.list(GRANTS.collection, { subject: actor }),
    documents.filter(({ type }) => type === 'relation'),
  );
}

/** A mistyped name would otherwise leave a relation waiting for whoever takes that name. */
async function knownActor(request: EndpointRequest, { directory }: RelationParts): Promise<Name> {
  const actor = request.nameParameter('actor');
  if (await directory.isOnRecord(request.snapshot, actor)) return actor;
  throw new Refusal('not_found', `${actor} is not in the directory. Add it first, with cortexgate actors add.`);
}

function requireKnownActions({ intents }: Snapshot, actions: readonly string[]): void {
  const unknown = actions.find((action) => action !== '*' && (intents.get(action)?.servedBy ?? 'admin') === 'admin');
  if (unknown) throw new Refusal('bad_request', `${unknown} is not an action on the proxy port.`);
}

export const RELATION_ENDPOINTS: AdminEndpoint<RelationParts>[] = [
  {
    methods: ['GET'],
    path: '/admin/relations',
    query: plainListQuery,
    async handle(request, parts) {
      const { snapshot } = request;
      const actors = new Set<Name | NamePattern>([
        ...[...snapshot.config.actors].flatMap(([name, { relation }]) => (relation ? [name] : [])),
        ...(await parts.store.list(RELATION_SETTINGS.collection)).map(({ actor }) => actor),
        ...(await parts.store.list(GRANTS.collection)).map(({ actor }) => actor.name),
        ...(await parts.store.list(DOCUMENTS.collection)).flatMap(({ type, subject }) =>
          type === 'relation' ? [subject] : [],
        ),
      ]);
      const { items, next } = pageWithin([...actors], request.query(plainListQuery), (name) => name);
      const relations: RelationView[] = [];
      for (const actor of items) relations.push(...(await relationsOf(actor, snapshot, parts)));
      return ok({ relations, next });
    },
  },
  {
    methods: ['PUT'],
    path: '/admin/relations/{actor}',
    async handle(request, parts) {
      const { snapshot } = request;
      const { intents, expires, version } = request.body(relationSchema.extend(versionField));
      requireKnownActions(snapshot, intents);
      const [actor, by] = [await knownActor(request, parts), request.actor.name];
      const relation: Relation = { intents, consent: 4, expiresAt: expires };
      const setting = { actor, relation, basis: relationBasis(snapshot, actor), by, at: Date.now() };
      const view = viewRelation(actor, 'admin', relation, by);
      await parts.committer.change(async ({ transaction, addReceipt }) => {
        await requireUnchanged(
          version,
          () => relationsVersion(transaction, snapshot, actor),
          `the relations of ${actor}`,
        );
        await transaction.put(RELATION_SETTINGS.collection, setting);
        addReceipt({
          event: 'evidence',
          step: 'relation_granted',
          actor,
          by,
          detail: { intents, expires: view.expires },
        });
      });
      return ok(view);
    },
  },
  {
    methods: ['DELETE'],
    path: '/admin/relations/{actor}',
    async handle(request, parts) {
      const { version } = request.body(z.object(versionField));
      const named = request.nameParameter('actor');
      const hasSetting = await parts.store.get(RELATION_SETTINGS.collection, named);
      const [actor, by] = [hasSetting ? named : await knownActor(request, parts), request.actor.name];
      await parts.committer.change(async ({ transaction, addReceipt }) => {
        await requireUnchanged(
          version,
          () => relationsVersion(transaction, request.snapshot, actor),
          `the relations of ${actor}`,
        );
        await endRelations(transaction, request.snapshot, actor, by);
        addReceipt({ event: 'evidence', step: 'relation_ended', actor, by });
      });
      return ok(viewRelation(actor, 'admin', null, by));
    },
  },
];
