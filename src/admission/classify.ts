import { servesRecipient, type Snapshot } from '../config/snapshot.js';
import type { HeaderFields } from '../core/headers.js';
import type { Name } from '../core/names.js';
import { Refusal } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import { isOpen, UNSIGNED_REASON } from '../policy/decide.js';
import type { Caller } from '../policy/derive-posture.js';
import type { Intent } from '../policy/intent.js';
import type { Question } from '../policy/verdict.js';
import { CARD_ACTION } from '../protocols/a2a.js';
import type { RouteMatch } from '../protocols/route-table.js';
import { type Call, isRead } from '../protocols/route.js';
import type { Target } from '../protocols/target.js';

export interface Classifiable {
  method: string;
  target: Target;
  headers: HeaderFields;
  body: Buffer | undefined;
}

/** What a request would do, were it admitted. */
export interface Classified {
  intent: Intent;
  call: Call;
  recipient: Name;
  holdable: boolean;
  ownRead: boolean;
}

export function noRoute(): Refusal {
  return new Refusal(
    'no_route',
    'No route carries this request. Check the method and path, or add a route to the policy.',
  );
}

export function noEntry(operation: string): Refusal {
  return new Refusal('no_route', `No entry under this route's calls covers ${quoted(operation.replace(/^\?/, ''))}.`);
}

export function wrongRecipient(recipient: Name): Refusal {
  return new Refusal(
    'wrong_recipient',
    `This gateway does not serve ${recipient}. Send the message to that agent's gateway.`,
  );
}

export function unsigned(): Refusal {
  return new Refusal('unsigned', UNSIGNED_REASON);
}

export function classify(
  snapshot: Snapshot,
  request: Classifiable,
  match: RouteMatch | undefined,
  actor: Name | undefined,
): Classified {
  if (!match) throw noRoute();
  const { entry: route, parameters } = match;
  const maxJsonDepth = snapshot.config.limits.json_depth;
  const { method, target, headers, body = Buffer.alloc(0) } = request;
  const call = route.read({ method, target, headers, body, parameters, actor, maxJsonDepth });
  const intent = snapshot.intents.get(route.actionFor(call.operation) ?? '');
  if (!intent) throw route.adapter && call.operation ? noEntry(call.operation) : noRoute();
  const reads = isRead(request.method);
  return {
    intent,
    call,
    recipient: call.recipient ?? snapshot.config.name,
    holdable: !reads && !route.stream && (!route.adapter || call.awaited !== undefined),
    ownRead: reads && intent.servedBy === 'gateway',
  };
}

/** Whether a request without a proof may learn more of this route than that it needs one. */
export function hasOpenAction({ intents, settings }: Snapshot, method: string, match: RouteMatch | undefined): boolean {
  return (match?.entry.actions ?? []).some((action) => {
    // An open agent card is no reason to parse a stranger's call.
    if (action === CARD_ACTION && !isRead(method)) return false;
    const intent = intents.get(action);
    return intent !== undefined && isOpen(intent, settings);
  });
}

/** Why this actor may not say what the call says about sender, recipient or inbox, if it may not. */
export function partyRefusal(
  snapshot: Snapshot,
  { call, recipient }: Classified,
  actor: Name | undefined,
): Refusal | undefined {
  if (!actor && (call.sender ?? call.inbox)) return unsigned();
  if (call.sender && call.sender !== actor) {
    return new Refusal(
      'sender_mismatch',
      `The message is from ${call.sender}, but ${actor} signed it. Send it under your own name.`,
    );
  }
  if (!servesRecipient(snapshot, recipient)) return wrongRecipient(recipient);
  if (call.inbox && call.inbox !== actor) return new Refusal('not_yours', `${actor} may read only its own inbox.`);
  return undefined;
}

export function questionOf(
  { intent, call, recipient, holdable, ownRead }: Classified,
  caller: Caller | undefined,
  airlocked = false,
): Question {
  return { caller, intent, recipient, declaredClass: call.declaredClass, holdable, ownRead, airlocked };
}
