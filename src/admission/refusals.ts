import type { Name } from '../core/names.js';
import { Refusal } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import { UNSIGNED_REASON } from '../policy/evaluate.js';

export function unsigned(): Refusal {
  return new Refusal('unsigned', UNSIGNED_REASON);
}

export function noRoute(): Refusal {
  return new Refusal(
    'no_route',
    'No route carries this request. Check the method and path, or add a route to the policy.',
  );
}

/** The refusal of a call that a route's `calls` do not list. */
export class UnlistedCall extends Refusal {
  /** `possibleActions` are the actions and short forms that a server might take the call for. */
  constructor(
    operation: string,
    readonly possibleActions: readonly string[] = [],
  ) {
    super('no_route', `No entry under this route's calls covers ${quoted(operation.replace(/^\?/, ''))}.`);
  }
}

export function wrongRecipient(recipient: Name): Refusal {
  return new Refusal(
    'wrong_recipient',
    `This gateway does not serve ${recipient}. Send the message to that agent's gateway.`,
  );
}
