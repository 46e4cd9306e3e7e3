import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { isPattern } from '../core/name-patterns.js';
import type { Name } from '../core/names.js';
import { isPolicyKey } from './policy-hash.js';
import type { Config } from './schema.js';

const ACTORS_PER_TURN = 2000;

function differsBeyondActors(before: Config, after: Config): boolean {
  const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])] as (keyof Config)[];
  return keys.some((key) => key !== 'actors' && isPolicyKey([key]) && !isDeepStrictEqual(before[key], after[key]));
}

/** The actors whose decisions a change of config can alter, or nothing if it can alter anyone's. */
export async function affectedActors(before: Config, after: Config): Promise<Name[] | undefined> {
  if (before === after) return [];
  if (differsBeyondActors(before, after)) return undefined;
  const affected: Name[] = [];
  let [compared, kept] = [0, 0];
  for (const [name, actor] of after.actors) {
    if (++compared % ACTORS_PER_TURN === 0) await nextTurn();
    const earlier = before.actors.get(name);
    if (earlier) kept += 1;
    if (isDeepStrictEqual(earlier, actor)) continue;
    // A pattern covers many names, and a key that has ended may have signed anyone's evidence.
    if (isPattern(name) || (earlier && earlier.public_key !== actor.public_key)) return undefined;
    affected.push(name);
  }
  return kept === before.actors.size ? affected : undefined;
}
