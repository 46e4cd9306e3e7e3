import { ownerOf, type Snapshot } from '../../config/snapshot.js';
import type { Name } from '../../core/names.js';
import type { EndpointRequest } from '../endpoint.js';

export type Role = 'operator' | 'owner';

export function roleOf({ config }: Snapshot, name: Name): Role | undefined {
  if (config.operators.has(name)) return 'operator';
  return config.owners.has(name) ? 'owner' : undefined;
}

export function isOperator({ snapshot, actor }: EndpointRequest): boolean {
  return roleOf(snapshot, actor.name) === 'operator';
}

/** An owner sees its own agents. Returns undefined for an operator, who sees every actor. */
export function visibleActors(request: EndpointRequest): readonly Name[] | undefined {
  return isOperator(request) ? undefined : (request.snapshot.agents.get(request.actor.name) ?? []);
}

export function maySee(request: EndpointRequest, actor: Name): boolean {
  return isOperator(request) || ownerOf(request.snapshot, actor) === request.actor.name;
}
