import type { ActivityEvent } from '../../../notifications/activity-event.js';
import type { OwnerView, TierView } from '../../../servers/admin/endpoints/owner-view.js';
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
  const rows = rowsOf(view).map(({ name, tier, source, locked, actions, why }) => {
    const from = locked ? `${source} ${locked.has_score}/${locked.needs_score}` : source;
    return { class: name, tier, from, actions, why };
  });
  printTable(rows);
  if (overrides.length === 0) return;
  print('');
  printTable(overrides.map(({ class: override, context, tier, by }) => ({ override, context, tier, by })));
}

export function printFeed(feed: readonly ActivityEvent[]): void {
  const rows = feed.map(({ at, type, mode, actor, action, class: actionClass, tier, hold, request }) => {
    const what = mode ? `${type} (${mode})` : type;
    return { at: formatTime(at), what, actor, action, class: actionClass, tier, hold, request };
  });
  printTable(rows, 'Nothing has happened yet.');
}
