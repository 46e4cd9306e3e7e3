import type { Name } from '../core/names.js';
import type { SqlValue } from './database.js';
import { type HoldStatus, repeatKeyColumn } from './hold.js';
import type { Collection } from './records.js';

/** The actor has no hold in these statuses. With a `repeatKey`, only the newest hold with that key counts. */
export interface NoHold {
  actor: Name;
  repeatKey?: string;
  statuses: readonly HoldStatus[];
}

/**
 * This record exists, has these fields, and is not to be discarded until after `keptUntilAfter`.
 * Only for a collection that holds no caller's text: PostgreSQL cannot read JSON with a NUL in it.
 */
export interface HasRecord {
  collection: Collection<never>;
  id: string;
  fields: Readonly<Record<string, string>>;
  keptUntilAfter: number;
}

/**
 * What a request expects to find in the store, and nearly always does. A shared store checks it in the round trip
 * that spends the proof, which saves a separate look-up.
 */
export interface Preconditions {
  noHold?: NoHold;
  record?: HasRecord;
}

export type SqlCondition = [text: string, parameters: SqlValue[]];

function noHoldCondition({ actor, repeatKey, statuses }: NoHold): SqlCondition {
  const among = `IN (${statuses.map(() => '?').join(', ')})`;
  if (repeatKey === undefined)
    return [`NOT EXISTS (SELECT 1 FROM holds WHERE actor = ? AND status ${among})`, [actor, ...statuses]];
  return [
    `coalesce((SELECT status FROM holds WHERE repeat_key = ? ORDER BY id DESC LIMIT 1), '') NOT ${among}`,
    [repeatKeyColumn(actor, repeatKey), ...statuses],
  ];
}

function recordCondition({ collection, id, fields, keptUntilAfter }: HasRecord, dataAsJson: string): SqlCondition {
  const equalities = Object.keys(fields).map(() => `AND ${dataAsJson} ->> ? = ?`);
  return [
    `EXISTS (SELECT 1 FROM records WHERE kind = ? AND id = ? AND coalesce(discard_at > ?, true) ${equalities.join(' ')})`,
    [collection.kind, id, Math.floor(keptUntilAfter), ...Object.entries(fields).flat()],
  ];
}

/** The preconditions as one SQL condition, for either database. `dataAsJson` reads the column `data` as JSON there. */
export function conditionOf({ noHold, record }: Preconditions, dataAsJson: string): SqlCondition {
  const parts = [noHold && noHoldCondition(noHold), record && recordCondition(record, dataAsJson)];
  return [parts.map((part) => part?.[0] ?? 'true').join(' AND '), parts.flatMap((part) => part?.[1] ?? [])];
}
