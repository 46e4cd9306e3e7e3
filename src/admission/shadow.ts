import { destinationFor } from '../config/destinations.js';
import type { Snapshot } from '../config/snapshot.js';
import { orRefusal, Refusal } from '../core/refusal.js';
import { isGuardedClass } from '../policy/autonomy.js';
import { classesOf } from '../policy/evaluate.js';
import { BUILT_IN_INTENTS } from '../policy/intent.js';
import { readingsOf } from '../protocols/path-readings.js';
import { reservedBy } from '../protocols/route-table.js';
import type { Route } from '../protocols/route.js';
import { lenientSegments, type Target } from '../protocols/target.js';
import { UnlistedCall, unsigned } from './refusals.js';
import type { Action, RequestSoFar, RefusedRequest } from './request.js';
import type { RequestSource } from './source.js';

/** Whether shadow mode applies to an action of these classes. It never does to money or governance. */
export function shadowCoversClasses({ config }: Snapshot, classes: readonly string[]): boolean {
  return config.mode === 'shadow' && !classes.some(isGuardedClass);
}

/** The gateway's own actions are enforced even where `forward: true` hands them to a hub. */
function isOwnAction(action: string): boolean {
  return BUILT_IN_INTENTS.some((intent) => intent.action === action && intent.servedBy !== 'upstream');
}

export function shadowCoversActions(snapshot: Snapshot, actions: readonly Action[]): boolean {
  return (
    snapshot.config.mode === 'shadow' &&
    actions.every((action) => shadowCoversClasses(snapshot, classesOf(action)) && !isOwnAction(action.intent.action))
  );
}

function shadowCoversRoute(snapshot: Snapshot, { actions }: Route): boolean {
  const shortForms = [...snapshot.ruleSets.values()].filter(({ action }) => actions.includes(action));
  const classes = [...actions.map((action) => snapshot.intents.get(action)), ...shortForms].flatMap(
    (each) => each?.class ?? [],
  );
  return shadowCoversClasses(snapshot, classes) && !actions.some(isOwnAction);
}

/** With an entry for `refund_*` alone, `Refund_order` is unlisted, and a server may run it as a refund all the same. */
function mayBeGuarded(snapshot: Snapshot, { possibleActions }: UnlistedCall): boolean {
  const classes = possibleActions.flatMap((name) => {
    const shortForm = snapshot.ruleSets.get(name);
    return [shortForm, snapshot.intents.get(shortForm?.action ?? name)].flatMap((each) => each?.class ?? []);
  });
  return !shadowCoversClasses(snapshot, classes);
}

/**
 * Whether shadow mode may forward a request that the gateway cannot read. However a server takes its path, and whatever
 * its body says, it must not be one that stays enforced. On a built-in path, a body can declare a guarded class.
 */
export function shadowCoversUnread(snapshot: Snapshot, method: string, { path, segments }: Target): boolean {
  if (snapshot.config.mode !== 'shadow') return false;
  const readings = [segments, ...readingsOf(path)].flatMap((reading) => [reading, lenientSegments(reading) ?? reading]);
  if (readings.some((reading) => reservedBy(reading))) return false;
  const routes = readings.map((reading) => snapshot.routes.match(method, reading)?.entry);
  const [destination, ...others] = new Set(routes.map((route) => destinationFor(snapshot.destinations, route)));
  const canStream = destination !== undefined && !destination.command && others.length === 0;
  return canStream && routes.every((route) => !route || shadowCoversRoute(snapshot, route));
}

/** Whether shadow mode forwards the request in spite of this refusal. */
export function isWaived({ shadowed, unread, unreadable }: RequestSoFar, refusal: Refusal): boolean {
  return (
    shadowed === true && ([401, 403, 429].includes(refusal.status) || refusal === unread || refusal === unreadable)
  );
}

/** Adds the refusal to a request. In shadow mode even one with a bad proof is classified, because it may be a payment. */
export function refusedRequest(known: RequestSoFar, cause: Refusal, source: RequestSource): RefusedRequest {
  const { snapshot, target, identity, actions } = known;
  const refusal = cause.code === 'no_route' && !identity && !source.revealsRoutes ? unsigned() : cause;
  const refused = { ...known, evaluation: undefined, refusal };
  if (known.unread) return { ...refused, route: known.match?.entry, shadowed: true };
  if (actions || !source.canShadow || snapshot.config.mode !== 'shadow') return refused;

  const classification = orRefusal(() => source.classify({ ...known, identity }));
  if (!(classification instanceof Refusal))
    return shadowCoversActions(snapshot, classification.actions)
      ? { ...refused, ...classification, shadowed: true }
      : refused;
  if (reservedBy(target.segments)?.actions.some(isOwnAction)) return refused;
  if (classification instanceof UnlistedCall && mayBeGuarded(snapshot, classification)) return refused;
  return classification.code === 'no_route' ? { ...refused, shadowed: true } : { ...refused, refusal: classification };
}
