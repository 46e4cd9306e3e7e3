import { ownerOf, type Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import type { Facts } from '../policy/facts.js';
import type { StoredEvidence } from './kind.js';
import { autonomyOf } from './owner-settings.js';
import { configuredRelation } from './relations.js';

/** Combines an actor's config entries with its stored evidence. It is pure, so the policy tools use it too. */
export function factsOf(snapshot: Snapshot, actor: Name, stored: StoredEvidence): Facts {
  const granted = stored.relation === undefined ? configuredRelation(snapshot, actor) : stored.relation;
  return {
    operator: snapshot.config.operators.has(actor),
    relations: [...(granted ? [granted] : []), ...(stored.signedRelations ?? [])],
    channels: stored.channels ?? [],
    lanes: stored.lanes ?? [],
    grants: stored.grants ?? [],
    autonomy: autonomyOf(snapshot, ownerOf(snapshot, actor), stored),
  };
}
