import { randomBytes } from 'node:crypto';

let lastTick = 0;

/** An unguessable id. Ids sort by age, so a store can page through them oldest first. */
export function newId(prefix: string): string {
  lastTick = Math.max(lastTick + 1, Date.now() * 1000);
  return `${prefix}_${lastTick.toString(36).padStart(11, '0')}${randomBytes(10).toString('hex')}`;
}
