import { digitsOf } from '../core/posture.js';
import type { Snapshot } from './snapshot.js';
import type { Problem } from './yaml-file.js';

type Compiled = Omit<Snapshot, 'warnings'>;

function unprovableTiming({ intents, rules }: Compiled): Problem[] {
  const timed = [...intents.values()].filter(({ floor }) => digitsOf(floor).T > 0).map(({ action }) => action);
  if (rules.waiveTiming || rules.attested.lane || timed.length === 0) return [];
  const message = `is off and no attester vouches for lanes, so no caller can meet the T digit of ${timed.join(', ')}`;
  return [{ path: ['policy', 'waive_timing'], message }];
}

function unknownRelationIntents({ config, intents }: Compiled): Problem[] {
  return [...config.actors].flatMap(([name, { relation }]) =>
    (relation?.intents ?? [])
      .filter((action) => action !== '*' && !intents.has(action))
      .map((action) => ({ path: ['actors', name, 'relation'], message: `covers ${action}, which is not an action` })),
  );
}

/** What is allowed in a config, but is unlikely to be what its author meant. */
export function warningsFor(compiled: Compiled): Problem[] {
  return [unprovableTiming, unknownRelationIntents].flatMap((check) => check(compiled));
}
