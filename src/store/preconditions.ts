import type { Name } from '../core/names.js';
import type { HoldStatus } from './hold.js';
import type { Collection, Reader } from './store.js';

/** The actor has no hold in these statuses. With a `repeatKey`, only the newest hold with that key counts. */
export interface NoHold {
  actor: Name;
  repeatKey?: string;
  statuses: readonly HoldStatus[];
}

/**
 * This record exists, has these fields, and is not to be discarded until after `outlasting`.
 * Only for a collection that holds no caller's text: PostgreSQL cannot read JSON with a NUL in it.
 */
export interface HasRecord {
  collection: Collection<never>;
  id: string;
  fields: Readonly<Record<string, string>>;
  outlasting: number;
}

/**
 * What a request expects to find in the store, and nearly always would. A shared store checks it in the round trip
 * that spends the proof, which saves the request a look-up of its own.
 */
export interface Preconditions {
  noHold?: NoHold;
  record?: HasRecord;
}

async function hasNoHold(reader: Reader, { actor, repeatKey, statuses }: NoHold): Promise<boolean> {
  if (repeatKey === undefined) return (await reader.holds({ actors: [actor], statuses, limit: 1 })).length === 0;
  const hold = await reader.holdByRepeatKey(actor, repeatKey);
  return !hold || !statuses.includes(hold.status);
}

async function hasRecord(reader: Reader, { collection, id, fields, outlasting }: HasRecord): Promise<boolean> {
  const records = collection as Collection<Record<string, unknown>>;
  const record = await reader.get(records, id);
  if (!record || (records.discardAt?.(record) ?? Infinity) <= outlasting) return false;
  return Object.entries(fields).every(([name, value]) => record[name] === value);
}

export async function premisesHold(reader: Reader, { noHold, record }: Preconditions): Promise<boolean> {
  return (!noHold || (await hasNoHold(reader, noHold))) && (!record || (await hasRecord(reader, record)));
}
