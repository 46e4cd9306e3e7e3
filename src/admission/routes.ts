import { isOpen } from '../policy/evaluate.js';
import { CARD_ACTION } from '../protocols/a2a.js';
import type { RouteMatch } from '../protocols/route-table.js';
import { type Call, isRead, type Route } from '../protocols/route.js';
import { noEntry, noRoute } from './refusals.js';
import type { Action, Classification, ProvenRequest, ReceivedRequest } from './request.js';

const NO_BODY = Buffer.alloc(0);

export function routeOf({ snapshot, http, target, match }: ReceivedRequest): RouteMatch | undefined {
  return match ?? snapshot.routes.unambiguousMatch(http.method, target);
}

/** Whether the request's route has an action that needs no proof. */
export function hasOpenAction(request: ReceivedRequest): boolean {
  const { intents, settings } = request.snapshot;
  return (routeOf(request)?.entry.actions ?? []).some((action) => {
    // An open agent card is no reason to parse a stranger's call.
    if (action === CARD_ACTION && !isRead(request.http.method)) return false;
    const intent = intents.get(action);
    return intent !== undefined && isOpen(intent, settings);
  });
}

/** Has the request's route read it, and finds its actions. */
export function classifyByRoute(request: ProvenRequest): Classification {
  const match = routeOf(request);
  if (!match) throw noRoute();
  const { snapshot, http, target, identity } = request;
  const call = match.entry.read({
    method: http.method,
    target,
    headers: http.headers,
    body: http.body?.bytes ?? NO_BODY,
    parameters: match.parameters,
    actor: identity?.name,
    maxJsonDepth: snapshot.config.limits.json_depth,
  });
  return classifyCall(request, match.entry, call);
}

/** Finds the actions of a call that has been read already. */
export function classifyCall({ snapshot, http }: ReceivedRequest, route: Route, call: Call): Classification {
  const { operation, declaredClass, awaited } = call;
  const intent = snapshot.intents.get(route.actionFor(operation) ?? '');
  if (!intent) throw route.adapter && operation ? noEntry(operation) : noRoute();
  const reads = isRead(http.method);
  const holdable = !reads && !route.stream && (!route.adapter || awaited !== undefined);
  const actions: [Action, ...Action[]] = [
    { intent, operation, declaredClass, holdable, gatewayRead: reads && intent.servedBy === 'gateway' },
  ];
  let operationWithoutAction: string | undefined;
  for (const additional of call.additionalOperations ?? []) {
    const other = snapshot.intents.get(route.actionFor(additional) ?? '');
    if (!other) operationWithoutAction ??= additional;
    // An approval covers one action, so an additional one is never held.
    else if (actions.every((action) => action.intent !== other))
      actions.push({ intent: other, operation: additional, holdable: false });
  }
  return { actions, operationWithoutAction, call, route, recipient: call.recipient ?? snapshot.config.name };
}
