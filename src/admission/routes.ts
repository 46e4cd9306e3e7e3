import type { Service } from '../config/compile-services.js';
import type { Snapshot } from '../config/snapshot.js';
import { orRefusal, Refusal } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import { isOpen } from '../policy/evaluate.js';
import { readsAny } from '../policy/expression.js';
import { decidingExpressions, type RuleSet } from '../policy/rules.js';
import { CARD_ACTION } from '../protocols/a2a.js';
import { plainValues, readValues } from '../protocols/request-values.js';
import type { RouteMatch } from '../protocols/route-table.js';
import { type Call, isRead, type Route, type RouteRequest } from '../protocols/route.js';
import { noRoute, UnlistedCall } from './refusals.js';
import { type Action, type Classification, type ProvenRequest, type ReceivedRequest, withResults } from './request.js';
import { ruleSetsOf } from './stages/rules.js';

export { ruleSetsOf };

const NO_BODY = Buffer.alloc(0);

/** The routes and the servers of a service, or else the proxy port's. Throws a `Refusal` if there is no such service. */
export function routingOf(snapshot: Snapshot, service: string | undefined): Service {
  const routing = service === undefined ? snapshot : snapshot.services.get(service);
  if (routing) return routing;
  throw new Refusal('no_route', `${quoted(service ?? '')} is not under outbound.services.`);
}

export function routeOf({ snapshot, service, http, target, match, unread }: ReceivedRequest): RouteMatch | undefined {
  if (unread) return match;
  return match ?? routingOf(snapshot, service).routes.unambiguousMatch(http.method, target);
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
  const routeRequest: RouteRequest = {
    method: http.method,
    target,
    headers: http.headers,
    body: http.body?.bytes ?? NO_BODY,
    parameters: match.parameters,
    actor: identity?.name,
    maxJsonDepth: snapshot.config.limits.json_depth,
  };
  return withValues(snapshot, classifyCall(request, match.entry, match.entry.read(routeRequest)), routeRequest);
}

/** Reads as much of the request as the rules of its actions do. Only `show` never makes a request unreadable. */
function withValues(snapshot: Snapshot, classification: Classification, request: RouteRequest): Classification {
  const { actions, call } = classification;
  if (snapshot.ruleSets.size === 0) return classification;
  const ruleSets: RuleSet[] = [];
  for (const action of actions) ruleSets.push(...ruleSetsOf(snapshot, action));
  if (ruleSets.length === 0) return classification;
  const keys = ruleSets.map(({ reads }) => reads);
  const read = orRefusal(() => readValues(request, call, keys));
  if (!(read instanceof Refusal))
    return withResults(classification, {
      values: read.values,
      call: read.json && !call.json ? { ...call, json: true } : call,
    });
  const isNeeded = ruleSets.flatMap(decidingExpressions).some((expression) => readsAny(expression, ['args', 'query']));
  return { ...classification, values: plainValues(request), unreadable: isNeeded ? read : undefined };
}

type Covering = Pick<Action, 'intent' | 'operation' | 'shortForms' | 'addedClasses'>;

/** The intents that cover an operation, each with its short forms. There are none if the route lacks the operation. */
function coveringIntents({ intents, ruleSets }: Snapshot, route: Route, operation: string | undefined): Covering[] {
  const first = route.actionFor(operation) ?? '';
  const others = route.otherActionsFor?.(operation ?? '') ?? [];
  const only = others.length === 0 && intents.get(first);
  if (only) return [{ intent: only, operation }];
  const names = [first, ...others];
  const allShortForms = names.flatMap((name) => (intents.has(name) ? [] : (ruleSets.get(name) ?? [])));
  return [...new Set(names.map((name) => intents.get(ruleSets.get(name)?.action ?? name)))].flatMap((intent) => {
    const shortForms = allShortForms.filter(({ action }) => action === intent?.action);
    return intent
      ? { intent, operation, shortForms, addedClasses: shortForms.flatMap((form) => form.class ?? []) }
      : [];
  });
}

/** Finds the actions of a call that has been read already. */
export function classifyCall({ snapshot, http }: ReceivedRequest, route: Route, call: Call): Classification {
  const { operation, declaredClass, awaited } = call;
  const reads = isRead(http.method);
  const holdable = (!reads || route.waits === true) && !route.stream && (!route.adapter || awaited !== undefined);
  const [first, ...others] = coveringIntents(snapshot, route, operation).map((covering): Action => {
    const gatewayRead = reads && covering.intent.servedBy === 'gateway';
    return { declaredClass, holdable, gatewayRead, ...covering };
  });
  if (!first)
    throw route.adapter && operation ? new UnlistedCall(operation, route.possibleActionsFor?.(operation)) : noRoute();
  const actions: [Action, ...Action[]] = [first, ...others];
  let operationWithoutAction: string | undefined;
  for (const additional of call.additionalOperations ?? []) {
    const found = coveringIntents(snapshot, route, additional);
    if (found.length === 0) operationWithoutAction ??= additional;
    // An approval covers one operation, so an additional one is never held.
    for (const covering of found)
      if (!actions.some((action) => isJudgedAs(action, covering))) actions.push({ ...covering, holdable: false });
  }
  return { actions, operationWithoutAction, call, route, recipient: call.recipient ?? snapshot.config.name };
}

function isJudgedAs(action: Action, { intent, shortForms = [] }: Covering): boolean {
  return action.intent === intent && shortForms.every((form) => action.shortForms?.includes(form));
}
