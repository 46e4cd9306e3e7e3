import { servesRecipient } from '../../config/snapshot.js';
import { Refusal } from '../../core/refusal.js';
import { UnlistedCall, unsigned, wrongRecipient } from '../refusals.js';
import { type ClassifiedRequest, type ProvenRequest, withResults } from '../request.js';
import { shadowCoversActions } from '../shadow.js';
import type { RequestSource } from '../source.js';

/** Stage 2: what would the request do? */
export function classify(request: ProvenRequest, source: RequestSource): ClassifiedRequest {
  const { actions, operationWithoutAction, call, values, unreadable, recipient, route, destination } =
    source.classify(request);
  const shadowed = source.canShadow === true && shadowCoversActions(request.snapshot, actions);
  return withResults(request, {
    actions,
    operationWithoutAction,
    call,
    values,
    unreadable,
    recipient,
    route,
    destination,
    shadowed,
  });
}

/**
 * Refuses an operation that has no action, a sender, recipient or inbox that this caller may not name, and arguments
 * that rules cannot judge.
 */
export function checkClassification(request: ClassifiedRequest): void {
  const { snapshot, identity, call, operationWithoutAction, unreadable } = request;
  const actor = identity?.name;
  if (operationWithoutAction !== undefined) throw new UnlistedCall(operationWithoutAction);
  if (!actor && (call.sender ?? call.inbox)) throw unsigned();
  if (call.sender && call.sender !== actor) {
    throw new Refusal(
      'sender_mismatch',
      `The message is from ${call.sender}, but ${actor} signed it. Send it under your own name.`,
    );
  }
  if (call.recipient && !servesRecipient(snapshot, call.recipient)) throw wrongRecipient(call.recipient);
  if (call.inbox && call.inbox !== actor) throw new Refusal('not_yours', `${actor} may read only its own inbox.`);
  if (unreadable) throw unreadable;
}
