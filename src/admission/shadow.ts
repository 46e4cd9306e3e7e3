import type { Snapshot } from '../config/snapshot.js';
import { orRefusal, Refusal } from '../core/refusal.js';
import { isGuardedClass } from '../policy/autonomy.js';
import { classesOf } from '../policy/decide.js';
import { reservedBy } from '../protocols/route-table.js';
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

/** Finds out whether shadow mode applies to a petition. Even one without a good proof is classified: it may be a payment. */
export function applyShadow(petition: Petition, door: Door): void {
  const { snapshot, target } = petition.inbound;
  const classified = petition.classified ?? orRefusal(() => door.classify(petition.caller?.name));
  if (!(classified instanceof Refusal)) {
    const { intent, call } = classified;
    petition.shadowed = intent.servedBy === 'upstream' && isShadowed(snapshot, classesOf(intent, call.declaredClass));
    if (petition.shadowed) petition.classified = classified;
    return;
  }
  const isOwnPath = reservedBy(target.segments)?.actions.some(
    (action) => snapshot.intents.get(action)?.servedBy === 'gateway',
  );
  if (isOwnPath) return;
  if (classified.code === 'no_route') petition.shadowed = true;
  else petition.refusal = classified;
}
