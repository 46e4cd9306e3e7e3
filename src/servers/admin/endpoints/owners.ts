import { z } from 'zod';
import { type OwnerView, viewOwner } from './owner-view.js';
import * as value from '../../../config/values.js';
import type { Name } from '../../../core/names.js';
import { Refusal } from '../../../core/refusal.js';
import { quoted } from '../../../core/text.js';
import {
  autonomyOf,
  configuredScore,
  overrideId,
  OVERRIDES,
  type OverrideSetting,
  SCORES,
} from '../../../evidence/owner-settings.js';
import { type EndpointRequest, ok } from '../../endpoint.js';
import { isStricter, loosestTier, replacesOverride, TIERS } from '../../../policy/autonomy.js';
import type { Transaction } from '../../../store/commit.js';
import { type AdminEndpoint, pageQuery, pageWithin, plainListQuery } from './admin-endpoint.js';
import { isOperator } from '../roles.js';
import { requireUnchanged, versionField, versionOf } from '../versions.js';
import { DECISION_TALLIES, tallyId } from '../../../holds/decision-tallies.js';
import { fairShare } from '../../../notifications/fair-share.js';
import type { RecordReader } from '../../../store/records.js';
import type { Committer } from '../../../receipts/committer.js';
import type { EvidenceLoader } from '../../../evidence/loader.js';
import type { Feed } from '../../../notifications/feed.js';

export interface OwnerParts {
  committer: Committer;
  evidenceLoader: EvidenceLoader;
  feed: Feed;
  store: RecordReader;
}

const MAX_OVERRIDES = 200;

const contextField = { context: value.word.nullish().transform((context) => context ?? undefined) };

function ownerIn(request: EndpointRequest): Name {
  const owner = request.nameParameter('owner');
  if (!isOperator(request) && owner !== request.actor.name)
    throw new Refusal('not_yours', 'An owner may see and change only its own settings.');
  if (!request.snapshot.config.owners.has(owner))
    throw new Refusal('not_found', `${owner} is not under owners in the config.`);
  return owner;
}

async function settingsVersion(reader: RecordReader, owner: Name): Promise<string> {
  return versionOf(
    await reader.get(SCORES.collection, owner),
    await reader.list(OVERRIDES.collection, { subject: owner }),
  );
}

async function view({ snapshot }: EndpointRequest, parts: OwnerParts, owner: Name): Promise<OwnerView> {
  // The version is read first, so that it is never newer than the settings that it is shown with.
  const version = await settingsVersion(parts.store, owner);
  const autonomy = autonomyOf(snapshot, owner, await parts.evidenceLoader.loadOwner(snapshot, owner));
  const tallies = await parts.store.list(DECISION_TALLIES, { subject: owner });
  return viewOwner(snapshot, owner, autonomy, { version, tallies });
}

/** An owner's overrides and an operator's are kept apart, and each changes only its own. */
function overrideKey(
  request: EndpointRequest,
  owner: Name,
  context: string | undefined,
): Pick<OverrideSetting, 'owner' | 'by' | 'class' | 'context'> {
  return {
    owner,
    by: request.actor.name === owner ? 'owner' : 'operator',
    class: request.parameter('class').toLowerCase(),
    context,
  };
}

function newOverride(request: EndpointRequest, owner: Name): OverrideSetting {
  const { tier, context } = request.body(
    z.strictObject({ tier: value.oneOf(TIERS), ...contextField, ...versionField }),
  );
  const key = overrideKey(request, owner, context);
  const { classes } = request.snapshot.settings;
  if (!classes.has(key.class))
    throw new Refusal(
      'not_found',
      `${quoted(key.class)} is not a class. The classes are ${[...classes.keys()].join(', ')}.`,
    );
  const loosest = loosestTier(key.class, classes.get(key.class));
  if (isStricter(loosest, tier))
    throw new Refusal('denied', `${key.class} cannot be made looser than ${loosest}, by anyone.`);
  return { ...key, tier, signer: request.actor };
}

/** Runs `change`, stores its result as the receipt's detail, and responds with the owner's new settings. */
function settingsHandler(
  step: string,
  change: (request: EndpointRequest, owner: Name, transaction: Transaction) => Promise<Record<string, unknown>>,
): AdminEndpoint<OwnerParts>['handle'] {
  return async (request, parts) => {
    const owner = ownerIn(request);
    const { version } = request.body(z.object(versionField));
    await parts.committer.change(async ({ transaction, addReceipt }) => {
      await requireUnchanged(version, () => settingsVersion(transaction, owner), `the settings of ${owner}`);
      const detail = await change(request, owner, transaction);
      addReceipt({ event: 'evidence', step, owner, by: request.actor.name, detail });
    });
    return ok(await view(request, parts, owner));
  };
}

const feedQuery = z.object({ limit: pageQuery.limit });
const contextQuery = z.object(contextField);

export const OWNER_ENDPOINTS: AdminEndpoint<OwnerParts>[] = [
  {
    methods: ['GET'],
    path: '/admin/owners',
    query: plainListQuery,
    ownersToo: true,
    async handle(request, parts) {
      const names = isOperator(request) ? [...request.snapshot.config.owners.keys()] : [request.actor.name];
      const { items, next } = pageWithin(names, request.query(plainListQuery), (name) => name);
      return ok({ owners: await Promise.all(items.map((owner) => view(request, parts, owner))), next });
    },
  },
  {
    methods: ['GET'],
    path: '/admin/owners/{owner}',
    ownersToo: true,
    handle: async (request, parts) => ok(await view(request, parts, ownerIn(request))),
  },
  {
    methods: ['GET'],
    path: '/admin/owners/{owner}/feed',
    query: feedQuery,
    ownersToo: true,
    async handle(request, { feed }) {
      const { limit } = request.query(feedQuery);
      return ok({ feed: fairShare(await feed.read(ownerIn(request)), limit) });
    },
  },
  {
    methods: ['PUT'],
    path: '/admin/owners/{owner}/overrides/{class}',
    ownersToo: true,
    handle: settingsHandler('override_set', async (request, owner, transaction) => {
      const override = newOverride(request, owner);
      const others = (await transaction.list(OVERRIDES.collection, { subject: owner })).filter(
        (other) => other.by === override.by && overrideId(other) !== overrideId(override),
      );
      if (others.length >= MAX_OVERRIDES)
        throw new Refusal('conflict', `There are ${MAX_OVERRIDES} overrides already. Remove some first.`);
      await transaction.put(OVERRIDES.collection, override);
      const replaced = others.filter((other) => replacesOverride(override, other));
      for (const other of replaced) await transaction.remove(OVERRIDES.collection, other);
      const tally = override.by === 'owner' && (await transaction.get(DECISION_TALLIES, tallyId(override)));
      if (tally && override.context === undefined) await transaction.remove(DECISION_TALLIES, tally);
      return {
        class: override.class,
        context: override.context,
        tier: override.tier,
        as: override.by,
        replaced_contexts: replaced.length > 0 ? replaced.map(({ context }) => context) : undefined,
      };
    }),
  },
  {
    methods: ['DELETE'],
    path: '/admin/owners/{owner}/overrides/{class}',
    query: contextQuery,
    ownersToo: true,
    handle: settingsHandler('override_removed', async (request, owner, transaction) => {
      const { context } = request.body(
        z.strictObject({ ...contextField, ...versionField, tier: z.unknown().optional() }),
      );
      const key = overrideKey(request, owner, context ?? request.query(contextQuery).context);
      const override = await transaction.get(OVERRIDES.collection, overrideId(key));
      if (!override) throw new Refusal('not_found', `You have set no such override as an ${key.by}.`);
      await transaction.remove(OVERRIDES.collection, override);
      return { class: key.class, context: key.context, as: key.by };
    }),
  },
  {
    methods: ['PUT'],
    path: '/admin/owners/{owner}/score',
    handle: settingsHandler('score_set', async (request, owner, transaction) => {
      const { sync_score: score } = request.body(z.strictObject({ sync_score: value.score, ...versionField }));
      await transaction.put(SCORES.collection, {
        owner,
        score,
        basis: configuredScore(request.snapshot, owner),
        by: request.actor.name,
      });
      return { sync_score: score };
    }),
  },
  {
    methods: ['DELETE'],
    path: '/admin/owners/{owner}/score',
    handle: settingsHandler('score_reset', async (request, owner, transaction) => {
      const setting = await transaction.get(SCORES.collection, owner);
      if (setting) await transaction.remove(SCORES.collection, setting);
      return { sync_score: configuredScore(request.snapshot, owner) };
    }),
  },
];
