import type { Snapshot } from '../config/snapshot.js';
import { orRefusal, Refusal } from '../core/refusal.js';
import { isGuardedClass } from '../policy/autonomy.js';
import { classesOf } from '../policy/decide.js';
import { BUILT_IN_INTENTS } from '../policy/intent.js';
import { reservedBy } from '../protocols/route-table.js';
import type { Classified } from './classify.js';
import type { Door } from './door.js';
import type { Petition } from './petition.js';

/** Whether shadow mode applies to an action of these classes. It never does to money or governance. */
export function isShadowed({ config }: Snapshot, classes: readonly string[]): boolean {
  return config.mode === 'shadow' && !classes.some(isGuardedClass);
}

/** Whether shadow mode forwards a request that would have been refused for this. */
export function isWaived({ status }: Refusal): boolean {
  return status === 401 || status === 403 || status === 429;
}

/** The gateway's own actions stay its own where `forward: true` hands them to a hub. */
function isOwnAction(action: string): boolean {
  return BUILT_IN_INTENTS.some((intent) => intent.action === action && intent.servedBy !== 'upstream');
}

/** Whether shadow mode applies to a request that has been classified. */
function shadows(snapshot: Snapshot, { intent, call }: Classified): boolean {
  return isShadowed(snapshot, classesOf(intent, call.declaredClass)) && !isOwnAction(intent.action);
}

/** Finds out whether shadow mode applies to a petition. Even one without a good proof is classified: it may be a payment. */
export function applyShadow(petition: Petition, door: Door): void {
  const { snapshot, target } = petition.inbound;
  const classified = petition.classified ?? orRefusal(() => door.classify(petition.caller?.name));
  if (!(classified instanceof Refusal)) {
    petition.shadowed = shadows(snapshot, classified);
    if (petition.shadowed) petition.classified = classified;
    return;
  }
  if (reservedBy(target.segments)?.actions.some(isOwnAction)) return;
  if (classified.code === 'no_route') petition.shadowed = true;
  else petition.refusal = classified;
}
