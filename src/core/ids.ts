import { randomBytes } from 'node:crypto';

let lastMicroseconds = 0;

/** An unguessable id. Ids sort by age, so a store can page through them oldest first. */
export function newId(prefix: string): string {
  lastMicroseconds = Math.max(lastMicroseconds + 1, Date.now() * 1000);
  return `${prefix}_${lastMicroseconds.toString(36).padStart(11, '0')}${randomBytes(10).toString('hex')}`;
}
