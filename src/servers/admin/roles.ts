import { ownerOf, type Snapshot } from '../../config/snapshot.js';
import { isExact, isPattern } from '../../core/name-patterns.js';
import type { Name } from '../../core/names.js';
import type { OwnersAtUpgrade } from '../../receipts/owners-at-upgrade.js';
import { type Hold, type HoldReader, type HoldsOfOwner, isPending } from '../../store/hold.js';
import type { EndpointRequest } from '../endpoint.js';

export type Role = 'operator' | 'owner';

export function roleOf({ config }: Snapshot, name: Name): Role | undefined {
  if (config.operators.has(name)) return 'operator';
  return config.owners.has(name) ? 'owner' : undefined;
}

export function isOperator({ snapshot, actor }: EndpointRequest): boolean {
  return roleOf(snapshot, actor.name) === 'operator';
}

/**
 * An owner sees its own agents. A pattern stands for the matching names that have holds.
 * Returns undefined for an operator, who sees every actor.
 */
export async function visibleActors(
  request: EndpointRequest,
  store: Pick<HoldReader, 'actorsWithHolds'>,
): Promise<readonly Name[] | undefined> {
  if (isOperator(request)) return undefined;
  const agents = request.snapshot.agents.get(request.actor.name) ?? [];
  const matched = agents.some(isPattern) ? await store.actorsWithHolds() : [];
  return [...new Set([...agents.filter(isExact), ...matched.filter((name) => maySee(request, name))])];
}

export function maySee(request: EndpointRequest, actor: Name): boolean {
  return isOperator(request) || ownerOf(request.snapshot, actor) === request.actor.name;
}

export interface HoldVisibilityParts {
  store: Pick<HoldReader, 'actorsWithHolds'>;
  ownersAtUpgrade: OwnersAtUpgrade;
}

/** The filter that keeps an owner to its own holds. Undefined for an operator. */
export async function visibleHolds(
  request: EndpointRequest,
  { store, ownersAtUpgrade }: HoldVisibilityParts,
): Promise<HoldsOfOwner | undefined> {
  const agents = await visibleActors(request, store);
  const owner = request.actor.name;
  return agents && { owner, agents, agentsBeforeUpgrade: (await ownersAtUpgrade.of(owner)).agents };
}

/** The same test as `visibleHolds`, for one hold. */
export async function maySeeHold(request: EndpointRequest, parts: HoldVisibilityParts, hold: Hold): Promise<boolean> {
  if (isOperator(request) || isPending(hold)) return maySee(request, hold.actor.name);
  if (hold.finished) return hold.finished.owner === request.actor.name;
  return (await parts.ownersAtUpgrade.of(request.actor.name)).agents.includes(hold.actor.name);
}
