import type { Snapshot } from '../../config/snapshot.js';
import { EFFECTS, TIER_OF_EFFECT } from '../../policy/rules.js';
import type { Shape } from '../../traffic/shapes.js';

export interface CoveredCall {
  call: string;
  requests: number;
  /** The entry's effect, or else its intent's name. */
  policy: string;
  arguments: readonly string[];
}

/** The MCP and A2A calls that were seen, and for which the config has an entry already. */
export function coveredCalls({ routes, ruleSets, intents }: Snapshot, shapes: readonly Shape[]): CoveredCall[] {
  return shapes.flatMap(({ call, path, count, names }) => {
    const route = routes.match('POST', path)?.entry;
    const action = call && route?.adapter && route.actionFor(call);
    if (!call || !action) return [];
    const { effect, rules = [], budget } = ruleSets.get(action) ?? {};
    const written =
      EFFECTS.find((each) => TIER_OF_EFFECT[each] === effect?.tier) ?? (intents.has(action) ? action : 'allow');
    return {
      call,
      requests: count,
      policy: rules.length > 0 || budget ? `${written}, with rules` : written,
      arguments: names,
    };
  });
}
