import type { ActivityEvent } from '../../../notifications/activity-event.js';
import type { OwnerView, TierView } from '../../../servers/admin/owner-view.js';
import { formatTime, print, printTable } from '../../output.js';

type Row = TierView & { name: string; why?: string; actions?: string[] };

/** A context has a row only where it differs from its class. */
function rowsOf({ classes }: OwnerView): Row[] {
  return classes.flatMap((view) => [
    { ...view, name: view.class },
    ...view.contexts
      .filter(({ tier, source }) => tier !== view.tier || source !== view.source)
      .map((inContext) => ({ ...inContext, name: `  in ${inContext.context}` })),
  ]);
}

export function printOwner(view: OwnerView): void {
  const { owner, sync_score: score, agents, overrides } = view;
  print(`${owner} has sync_score ${score}, and owns ${agents.join(', ') || 'no agent'}.`, '');
  printTable(rowsOf(view), {
    class: ({ name }) => name,
    tier: ({ tier }) => tier,
    from: ({ source, locked }) => (locked ? `${source} ${locked.has_score}/${locked.needs_score}` : source),
    actions: ({ actions }) => actions,
    why: ({ why }) => why,
  });
  if (overrides.length === 0) return;
  print('');
  printTable(overrides, {
    override: (override) => override.class,
    context: ({ context }) => context,
    tier: ({ tier }) => tier,
    by: ({ by }) => by,
  });
}

export function printFeed(feed: readonly ActivityEvent[]): void {
  printTable(
    feed,
    {
      at: ({ at }) => formatTime(at),
      what: ({ type, mode }) => (mode ? `${type} (${mode})` : type),
      actor: ({ actor }) => actor,
      action: ({ action }) => action,
      class: (event) => event.class,
      tier: ({ tier }) => tier,
      hold: ({ hold }) => hold,
      request: ({ request }) => request,
    },
    'Nothing has happened yet.',
  );
}
