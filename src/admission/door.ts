import { andThen } from '../core/eventually.js';
import { type Name, parseName } from '../core/names.js';
import type { Directory } from '../evidence/directory.js';
import type { KeyLookup } from '../proof/prove.js';
import type { SchemeName } from '../proof/scheme.js';
import type { RouteMatch } from '../protocols/route-table.js';
import { type Classified, classify, hasOpenAction } from './classify.js';
import type { Inbound } from './inbound.js';

/** What differs between the proxy port and the admin port, for one request. All else in admission is the same for both. */
export interface Door {
  schemes: readonly SchemeName[];
  lookUp: KeyLookup;
  canShadow: boolean;
  /** Whether the path starts with `admitAtOnce`, so that a challenge can be spent together with the proof. */
  admitsAtOnce: boolean;
  /** Whether a request without a proof gets past that fact. */
  isOpen(): boolean;
  /** Throws a `Refusal`. */
  classify(actor: Name | undefined): Classified;
}

export function directoryLookup(directory: Directory, { snapshot }: Inbound): KeyLookup {
  return async (keyId) => {
    const name = parseName(keyId);
    return name && andThen(directory.lookUp(snapshot, name), (signer) => signer && { signer });
  };
}

export function proxyDoor(inbound: Inbound, match: RouteMatch | undefined, lookUp: KeyLookup): Door {
  const { snapshot, request, target } = inbound;
  const { method, headers, body } = request;
  return {
    schemes: snapshot.config.proofs,
    lookUp,
    canShadow: true,
    admitsAtOnce: true,
    isOpen: () => hasOpenAction(snapshot, method, match),
    classify: (actor) => classify(snapshot, { method, target, headers, body: body?.bytes }, match, actor),
  };
}
